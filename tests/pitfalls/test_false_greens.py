"""Checks that pass, or give a figure, when they could not have measured anything."""

from itertools import combinations

import pytest

from intentbench.core.errors import InputError
from intentbench.registry.loading import load_registry
from tests.toys import bot, of

ROWS = bot()
FAULTS = ["crash", "memory", "silent", "nan"]


@pytest.fixture
def gated(project):
    """A gate whose bot gets 5 of the 20 refunds wrong."""
    project.answer(ROWS, of(ROWS, "refund")[:5], guess="track")
    project.init(ROWS, "remote")
    return project


@pytest.mark.parametrize(
    ("floor", "met", "missed"),
    [
        ("floors.accuracy", 0.95, 0.96),
        ("intent_floors.refund.recall", 0.75, 0.76),
        ("intent_floors.track.precision", 0.8, 0.81),
        ("intent_floors.refund.f1", 0.85, 0.86),
    ],
)
def test_a_missed_floor_is_a_test_failure(gated, floor, met, missed):
    gated.configure(f"{floor} = {met}")
    assert gated.pytest().ret == 0
    gated.config.write_text(gated.config.read_text().replace(f"= {met}\n", f"= {missed}\n"))
    result = gated.pytest("--ib-update")
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"*under its floor of {missed:.2%}*"])


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("intent_floors.refnud.recall = 0.5", 'Did you mean "refund"?'),
        ('must_pass.Refund = ["money back"]', 'Did you mean "refund"?'),
        ("intent_floors.refund.recal = 0.5", "recal"),
        ("floors.acuracy = 0.5", "acuracy"),
        ("floors.accuracy = 90", "less than or equal to 1"),
        ("floors.oos_recall = 0.5", "oos_recall cannot be measured"),
        ("flors.accuracy = 0.5", 'Did you mean "floors"?'),
        ("folds = 1", "Cannot make 1 folds"),
        ('test = "empty.csv"', "empty.csv"),
        ('test = "header.csv"', "header.csv"),
        ('test = "absent.csv"', "absent.csv"),
        ('test = "books.csv"\nintent_floors.refund.recall = 0', 'no row of "refund" is tested'),
    ],
)
def test_what_cannot_be_checked_is_a_configuration_error(gated, setting, problem):
    (gated.folder / "empty.csv").touch()
    gated.write([], "header.csv")
    gated.write(of(ROWS, "book"), "books.csv")
    gated.configure(setting)
    result = gated.pytest()
    assert result.ret == 2
    assert problem in result.stdout.str()
    assert "Traceback" not in result.stdout.str()


def test_a_floor_entry_on_an_empty_test_file_is_a_configuration_error(project):
    train, test = project.write(ROWS), project.write([], "test.csv")
    project.configure(f'[datasets.ours]\ntrain = "{train}"\ntest = "{test}"')
    project.configure('[floors.ours]\nmodel = "words"\nsplit = "ours"\nminimum = 0')
    assert project.pytest().ret == 2


PROVENANCE = {"source": '"A paper, Table 2"', "split": '"example"', "threshold": "0.1"}


@pytest.mark.parametrize("missing", [c for n in (1, 2, 3) for c in combinations(PROVENANCE, n)])
def test_a_published_figure_needs_its_provenance(project, missing):
    fields = [f"{name} = {value}" for name, value in PROVENANCE.items() if name not in missing]
    project.configure("\n".join(["[published.theirs]", "scores = { accuracy = 0.9 }", *fields]))
    with pytest.raises(InputError) as refused:
        load_registry()
    assert tuple(name for name in PROVENANCE if f'field "{name}"' in str(refused.value)) == missing


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_training_is_an_error_and_never_a_score(project, cli, fault):
    outcome = cli("run", project.write(ROWS), "--model", fault, "--save", "run.json", "--json")
    assert (outcome.status, outcome.out) == (2, "")
    assert f'Model "{fault}"' in outcome.err
    assert not (project.folder / "run.json").exists()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_training_never_becomes_a_baseline(gated, fault):
    before = gated.baseline.read_bytes()
    gated.config.write_text(gated.config.read_text().replace('= "remote"', f'= "{fault}"'))
    result = gated.pytest("--ib-update")
    result.assert_outcomes(failed=1)
    assert "accuracy" not in result.stdout.str()
    assert gated.baseline.read_bytes() == before
