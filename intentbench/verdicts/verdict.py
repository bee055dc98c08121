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
