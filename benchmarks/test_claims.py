"""What docs/papers.md says of each claim of the papers follows from the recorded runs."""

import pytest

from benchmarks.claims import CLAIMS, HOLDS, PAGE, judge, recordings, row, updated_page
from intentbench.core.verdict import KnownMiss, Verdict
from intentbench.jobs.papers.verdicts import unless_stale
from intentbench.plugin.cases import case_marks

ADVICE = "docs/papers.md says otherwise. Update it with: python -m benchmarks.claims"


@pytest.mark.parametrize(
    "claim",
    [
        pytest.param(claim, id=claim.name, marks=case_marks())
        for claims in CLAIMS.values()
        for claim in claims
        if claim.comparisons
    ],
)
def test_claim(claim, bench):
    """Only a claim that holds is green. Any other is an expected failure, as the page says."""
    outcome, figures = judge(claim)
    message = f"{claim.says}: {outcome}. {figures}"
    if row(claim) in PAGE.read_text(encoding="utf-8"):
        kind = Verdict if outcome == HOLDS else KnownMiss
        status = f"claim {outcome}"
        verdict = unless_stale(
            kind(outcome == HOLDS, message, outcome, HOLDS, status), recordings(claim)
        )
    else:
        verdict = Verdict(False, f"{message}\n{ADVICE}", outcome, HOLDS)

    bench.conclude(f"claim {claim.name}", verdict)


@pytest.mark.parametrize("name", [pytest.param("page of claims", marks=case_marks())])
def test_the_page_says_no_more_than_the_runs_show(name, bench):
    """This covers the claims that make no comparison, and any row that was added by hand."""
    is_current = PAGE.read_text(encoding="utf-8") == updated_page()

    bench.conclude(name, Verdict(is_current, ADVICE, "same" if is_current else "other", "same"))
