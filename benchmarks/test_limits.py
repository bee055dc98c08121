"""What it costs to refuse input that is past a limit, from the command to its exit."""

import json
import zipfile

import pytest

from benchmarks.processes import run_python
from intentbench.data.formats import limits
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from tests.data.formats.past_limits import PAST_A_LIMIT

REGISTRY = bundled_registry()


def write_files(folder):
    for name, (_, make) in PAST_A_LIMIT.items():
        content = make()
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    with (folder / "large.csv").open("wb") as file:
        file.truncate(limits.FILE_SIZE.most + 1)
    for name, member in {"bomb.zip": "a.csv", "bomb.xlsx": "xl/workbook.xml"}.items():
        with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(member, b"a" * (limits.UNPACKED_SIZE.most - 1))
    with zipfile.ZipFile(folder / "crowded.zip", "w") as archive:
        for number in range(limits.FILES.most + 1):
            archive.writestr(f"{number}.csv", "text,intent\na,b\n")
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    files = write_files(folder := tmp_path_factory.mktemp("files"))
    commands = {file.name: ("show", file) for file in files}
    commands["rows.jsonl as a log"] = ("discover", folder / "rows.jsonl")
    return {
        name: run_python(cache, "-m", "intentbench", *command, status=2)
        for name, command in commands.items()
    }


@pytest.mark.parametrize(
    ("name", "figure"),
    [
        target_case(REGISTRY, "limits-seconds", "seconds"),
        target_case(REGISTRY, "limits-memory", "peak_gigabytes"),
    ],
)
def test_the_costliest_refusal(name, figure, refusals, bench):
    costs = {file: round(getattr(finished, figure), 3) for file, finished in refusals.items()}

    print(costs)
    bench.target(name, max(costs.values()))
