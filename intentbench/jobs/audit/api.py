"""Find faults in labelled data."""

from collections.abc import Iterable

from intentbench.engine.resolving import DataSource, open_data
from intentbench.jobs.audit.auditing import audit_split
from intentbench.jobs.audit.findings import Finding, Kind
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry


def audit(
    data: DataSource,
    *,
    test: DataSource = None,
    ignore: Iterable[str] = (),
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> list[Finding]:
    """Check labelled data for conflicts, leaks, suspect labels and other faults.

    Returns one `Finding` for each fault, the most serious kinds first. `test` is a test set to
    check along with the data. `ignore` names kinds of finding to skip, such as `"duplicate"`.
    """
    ignored = {Kind.named(name) for name in ignore}
    return audit_split(open_data(data, test, options, registry).split(), ignored)
