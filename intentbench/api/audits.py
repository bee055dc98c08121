"""Find faults in labelled data."""

from collections.abc import Iterable
from pathlib import Path

from intentbench.api.runs import load_split
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.verdicts.audit.auditing import audit_split
from intentbench.verdicts.audit.findings import Finding, Kind


def audit(
    data: str | Path,
    *,
    test: str | Path | None = None,
    ignore: Iterable[str] = (),
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> list[Finding]:
    """One finding per fault, the gravest kinds first. `ignore` names kinds to leave out."""
    ignored = {Kind.named(name) for name in ignore}
    return audit_split(load_split(data, test=test, options=options, registry=registry), ignored)
