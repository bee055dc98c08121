"""The gate's verdicts on real commits to public Rasa bots, each made as a pull request."""

import csv
import shutil
import zipfile

import pytest

import intentbench
from benchmarks.processes import CHECKOUT
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.support.progress import track
from tests.repository import CI_VARIABLES, Repository

HISTORY = CHECKOUT.parent / "shared" / "history"
REGISTRY = bundled_registry()


@pytest.fixture(scope="module")
def reds(tmp_path_factory):
    """For each label, `sound` or `mistake`, whether each of its commits was red or an error."""
    if not HISTORY.is_dir():
        pytest.skip("the bots' histories in ../shared are absent")
    versions, found = tmp_path_factory.mktemp("versions"), {"sound": [], "mistake": []}
    for archive in HISTORY.glob("*.zip"):
        with zipfile.ZipFile(archive) as files:
            files.extractall(versions / archive.stem)
    commits = list(csv.DictReader((HISTORY / "commits.csv").read_text("utf-8").splitlines()))
    with pytest.MonkeyPatch.context() as patch:
        for name in CI_VARIABLES:
            patch.delenv(name, raising=False)
        for commit in track(commits, "Gating commits", len(commits)):
            patch.chdir(folder := tmp_path_factory.mktemp("bot"))
            old, new = (versions / commit["bot"] / commit[each] for each in ("parent", "commit"))
            if reasons := reasons_to_fail(Repository.create(folder), old, new, commit["data"]):
                print(commit["bot"], commit["commit"], commit["label"], *reasons, sep="\n  ")
            found[commit["label"]].append(bool(reasons))
    return found


def reasons_to_fail(repository, old, new, data):
    shutil.copytree(old, repository.folder, dirs_exist_ok=True)
    try:
        intentbench.init(data)
        repository.commit()
        repository.branch("edit")
        shutil.rmtree("data")
        shutil.copytree(new, repository.folder, dirs_exist_ok=True)
        repository.commit()
        return [alarm.message for alarm in intentbench.gate().alarms]
    except intentbench.IntentbenchError as error:
        return [f"Error: {error}"]


@pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")
@pytest.mark.parametrize(
    ("name", "label"),
    [target_case(REGISTRY, f"gate-history-{label}", label) for label in ("sound", "mistake")],
)
def test_red_commits(name, label, reds, bench):
    bench.item.user_properties.append(("commits", f"{sum(reds[label])} of {len(reds[label])}"))
    bench.target(name, sum(reds[label]))
