"""The section on faults in the data itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from intentbench.jobs.audit.findings import Finding, Kind
from intentbench.jobs.report.page import Section, fill

_MEANINGS = {
    Kind.CONFLICT: "The same utterance is under different intents",
    Kind.LEAK: "A test row is also trained on",
    Kind.UNSEEN_INTENT: "An intent is tested, and has no examples",
    Kind.SUSPECT_LABEL: "An utterance looks like another intent’s",
    Kind.OVERLAP: "Two intents are hard to tell apart",
    Kind.TINY_INTENT: "An intent has very few examples",
    Kind.DUPLICATE: "An utterance is repeated",
}


@dataclass(frozen=True)
class Audit:
    """The outcome of auditing some data. `caveat` says what was not checked, and why.

    `findings` is `None` if the audit was skipped.
    """

    findings: Sequence[Finding] | None
    caveat: str = ""


def audit_section(anchor: str, data: str, audit: Audit) -> Section:
    """The findings, grouped by kind."""
    return fill("audit.html", anchor, "Audit", data, audit=audit, meanings=_MEANINGS)
