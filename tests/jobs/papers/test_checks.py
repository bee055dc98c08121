"""How each cell of a project's table is checked, and what is said of those that are not."""

from pathlib import Path
from shutil import rmtree

import pytest

from intentbench.core.errors import InputError
from intentbench.jobs.papers.cells import Check, can_be_recorded, checks, project_check
from intentbench.jobs.papers.measuring import train_cell
from intentbench.jobs.papers.verdicts import cell_verdict, table_verdict, too_costly
from tests.jobs.papers.paper import RESCORED, TRAINED, column, remark
from tests.parrot import dataset, scoring

COSTLY = "minutes.'a/full' = 20\n"
BUNDLED = f"{COSTLY}[models.words]\nbase = 'tfidf'\n{COSTLY}"
WORDS = "{ name = 'ours', model = 'words' }"


def chosen(paper, tier="quick"):
    return [project_check(paper.table, cell, tier) for cell in paper.table.cells]


@pytest.mark.parametrize(
    ("fields", "check"),
    [
        ({}, Check.TRAINED),
        ({"systems": RESCORED}, Check.RESCORED),
        ({"systems": ""}, None),
        ({"table": remark("a")}, Check.TRAINED),
        ({"table": remark("a", "corrected = 1")}, Check.ERRATUM),
        ({"model": COSTLY}, Check.TOO_COSTLY),
    ],
)
def test_a_score_has_one_check_and_a_time_has_none(publish, fields, check):
    printed = {column("a"): 90, column("a", "training_minutes"): 1}

    assert chosen(publish(dataset("a", []), printed, **fields)) == [check, None]


def test_an_average_of_rescored_and_trained_parts_is_trained(publish):
    entries = dataset("a", scoring(9, rows=10)) + dataset("b", scoring(7, rows=10))
    systems = f"{{ name = 'ours', model = 'parrot', rescored = true, datasets = 'a' }}, {TRAINED}"
    table = "averaged_datasets = ['a', 'b']"
    paper = publish(entries, {column("average"): 80}, systems=systems, table=table)

    assert chosen(paper) == [Check.TRAINED]
    assert paper.train(record_to=Path("runs")).cells[0].status == "reproduced"
    assert [file.name[0] for file in Path("runs").glob("*/*")] == ["b"]


@pytest.mark.parametrize(
    ("systems", "check"), [(WORDS, Check.RECORDED), (TRAINED, Check.TOO_COSTLY)]
)
def test_committed_runs_vouch_for_a_costly_cell_of_a_bundled_class_alone(
    publish, cache, systems, check
):
    test = [("bank example", "bank"), ("zoo example zoo", "zoo")]
    paper = publish(dataset("a", test), {column("a"): 100}, model=BUNDLED, systems=systems)
    assert chosen(paper) == [Check.TOO_COSTLY]
    verdict = too_costly(paper.table, paper.table.cells[0])

    paper.train(record_to=Path("intentbench-runs"))
    rmtree(cache / "runs")

    assert (verdict.passed, verdict.measured, verdict.expected) == (False, "none", "100")
    assert verdict.status == "not-run"
    assert "20 minutes on two cores. Train it with --ib-tier standard." in verdict.message
    assert ("--ib-record intentbench-runs" in verdict.message) is (check is Check.RECORDED)
    assert (chosen(paper), chosen(paper, "standard")) == ([check], [Check.TRAINED])
    assert (Check.RECORDED in checks(paper.table, paper.table.cells[0])) is (systems == WORDS)
    assert paper.cells[0].measured is not None
    dataset("a", [*test, ("one more zoo", "zoo")])
    assert not paper.verdicts[0].passed


def test_a_trained_cell_is_judged_from_its_training_and_not_from_older_runs(publish):
    paper = publish(dataset("a", scoring(60, 100, 0)), {column("a"): 80}).train(seeds=3)
    [cell] = paper.table.cells

    verdict = cell_verdict(paper.table, cell, train_cell(paper.table, cell))

    assert (verdict.passed, verdict.measured) == (False, "60.00")
    assert "chance" not in verdict.message


def test_cells_share_what_was_trained_for_them(publish):
    paper = publish(dataset("a", scoring(60)), {column("a"): 60, column("a", "macro_f1"): 60})
    done = {}

    first, second = (train_cell(paper.table, cell, done=done)(cell) for cell in paper.table.cells)

    assert first is second


def test_what_is_not_compared_with_print_is_said(publish):
    printed = {column("a"): 90, column("a", "training_minutes"): 1}

    whole = table_verdict(publish(dataset("a", []), {column("a"): 90}).table)
    part = table_verdict(publish(dataset("a", []), printed, others=", theirs = [1, 2]").table)

    assert (whole.passed, whole.message) == (True, "")
    assert (part.passed, part.measured, part.expected) == (True, "1 to check", "4 cells")
    assert "2 cells of training time" in part.message
    assert '1 cell of "theirs"' in part.message


@pytest.mark.parametrize(
    ("printed", "fields"),
    [
        ({column("a"): 90}, {"systems": ""}),
        ({column("a"): 90}, {"model": "stand_in = 'A parrot stands in.'"}),
        ({column("a", "training_minutes"): 90}, {}),
        ({}, {}),
    ],
)
def test_a_table_with_nothing_to_check_fails(publish, printed, fields):
    verdict = table_verdict(publish(dataset("a", []), printed, **fields).table)

    assert not verdict.passed
    assert "no cell can be checked" in verdict.message


@pytest.mark.parametrize(
    ("split", "fields", "message"),
    [
        ("a/ful", {}, 'a/ful/full, which is not a split.*Did you mean "full"'),
        ("a/full/fsid", {"systems": ""}, "a/full/fsid, which is not a split"),
        ("average", {"table": "averaged_datasets = ['a', 'z']"}, 'no dataset "z"'),
        ("average", {"table": "averaged_datasets = ['average']"}, "among its"),
        ("a", {"systems": TRAINED.replace("ours", "Ours")}, 'system "Ours".*Did you mean "ours"'),
        ("a", {"systems": TRAINED.replace(" }", ", datasets = 'z' }")}, '"z", which is no dataset'),
        ("a", {"table": remark("a").replace("A known cause.", " ")}, "with no reason"),
        ("a", {"table": remark("a", "metric = 'auroc'")}, "remark on no cell"),
    ],
)
def test_a_mistake_that_would_leave_a_cell_unchecked_is_refused(publish, split, fields, message):
    with pytest.raises(InputError, match=message):
        table_verdict(publish(dataset("a", []), {column(split): 90}, **fields).table)


def test_a_split_that_does_not_exist_is_not_shown_as_not_run(publish):
    with pytest.raises(InputError, match='no part "ful"'):
        publish("", {column("example/ful"): 90}, systems=TRAINED.replace("parrot", "tfidf")).cells  # noqa: B018


@pytest.mark.parametrize(
    ("field", "vouches"),
    [("", True), ("cache = false", False), ("settings.x = 'a-train.csv'", False)],
)
def test_no_run_vouches_for_a_model_that_may_change_unseen(publish, field, vouches):
    paper = publish(dataset("a", []), {column("a"): 1}, model=BUNDLED + field, systems=WORDS)

    assert can_be_recorded(paper.table, paper.table.cells[0]) is vouches
