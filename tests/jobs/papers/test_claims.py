"""How a paper's claim is judged from its cells."""

import math
from pathlib import Path

import pytest

from intentbench.core.errors import InputError
from intentbench.jobs.papers.claims import (
    ONE_SEED,
    OTHER_ROWS,
    STAND_IN,
    Evidence,
    Measurement,
    PrintedClaim,
)
from intentbench.jobs.papers.measuring import train_cell
from intentbench.registry.loading import bundled_registry
from tests.jobs.papers.paper import RESCORED, TRAINED, column, remark
from tests.parrot import dataset, scoring

CLAIM = """[claims.easier]
says = "a is easier than b"
each = { table = "toy/1", system = "ours" }
higher.dataset = "a"
lower.dataset = "b"
"""


def margin(points, *weaknesses):
    return Measurement(points, 1, 5, frozenset(weaknesses))


@pytest.mark.parametrize(
    ("margins", "verdict"),
    [
        ([margin(6), margin(1), margin(1)], "supported"),
        ([margin(6), margin(6), margin(6, ONE_SEED)], "partly supported"),
        ([margin(6), margin(6), margin(6, STAND_IN)], "partly supported"),
        ([margin(6), margin(6), margin(6, OTHER_ROWS)], "partly supported"),
        ([margin(6), margin(6)], "partly supported"),
        ([margin(6), margin(6), margin(0)], "partly supported"),
        ([margin(6), margin(6), margin(-5)], "partly supported"),
        ([margin(6), margin(6), margin(-5.1)], "refuted"),
        ([margin(6), margin(6), margin(-50, STAND_IN)], "partly supported"),
        ([margin(6), margin(6), margin(-50, OTHER_ROWS)], "partly supported"),
        ([margin(6), margin(6), margin(-50, ONE_SEED)], "partly supported"),
        ([margin(6), margin(1), margin(-50, ONE_SEED)], "inconclusive"),
        ([margin(6), margin(-1)], "inconclusive"),
        ([margin(5)] * 3, "inconclusive"),
        ([], "inconclusive"),
    ],
)
def test_the_verdict_on_three_comparisons_whose_noise_is_five_points(margins, verdict):
    assert Evidence(dict(zip("abc", margins, strict=False)), 3).verdict == verdict


def test_the_evidence_is_stated_in_counts():
    margins = {"a": margin(8, ONE_SEED), "b": margin(2), "c": margin(-7, ONE_SEED, STAND_IN)}

    assert str(Evidence(margins, 4)) == (
        "Measured: 3 of 4 comparisons. In favour: 2. Beyond the noise: 1 in favour, 1 against. "
        "Mean margin: 1.0 points, and 1.0 in print. With a stand-in: 1. With one seed: 2. "
        "Against: c (-7.0 ± 5.0)."
    )


@pytest.fixture
def claiming(publish):
    """Publishes the claim, where the parrot gets these many of 100 rows right under each seed."""

    def claiming(a, b, claim=CLAIM, table="", **fields):
        entries = dataset("a", scoring(*a)) + dataset("b", scoring(*b)) + claim
        printed = {column("a"): sum(a) / len(a), column("b"): sum(b) / len(b)}
        paper = publish(entries, printed, paper=f"seeds = {len(a)}", table=table, **fields)
        return PrintedClaim(paper.table.registry, "easier")

    return claiming


def trained(claim):
    return {cell: train_cell(table, cell) for table, cell in claim.cells.values()}


@pytest.mark.parametrize(
    ("a", "b", "fields", "verdict"),
    [
        ([90, 90], [60, 60], {}, "supported"),
        ([90], [60], {}, "partly supported"),
        ([65], [60], {}, "inconclusive"),
        ([60], [90], {}, "inconclusive"),
        ([60], [90], {"systems": RESCORED}, "refuted"),
        ([60, 61, 59], [90, 91, 89], {}, "refuted"),
        ([60, 75, 45], [90, 91, 89], {}, "inconclusive"),
        ([60, 61, 59], [90, 91, 89], {"model": "stand_in = 'A parrot does.'"}, "inconclusive"),
    ],
)
def test_only_the_papers_model_settles_a_claim_and_only_beyond_rows_and_seeds(
    claiming, a, b, fields, verdict
):
    claim = claiming(a, b, **fields)

    assert claim.evidence(trained(claim)).verdict == verdict


def test_the_noise_adds_up_wilsons_intervals_and_students(claiming):
    claim = claiming([49, 51], [50, 50])

    [found] = claim.evidence(trained(claim)).margins.values()

    # Wilson's interval around 50 of 100 is 40.38 to 59.62, and t is 12.71 for two seeds.
    assert found.noise == pytest.approx(math.hypot(9.62, 9.62, 12.71), abs=0.01)


