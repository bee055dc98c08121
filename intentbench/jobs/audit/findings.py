"""The kinds of fault that an audit finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from intentbench.core.errors import InputError, suggest
from intentbench.core.rows import Row


class Kind(StrEnum):
    """A kind of finding. They are listed from the most serious to the least."""

    CONFLICT = "conflict"
    LEAK = "leak"
    UNSEEN_INTENT = "unseen-intent"
    SUSPECT_LABEL = "suspect-label"
    OVERLAP = "overlap"
    TINY_INTENT = "tiny-intent"
    DUPLICATE = "duplicate"

    @classmethod
    def named(cls, name: str) -> "Kind":
        if name not in set(cls):
            hint = suggest(name, cls) or f" The kinds are: {', '.join(cls)}."
            raise InputError(f'No kind of finding is called "{name}".{hint}')
        return cls(name)


class Severity(StrEnum):
    """How serious a finding is. An error is certain, and makes the bot or its score wrong."""

    ERROR = "error"
    WARNING = "warning"


_ERRORS = {Kind.CONFLICT, Kind.LEAK, Kind.UNSEEN_INTENT}


@dataclass(frozen=True)
class Finding:
    """One fault in the data: its kind, a message that says what to do, and the rows involved.

    The first of `rows` is the one most likely at fault.
    """

    kind: Kind
    message: str
    rows: Sequence[Row]

    @property
    def severity(self) -> Severity:
        return Severity.ERROR if self.kind in _ERRORS else Severity.WARNING

    @property
    def places(self) -> list[str]:
        """The `file:line` of each of `rows`."""
        return [row.place for row in self.rows]
