"""An audit's findings, as plain text."""

from collections.abc import Sequence
from itertools import groupby

from intentbench.jobs.audit.findings import Finding, Severity
from intentbench.metrics.coverage import Coverage
from intentbench.render.text import wrapped

FINDINGS_SHOWN = 10
PLACES_SHOWN = 4


def findings_text(findings: Sequence[Finding], audited: Coverage, *, everything: bool) -> str:
    sections = ["\n".join(map(wrapped, audited.lines()))]
    for kind, group in groupby(findings, lambda finding: finding.kind):
        whole = list(group)
        listed = whole if everything else whole[:FINDINGS_SHOWN]
        lines = [f"{kind} ({whole[0].severity}): {len(whole):,}"]
        lines += [wrapped(_line(finding, everything), "  ") for finding in listed]
        if len(listed) < len(whole):
            lines.append(f"  and {len(whole) - len(listed):,} more; --all lists them all")
        sections.append("\n".join(lines))
    errors = sum(finding.severity is Severity.ERROR for finding in findings)
    total = f"Errors: {errors:,}. Warnings: {len(findings) - errors:,}."
    return "\n\n".join([*sections, total if findings else "No faults found."])


def _line(finding: Finding, everything: bool) -> str:
    first, *others = finding.places
    listed = others if everything else others[:PLACES_SHOWN]
    more = f" and {len(others) - len(listed):,} more" if len(listed) < len(others) else ""
    return f"{first}: {finding.message}" + (f" See {', '.join(listed)}{more}" if listed else "")
