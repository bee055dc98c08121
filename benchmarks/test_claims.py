"""What docs/papers.md says of each claim of the papers follows from the recorded runs."""

import pytest

from benchmarks.claims import CLAIMS, HOLDS, PAGE, judge, recordings, row
from intentbench.core.verdict import KnownMiss, Verdict
from intentbench.jobs.papers.verdicts import unless_stale
from intentbench.plugin.cases import case_marks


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
        advice = "docs/papers.md says otherwise. Update it with: python -m benchmarks.claims"
        verdict = Verdict(False, f"{message}\n{advice}", outcome, HOLDS)

    bench.conclude(f"claim {claim.name}", verdict)
