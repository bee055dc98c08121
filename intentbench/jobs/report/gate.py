"""The section on a gate: why it failed, which lines to look at, and what broke."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from intentbench.jobs.gate.alarms import describe
from intentbench.jobs.gate.blame import Culprit
from intentbench.jobs.gate.comparison import Pair
from intentbench.jobs.gate.edits import Label
from intentbench.jobs.gate.judging import GateVerdict
from intentbench.jobs.gate.wording import next_steps
from intentbench.jobs.report.page import Section, fill


@dataclass(frozen=True)
class Move:
    """The users' messages that the old bot answered with `old`, and the new one with `new`.

    `messages` has each different one with its number of repeats, the commonest first. `sure` is
    how many messages the old bot was sure were `old`, repeats included.
    """

    old: Label
    new: Label
    messages: Sequence[tuple[Pair, int]]
    sure: int

    @property
    def size(self) -> int:
        return sum(repeats for _, repeats in self.messages)


def gate_section(anchor: str, verdict: GateVerdict) -> Section:
    """The gate's verdict, in the words that the terminal uses."""
    broken = verdict.comparison.broken if verdict.comparison else ()
    return fill(
        "gate.html",
        anchor,
        f"Gate “{verdict.name}”",
        verdict.data,
        verdict=verdict,
        first_culprit=_first_culprit(verdict),
        broken=[pair for pair in broken if not pair.is_relabelled],
        relabelled=[pair for pair in broken if pair.is_relabelled],
        moves=moves(verdict.replay.pairs),
        describe=describe,
        steps=next_steps(verdict),
    )


def _first_culprit(verdict: GateVerdict) -> Culprit | None:
    """The line to look at first: one behind the first reason, if that reason names any."""
    named = set(verdict.alarms[0].changes) if verdict.alarms else set()
    behind = [each for each in verdict.culprits if each.change in named]
    return next(iter(behind or verdict.culprits), None)


def moves(replayed: Sequence[Pair]) -> list[Move]:
    """The replayed messages whose answer changed, by old and new intent, the most first."""
    sure = Counter(pair.old_intent for pair in replayed)
    repeats = Counter(pair.row.text for pair in replayed)
    routes: dict[tuple[Label, Label], dict[str, Pair]] = defaultdict(dict)
    for pair in replayed:
        if not pair.is_right:
            routes[pair.old_intent, pair.answer].setdefault(pair.row.text, pair)
    found = []
    for (old, new), pairs in routes.items():
        texts = sorted(pairs, key=lambda text: -repeats[text])
        found.append(Move(old, new, [(pairs[text], repeats[text]) for text in texts], sure[old]))
    return sorted(found, key=lambda move: -move.size)
