"""How a paper's claim is judged from its cells."""

import pytest

from benchmarks.claims import CLAIMS, FAILS, HOLDS, UNTESTED, Place, judge, printed

BY_NAME = {each.name: each for claims in CLAIMS.values() for each in claims if each.comparisons}
ONE_SHOT = Place("kumar2022/1", "nli-fsl", "snips", "1-shot", "harmonic")
ELSEWHERE = ONE_SHOT._replace(dataset="atis")


@pytest.mark.parametrize("name", BY_NAME)
def test_each_claim_holds_on_the_papers_own_figures(name):
    assert judge(BY_NAME[name], printed)[0] == HOLDS


@pytest.mark.parametrize(
    ("changed", "outcome", "figures"),
    [
        ({ELSEWHERE: None}, UNTESTED, "Measured: 15 of 20 comparisons. In favour: 15."),
        ({ONE_SHOT: 76}, FAILS, "Against: dnnc on snips (-0.4)."),
        ({ONE_SHOT: 76, ELSEWHERE: None}, FAILS, "In favour: 14."),
    ],
)
def test_one_contrary_figure_refutes_a_claim_and_a_missing_one_leaves_it_open(
    changed, outcome, figures
):
    found = judge(BY_NAME["kumar2022-loses-least"], lambda at: changed.get(at, printed(at)))

    assert (found[0], figures in found[1]) == (outcome, True)


def test_a_claim_with_no_measurement_is_not_tested():
    assert {judge(claim, lambda _: None)[0] for claim in BY_NAME.values()} == {UNTESTED}