def test_a_split_with_a_caveat_has_other_rows_than_the_papers(publish):
    entries = "[splits.'example/kumar']\nkind = 'seen-novel'\ncaveat = 'Redrawn.'\n"
    entries += """[claims.shots]
        says = "More examples help"
        each = { table = "toy/1", system = "ours", dataset = "example", test = "harmonic" }
        higher.train = "kumar-5-shot"
        lower.train = "kumar-1-shot"\n"""
    printed = {column(f"example/kumar-{k}-shot/harmonic", "max_mcc"): k for k in (1, 5)}
    paper = publish(entries, printed, systems=TRAINED.replace("parrot", "tfidf"))
    claim = PrintedClaim(paper.table.registry, "shots")

    [found] = claim.evidence(trained(claim)).margins.values()

    assert (found.weaknesses, found.printed) == ({OTHER_ROWS, ONE_SEED}, 4)
    assert 10 < found.noise < 30


def test_a_claim_about_changes_compares_differences(publish):
    entries = "".join(dataset(name, scoring(n)) for name, n in {"a": 90, "b": 60}.items())
    entries += """[splits."a/hard"]\nkind = "test"\nfiles = "b-test.csv"
        [splits."b/hard"]\nkind = "test"\nfiles = "a-test.csv"\n"""
    printed = {column(split): 50 for split in ("a", "b", "a/full/hard", "b/full/hard")}
    paper = publish(entries + CLAIM + "minus.test = 'hard'\n", printed, systems=RESCORED)

    [found] = PrintedClaim(paper.table.registry, "easier").evidence({}).margins.values()

    assert found.points == pytest.approx((90 - 60) - (60 - 90))


def test_an_erratum_is_compared_as_corrected(claiming):
    claim = claiming([90], [60], table=remark("a", "corrected = 70"))

    [found] = claim.evidence(trained(claim)).margins.values()

    assert (found.points, found.printed) == (pytest.approx(30), 10)


def test_a_run_that_cannot_vouch_for_its_cell_is_no_evidence(claiming):
    claim = claiming([90], [60])
    for table, cell in claim.cells.values():
        train_cell(table, cell, record_to=Path("intentbench-runs"))

    assert str(claim.evidence({})) == "Measured: 0 of 1 comparison."


@pytest.mark.parametrize(
    ("a", "on_record", "outcome"),
    [
        (90, "", "passed"),
        (62, "", "failed"),
        (62, "verdict = 'inconclusive'", "xfailed"),
        (90, "verdict = 'inconclusive'", "failed"),
    ],
)
def test_a_projects_claim_is_a_case_that_only_support_passes(
    claiming, capsys, a, on_record, outcome
):
    claim = claiming([a, a], [60, 60], CLAIM + on_record + "\n")

    status = pytest.main(["-m", "benchmark", "--assert=plain", "-k", "claim[easier]"])

    out = capsys.readouterr().out
    assert (status, f"1 {outcome}" in out) == (outcome == "failed", True)
    assert "Measured: 1 of 1 comparison." in " ".join(out.split())
    assert ("Its verdict on record is" in out) is (outcome == "failed")
    assert claim.verdict(trained(claim)).known_miss is (outcome == "xfailed")


def test_a_claim_that_lacks_evidence_says_how_to_get_it(claiming):
    claim = claiming([90], [60])

    assert "ours-a/full/full-accuracy is not measured. No run" in claim.verdict({}).message
    assert 'raise the paper\'s "seeds"' in claim.verdict(trained(claim)).message


@pytest.mark.parametrize("side", ["lower", "minus"])
def test_a_claim_cannot_compare_two_metrics(publish, side):
    claim = CLAIM.replace('"b"', '"a"') + "higher.metric = 'accuracy'\n"
    claim += f"{side}.metric = 'max_mcc'\n" + "lower.metric = 'accuracy'\n" * (side == "minus")
    printed = {column("a"): 90, column("a", "max_mcc"): 80}

    with pytest.raises(InputError, match=r"easier\] It compares accuracy with max_mcc"):
        publish(dataset("a", scoring(90)) + claim, printed)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("toy/1", "toy/2", 'no table "toy/2"'),
        ('"ours"', '"Ours"', 'no row "Ours". Did you mean "ours"'),
        ('= "b"', '= ["b", "c"]', 'no columns on "c/full/full"'),
        ("higher.dataset", "higher.system", 'gives "system" in "each" and for a side'),
    ],
)
def test_a_claim_on_no_cell_is_refused(claiming, right, wrong, message):
    with pytest.raises(InputError, match=rf"\[claims.easier\].*{message}"):
        claiming([90], [60], CLAIM.replace(right, wrong))


@pytest.mark.parametrize("name", bundled_registry().claims)
def test_each_bundled_claim_is_true_of_the_printed_figures(name):
    claim = PrintedClaim(bundled_registry(), name)

    def printed(side):
        first, *subtracted = (claim.cells[place][1].printed for place in side)
        return first - sum(subtracted)

    margins = [printed(high) - printed(low) for high, low in claim.entry.comparisons.values()]
    assert min(margins) > 0
