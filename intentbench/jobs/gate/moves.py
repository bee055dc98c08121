"""Finds users' messages that the old bot was sure of, and that the new bot answers differently."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from intentbench.core.errors import counted
from intentbench.jobs.gate.alarms import Alarm
from intentbench.jobs.gate.comparison import Pair, by_old_intent
from intentbench.jobs.gate.edits import ChangeKind, Edit, Label
from intentbench.jobs.gate.opinions import Opinions
from intentbench.jobs.gate.support import wobble
from intentbench.metrics.intents import shown

Route = tuple[Label, Label]

# An intent fails if it loses this many different messages, this share of all its messages, and this
# much support per message, beyond chance and beyond what the edit explains.
FEWEST_MOVED, LEAST_SHARE_MOVED, LEAST_LOSS = 2, 0.1, 0.15
WOBBLE = 0.7
# Over the whole bot, this share or number of messages may move. A larger edit may move more.
MAY_MOVE_OVERALL, MAY_MOVE_MESSAGES, PER_SHARE_CHANGED = 0.02, 4, 0.05
EXAMPLES = 3


def moved_messages(
    pairs: Sequence[Pair], edit: Edit, opinions: Opinions, alarms: Sequence[Alarm]
) -> Iterator[Alarm]:
    """Alarms for intents that lost too many of their messages, and for the bot as a whole.

    Each pair is a message, labelled with the old bot's answer. `alarms` are those already raised
    about the edit: a move that they caused is not excused.
    """
    faulted = {(each.intent, change.row.intent) for each in alarms for change in each.changes}
    explained = _explained(edit, opinions, faulted)
    new = set(edit.new_intents)
    moved: list[Pair] = []
    unexplained = 0.0
    for intent, group in sorted(by_old_intent(pairs).items(), key=lambda each: -len(each[1])):
        losses: dict[Label, float] = defaultdict(float)
        left = []
        for pair in group:
            if pair.answer in new and (intent, pair.answer) not in faulted:
                continue
            losses[pair.answer] += pair.old_support - pair.support
            left += [] if pair.is_right else [pair]
        excused = {to: len(group) * explained.get((intent, to), 0) for to in losses if to != intent}
        loss = losses[intent] + sum(max(0, losses[to] - excused[to]) for to in excused)
        counts = Counter(pair.answer for pair in left)
        unexplained += sum(max(0, count - excused[to]) for to, count in counts.items())
        moved += left
        if (
            len({pair.row.text for pair in left}) >= FEWEST_MOVED
            and len(left) >= LEAST_SHARE_MOVED * len(group)
            and loss >= max(LEAST_LOSS * len(group), wobble(len(group), WOBBLE))
        ):
            message = (
                f"{_main_route(left)}, so {shown(intent)} keeps {len(group) - len(left):,} of the "
                f"{len(group):,} logged messages that the old bot was sure of."
            )
            yield _alarm(left, message, intent)
    changed = min(1, len(edit.changes) / max(1, edit.size_before.total()))
    allowed = max((MAY_MOVE_OVERALL + PER_SHARE_CHANGED * changed) * len(pairs), MAY_MOVE_MESSAGES)
    if unexplained > allowed and len({pair.row.text for pair in moved}) > MAY_MOVE_MESSAGES:
        message = (
            f"{len(moved):,} of the {len(pairs):,} logged messages that the old bot was sure of "
            f"now get another answer: {_main_route(moved)}."
        )
        yield _alarm(moved, message, None)


def too_few_to_follow(pairs: Sequence[Pair], log: str) -> str:
    """Why the log has too few usable messages to show harm, as if it is redacted, or `""`."""
    if (sure := len({pair.row.text for pair in pairs})) >= FEWEST_MOVED:
        return ""
    return (
        f"The old bot was sure of {counted(sure, 'different message')} in {log}, which is too few "
        "for a replay to show anything."
    )


def _explained(edit: Edit, opinions: Opinions, faulted: set[Route]) -> dict[Route, float]:
    """For each pair of intents, the share of messages that may rightly move from one to the other.

    Some belonged to the other all along, as the old bot's mistakes show. Others follow added rows
    that the old bot would have given the first intent.
    """
    answered = Counter(pair.old_answer for pair in opinions.pairs)
    mistakes = Counter((pair.old_answer, pair.old_intent) for pair in opinions.pairs)
    shares = defaultdict(float, {way: rows / answered[way[0]] for way, rows in mistakes.items()})
    taught = Counter(
        (
            change.source if change.kind is ChangeKind.MOVED else opinions.old[change.row.text][0],
            change.row.intent,
        )
        for change in edit.changes
        if change.kind is not ChangeKind.REMOVED
    )
    for way, rows in taught.items():
        shares[way] += rows / (edit.size_before[way[0]] + rows)
    return {way: share for way, share in shares.items() if way not in faulted}


def _on_main_route(moved: Sequence[Pair]) -> list[Pair]:
    [(route, _)] = Counter((pair.old_intent, pair.answer) for pair in moved).most_common(1)
    return [pair for pair in moved if (pair.old_intent, pair.answer) == route]


def _main_route(moved: Sequence[Pair]) -> str:
    main = _on_main_route(moved)
    count = "1 message" if len(main) == 1 else f"{len(main):,} messages"
    others = f", and {len(moved) - len(main):,} moved elsewhere" if len(main) < len(moved) else ""
    return f"{count} went from {shown(main[0].old_intent)} to {shown(main[0].answer)}{others}"


def _alarm(moved: Sequence[Pair], message: str, intent: Label) -> Alarm:
    surest = sorted(_on_main_route(moved), key=lambda pair: -pair.old_confidence)
    examples = {pair.row.text: f'{pair.row.place}: "{pair.row.text}"' for pair in surest}
    return Alarm("traffic", message, intent, examples=list(examples.values())[:EXAMPLES])
