"""A reason for a gate to fail, and the reasons that the paired tests give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from intentbench.core.counts import counted
from intentbench.jobs.gate.comparison import Comparison, Tally
from intentbench.jobs.gate.edits import Change, Label
from intentbench.metrics.confusion import shown


@dataclass(frozen=True)
class Alarm:
    """One reason to fail, as one sentence.

    `changes` are the lines at fault, where the reason itself names them. `examples` are users'
    messages that show it.
    """

    kind: str
    message: str
    intent: Label = None
    changes: Sequence[Change] = ()
    examples: Sequence[str] = ()

    @property
    def ends_with_update(self) -> bool:
        """Whether a new baseline would accept it. None excuses a broken promise."""
        return self.kind not in {"floor", "must-pass"}


def regressions(comparison: Comparison) -> Iterator[Alarm]:
    if comparison.too_few:
        yield Alarm("unchecked", comparison.too_few)
    if comparison.dropped:
        yield Alarm("drop", f"The bot {fell(comparison.overall)}.")
    for intent in sorted(comparison.collapsed, key=lambda each: -comparison.intents[each].net_loss):
        yield Alarm("collapse", f"{shown(intent)} {fell(comparison.intents[intent])}.", intent)


def fell(tally: Tally) -> str:
    return f"fell from {tally.was_right:,} to {tally.right:,} right answers of {tally.paired:,}"


def describe(tally: Tally) -> str:
    return (
        f"{tally.lost:,} lost and {tally.gained:,} gained of "
        f"{counted(tally.paired, 'distinct utterance')} "
        f"(p = {tally.p_value:.{1 if tally.p_value < 0.001 else 3}g})"
    )
