"""Finds small losses that each passed the gate, but add up over several baseline updates."""

from collections.abc import Iterator, Sequence

from intentbench.jobs.gate.alarms import Alarm
from intentbench.jobs.gate.baseline import Slip
from intentbench.jobs.gate.comparison import Comparison, Tally
from intentbench.jobs.gate.depletions import is_starved
from intentbench.jobs.gate.edits import ChangeKind, Edit, Label
from intentbench.metrics.intents import shown
from intentbench.registry.gates import Sensitivity

# The accumulated loss of right answers that fails: this share of the utterances, and at least this
# number.
MAY_SLIP_IN_INTENT, MAY_SLIP_OVERALL = (0.25, 3), (0.03, 6)
# Earlier gains offset later losses, but only up to this many answers for each intent.
MOST_SAVED = 2


def decay(
    slips: Sequence[Slip], edit: Edit, comparison: Comparison, sensitivity: Sensitivity
) -> Iterator[Alarm]:
    """Alarms for present losses that are too large when added to the earlier ones, `slips`."""
    since = "over several edits that each passed the gate"
    earlier = sum(slip.answers for slip in slips)
    if earlier > 0 and _slipped(
        earlier, comparison.overall, MAY_SLIP_OVERALL, sensitivity.min_drop
    ):
        yield Alarm("decay", f"The bot {_slid(earlier, comparison.overall)}, {since}.")
    for slip in slips:
        intent = edit.renamed.get(slip.intent, slip.intent)
        tally, least = comparison.intents.get(intent), sensitivity.min_intent_drop
        if tally and slip.answers > 0 and _slipped(slip.answers, tally, MAY_SLIP_IN_INTENT, least):
            yield Alarm("decay", f"{shown(intent)} {_slid(slip.answers, tally)}, {since}.", intent)
        most, now = edit.size_before[intent] + slip.examples, edit.size_after[intent]
        if slip.examples and now < edit.size_before[intent] and is_starved(most, now):
            removed = [
                c for c in edit.changes if c.kind is not ChangeKind.ADDED and c.source == intent
            ]
            message = f"{shown(intent)} shrank from {most} examples to {now}, {since}."
            yield Alarm("decay", message, intent, removed)


def carried_over(
    slips: Sequence[Slip], edit: Edit, comparison: Comparison, accepted: Sequence[Alarm]
) -> list[Slip]:
    """The accumulated losses to store in the next baseline. An accepted alarm resets its own."""
    settled = {alarm.intent for alarm in accepted}
    if None in settled:
        return []
    earlier = {edit.renamed.get(slip.intent, slip.intent): slip for slip in slips}

    def slip(intent: Label) -> Slip:
        was = earlier.get(intent, Slip(intent=intent))
        lost = comparison.intents.get(intent, Tally()).net_loss
        removed = edit.size_before[intent] - edit.size_after[intent]
        answers, examples = max(-MOST_SAVED, was.answers + lost), max(0, was.examples + removed)
        return Slip(intent=intent, answers=answers, examples=examples)

    every = [slip(intent) for intent in sorted(edit.size_after.keys() - settled, key=shown)]
    return [each for each in every if each.answers or each.examples]


def _slipped(earlier: int, tally: Tally, allowed: tuple[float, int], least_share: float) -> bool:
    share, number = allowed
    lost = earlier + tally.net_loss
    return tally.net_loss > 0 and lost >= max(max(share, least_share) * tally.paired, number)


def _slid(earlier: int, tally: Tally) -> str:
    return (
        f"fell from {tally.was_right + earlier:,} to {tally.right:,} right answers out of "
        f"{tally.paired:,}"
    )
