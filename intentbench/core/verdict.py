"""The outcome of one case."""

from dataclasses import dataclass

from intentbench.core.errors import escaped


@dataclass(frozen=True)
class Verdict:
    """Whether a case passed, and why.

    `measured`, `expected` and `status` fill its line in the table at the end of a pytest run.
    """

    passed: bool
    message: str
    measured: str = ""
    expected: str = ""
    status: str = ""
    # A miss that is on record. Its case is an expected failure: neither green nor red.
    known_miss: bool = False

    def __post_init__(self) -> None:
        # pytest prints a failure's message as it is, and a message may quote users' text.
        object.__setattr__(self, "message", escaped(self.message))
