"""A cell that misses print is an expected failure, pinned at what was measured."""

import re
import tomllib
from pathlib import Path

import pytest

from intentbench.core.errors import InputError
from intentbench.jobs.papers.cells import Check, checks
from intentbench.jobs.papers.verdicts import cell_verdict, recorded_verdict
from intentbench.registry.loading import bundled_registry
from tests.jobs.papers.paper import column, miss, remark
from tests.parrot import dataset, scoring

STAND_IN = "stand_in = 'A parrot stands in.'"


@pytest.mark.parametrize(("model", "cause"), [("", remark("a")), (STAND_IN, "")])
@pytest.mark.parametrize(
    ("pinned", "fresh", "known"),
    [
        (60, False, True),
        (59.98, False, False),
        (60.02, False, False),
        # A new training may lie as far from the pin as it may from print.
        (66, True, True),
        (53.9, True, False),
        (66.1, True, False),
    ],
)
def test_a_miss_that_moves_either_way_fails(publish, model, cause, pinned, fresh, known):
    fields = {"model": model, "table": miss("a", pinned) + cause}
    table = publish(dataset("a", scoring(60)), {column("a"): 90}, **fields).train().table

    verdict = cell_verdict(table, table.cells[0], fresh=fresh)

    assert (verdict.passed, verdict.known_miss) == (False, known)
    assert "measured 60.00, printed 90 ± 6.0" in verdict.message
    assert (f"moved from its pinned {pinned:g}" in verdict.message) is not known


@pytest.mark.parametrize("model", ["", STAND_IN])
def test_a_miss_that_comes_to_agree_with_print_fails(publish, model):
    fields = {"model": model, "table": miss("a", 85) + remark("a")}

    [verdict] = publish(dataset("a", scoring(85)), {column("a"): 90}, **fields).train().verdicts

    assert (verdict.passed, verdict.known_miss) == (False, False)
    assert "now agrees with print" in verdict.message


def test_a_pin_is_no_substitute_for_the_cause(publish):
    paper = publish(dataset("a", scoring(60)), {column("a"): 90}, table=miss("a", 60))

    assert "give the cause" in paper.train().verdicts[0].message


def test_a_bundled_table_must_pin_its_misses_and_is_told_how(publish):
    paper = publish(dataset("a", scoring(60)), {column("a"): 90}, model=STAND_IN).train()
    assert paper.verdicts[0].known_miss

    paper.table.is_bundled = True

    [verdict] = paper.verdicts
    assert (verdict.passed, verdict.known_miss) == (False, False)
    [entry] = tomllib.loads(f"misses = [{verdict.message.splitlines()[-1]}]")["misses"]
    assert list(entry.values()) == ["ours", "a", "full", "full", 60]


def test_a_bundled_pin_whose_runs_are_lost_fails(publish):
    fields = {"table": miss("a", 60) + remark("a"), "systems": "{ name = 'ours', model = 'tfidf' }"}
    table = publish(dataset("a", scoring(60)), {column("a"): 90}, **fields).table
    table.is_bundled = True
    [cell] = table.cells

    verdict = recorded_verdict(table, cell)

    assert Check.RECORDED in checks(table, cell)
    assert (verdict.passed, verdict.known_miss) == (False, False)


@pytest.mark.parametrize(("corrected", "status"), [(61, "reproduced"), (95, "differs")])
def test_an_erratum_is_measured_against_its_correction(publish, corrected, status):
    table = remark("a", f"corrected = {corrected}")
    paper = publish(dataset("a", scoring(60)), {column("a"): 40}, table=table).train()

    verdict = cell_verdict(paper.table, paper.table.corrected(paper.table.cells[0]))

    assert (verdict.measured, verdict.status) == ("60.00", status)


def test_a_pin_on_no_cell_is_refused(publish):
    with pytest.raises(InputError, match="miss on no cell"):
        publish(dataset("a", []), {column("a"): 90}, table=miss("b", 60))


def test_this_machines_runs_do_not_move_a_committed_cell(publish):
    fields = {"table": miss("a", 60) + remark("a")}
    paper = publish(dataset("a", scoring(60, 80)), {column("a"): 90}, **fields)

    paper.train(record_to=Path("intentbench-runs")).train(seeds=2)

    assert paper.cells[0].measured == pytest.approx(70)
    assert recorded_verdict(paper.table, paper.table.cells[0]).known_miss


@pytest.mark.parametrize(
    ("pinned", "status", "outcomes", "shown_as"),
    [
        (60, 0, "2 passed, 1 xfailed", "differs"),
        (70, 1, "1 failed, 2 passed", "FAILED (differs)"),
    ],
)
def test_pytest_shows_both_figures_and_counts_each_status(
    publish, capsys, pinned, status, outcomes, shown_as
):
    entries = dataset("a", scoring(90)) + dataset("b", scoring(60))
    publish(entries, {column("a"): 90, column("b"): 90}, table=miss("b", pinned) + remark("b"))

    assert pytest.main(["-m", "benchmark", "--assert=plain", "-rx"]) == status

    out = capsys.readouterr().out
    assert outcomes in out
    [shown] = re.findall(r"Cases by status: (.*)\.", out)
    assert set(shown.split(", ")) == {"1 passed", "1 reproduced", f"1 {shown_as}"}
    assert ("measured 60.00, expected 90 ± 6.0" in out) is (status == 0)


@pytest.mark.parametrize("name", bundled_registry().tables)
def test_every_bundled_miss_has_one_cause_and_no_cause_outlives_its_miss(name):
    table = bundled_registry().tables[name]

    explained = [at for each in table.remarks if each.corrected is None for at in each.places]

    assert sorted(explained) == sorted(at for each in table.misses for at in each.places)


def test_one_remark_explains_every_cell_that_it_lists(publish):
    entries = "".join(dataset(name, scoring(60)) for name in "abc")
    table = remark("a").replace('"a"', '["a", "c"]')

    paper = publish(entries, {column(name): 90 for name in "abc"}, table=table).train()

    assert [each.known_miss for each in paper.verdicts] == [True, False, True]
    with pytest.raises(InputError, match="remark on no cell: ours, c/full/full"):
        publish(entries, {column("a"): 90}, table=table)


@pytest.mark.parametrize(("cause", "known"), [("", False), (remark("a"), True)])
def test_an_erratum_does_not_explain_a_miss_of_the_corrected_figure(publish, cause, known):
    table = cause + remark("a", "corrected = 95")
    paper = publish(dataset("a", scoring(60)), {column("a"): 40}, table=table).train()

    verdict = cell_verdict(paper.table, paper.table.corrected(paper.table.cells[0]))

    assert (verdict.expected, verdict.known_miss) == ("95 ± 4.4", known)
