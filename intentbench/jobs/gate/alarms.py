"""An alarm, and the measures of harm and of noise that the rules share."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

from intentbench.data.edits import Change, Label
from intentbench.jobs.gate.evidence import Evidence
from intentbench.metrics.comparison import Pair, Tally
from intentbench.registry.gates import Sensitivity

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

# Harmless edits cost n utterances up to this much support, times √(n + SMALL_SAMPLE). A log's
# messages are less like the examples, and move more.
USUAL_NOISE, TRAFFIC_NOISE, SMALL_SAMPLE = 0.55, 0.7, 4


@dataclass(frozen=True)
class Alarm:
    """One reason why a gate failed.

    - `kind`: the rule that raised it, such as `"misfiled"`. See `docs/gate.md`.
    - `message`: what happened, in one sentence. It quotes no message of a user.
    - `intent`: the intent that was harmed, or `None` if it is the whole bot or out of scope.
    - `changes`: the changed training rows at fault, if the rule identifies them.
    - `lost`: the utterances or logged messages that show the harm.
    - `next_step`: what to do about it.
    """

    kind: str
    message: str
    next_step: str
    intent: Label = None
    changes: Sequence[Change] = ()
    lost: Sequence[Pair] = ()

    @property
    def can_be_accepted(self) -> bool:
        """A missed floor or required answer cannot."""
        return self.kind not in {"floor", "must-pass"}


def strictest(evidence: Evidence) -> Sensitivity:
    """The stricter of the old and new settings, so that an edit cannot excuse itself."""
    old, new = evidence.base.gate, evidence.new.gate
    return Sensitivity(
        alpha=max(old.alpha, new.alpha),
        min_drop=min(old.min_drop, new.min_drop),
        min_intent_drop=min(old.min_intent_drop, new.min_intent_drop),
    )


def describe_fall(pairs: Sequence[Pair]) -> str:
    tally = Tally.of(pairs)
    if all(pair.confidence == pair.old_confidence == 1 for pair in pairs):
        return tally.fall
    before, after = fmean(p.old_support for p in pairs), fmean(p.support for p in pairs)
    count = f"{tally.fall}, and" if tally.net_loss > 0 else "keeps its right answers, but"
    return f"{count} its mean confidence in the right answer fell from {before:.2f} to {after:.2f}"


def noise_margin(utterances: int, noise: float) -> float:
    """The support that this many utterances may lose by chance."""
    return noise * math.sqrt(utterances + SMALL_SAMPLE)


def support_lost(pairs: Iterable[Pair]) -> float:
    return sum(pair.old_support - pair.support for pair in pairs)


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
