"""The outcome of one case."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    """`measured`, `expected` and `status` fill the case's line in the closing table."""

    passed: bool
    message: str
    measured: str = ""
    expected: str = ""
    status: str = ""


@dataclass(frozen=True)
class Case:
    """A case as it ended, for a report or a shard's file."""

    name: str
    measured: str = ""
    expected: str = ""
    status: str = "failed"
    message: str = ""

    @property
    def failed(self) -> bool:
        return self.status == "failed"
