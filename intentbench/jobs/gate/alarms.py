"""A reason for a gate to fail, and the reasons that come from comparing old answers with new."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from intentbench.core.errors import counted
from intentbench.jobs.gate.comparison import Comparison, Tally
from intentbench.jobs.gate.edits import Change, Label
from intentbench.jobs.gate.next_steps import NEXT_STEPS
from intentbench.metrics.intents import shown


@dataclass(frozen=True)
class Alarm:
    """One reason why a gate failed.

    - `kind`: the rule that raised it, such as `"misfiled"`. See `docs/gate-reference.md`.
    - `message`: what happened, in one sentence.
    - `intent`: the intent that was harmed, or `None` if it is the whole bot or out of scope.
    - `changes`: the changed training rows at fault, if the rule identifies them.
    - `examples`: users' messages that show the harm, each with its place in the log.
    - `remedy`: what to do, where the usual advice for this kind does not fit.
    """

    kind: str
    message: str
    intent: Label = None
    changes: Sequence[Change] = ()
    examples: Sequence[str] = ()
    remedy: str = ""

    @property
    def next_step(self) -> str:
        """What to do about it."""
        return self.remedy or NEXT_STEPS.get(self.kind, "")

    @property
    def ends_with_update(self) -> bool:
        """Whether a new baseline clears it. A missed floor or `must_pass` utterance stays red."""
        return self.kind not in {"floor", "must-pass"}


def regressions(comparison: Comparison) -> Iterator[Alarm]:
    """Alarms for a drop overall or in one intent, or for too little to compare."""
    if comparison.too_few:
        yield Alarm("unchecked", comparison.too_few)
    if comparison.dropped:
        yield Alarm("drop", f"The bot {fell(comparison.overall)}.")
    for intent in sorted(comparison.collapsed, key=lambda each: -comparison.intents[each].net_loss):
        yield Alarm("collapse", f"{shown(intent)} {fell(comparison.intents[intent])}.", intent)


def fell(tally: Tally) -> str:
    return f"fell from {tally.was_right:,} to {tally.right:,} right answers out of {tally.paired:,}"


def describe(tally: Tally) -> str:
    """A comparison's counts in words: right answers before and now, and the paired test."""
    utterances = counted(tally.paired, "distinct utterance")
    if not (tally.lost or tally.gained):
        return f"the bot answers the same {tally.right:,} of {utterances} correctly"
    p_value = "p < 0.001" if tally.p_value < 0.001 else f"p = {tally.p_value:.3g}"
    return (
        f"right answers went from {tally.was_right:,} to {tally.right:,} out of {utterances}, "
        f"with {tally.lost:,} lost and {tally.gained:,} gained (paired test, {p_value})"
    )
