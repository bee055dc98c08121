"""The exact paired test of new answers against old ones, overall and intent by intent."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from intentbench.core.rows import Row
from intentbench.core.threshold import answer_at
from intentbench.engine.evaluation import Evaluation
from intentbench.jobs.gate.edits import Label, by_text, find_edit
from intentbench.metrics.statistics import paired_p_value
from intentbench.registry.gates import Sensitivity

# Data on which a drop of this size could not be significant is called too small.
DROP_THAT_MUST_SHOW = 0.05
INTENTS_NAMED = 5


@dataclass(frozen=True)
class Pair:
    """Two answers to one utterance. `row` has its present label, and no place if it is gone."""

    row: Row
    old_intent: Label
    old_answer: Label
    answer: Label

    @property
    def was_right(self) -> bool:
        return self.old_answer == self.old_intent

    @property
    def is_right(self) -> bool:
        return self.answer == self.row.intent


@dataclass(frozen=True)
class Tally:
    paired: int = 0
    right: int = 0
    lost: int = 0
    gained: int = 0

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "Tally":
        return cls(
            paired=len(pairs),
            right=sum(pair.is_right for pair in pairs),
            lost=sum(pair.was_right and not pair.is_right for pair in pairs),
            gained=sum(pair.is_right and not pair.was_right for pair in pairs),
        )

    @property
    def was_right(self) -> int:
        return self.right + self.lost - self.gained

    @property
    def p_value(self) -> float:
        return paired_p_value(self.lost, self.gained)

    def dropped(self, share: float, alpha: float) -> bool:
        net = self.lost - self.gained
        return net > 0 and net / self.paired >= share and self.p_value < alpha


@dataclass(frozen=True)
class Comparison:
    """`intents` tallies each utterance under the intent that it had before."""

    overall: Tally
    intents: Mapping[Label, Tally]
    dropped: bool
    collapsed: Sequence[Label]
    broken: Sequence[Pair]
    warnings: Sequence[str]
    # The models of two saved runs, the old one first.
    models: Sequence[str] = ()

    @property
    def regression(self) -> bool:
        return self.dropped or bool(self.collapsed)


def pair_answers(
    old: Mapping[Row, Label],
    new: Mapping[str, Label],
    rows: Iterable[Row],
    renamed: Mapping[Label, Label],
) -> list[Pair]:
    """Pair by text. `rows` give the present labels; a text that they lack keeps its old one.

    Duplicates count once, since they flip together.
    """
    present = by_text(rows)
    pairs = []
    for text, old_rows in by_text(row for row in old if row.text in new).items():
        for row in old_rows.values():
            intent, old_answer = (renamed.get(label, label) for label in (row.intent, old[row]))
            labelled = present.get(text, {intent: Row(row.text, intent)})
            now = labelled.get(intent) or next(iter(labelled.values()))
            pairs.append(Pair(now, intent, old_answer, new[row.text]))
    return pairs


def compare_pairs(pairs: Sequence[Pair], sensitivity: Sensitivity) -> Comparison:
    groups: dict[Label, list[Pair]] = defaultdict(list)
    for pair in pairs:
        groups[pair.old_intent].append(pair)
    overall = Tally.of(pairs)
    intents = {intent: Tally.of(group) for intent, group in groups.items()}
    intent_alpha = _shared_alpha(intents.values(), sensitivity.alpha)
    broken = [pair for pair in pairs if pair.was_right and not pair.is_right]
    return Comparison(
        overall,
        intents,
        dropped=overall.dropped(sensitivity.min_drop, sensitivity.alpha),
        collapsed=[
            intent
            for intent, tally in intents.items()
            if tally.dropped(sensitivity.min_intent_drop, intent_alpha)
        ],
        broken=sorted(broken, key=lambda pair: -intents[pair.old_intent].lost),
        warnings=blind_spots([pair.old_intent for pair in pairs], sensitivity.alpha),
    )


def compare_runs(old: Evaluation, new: Evaluation, sensitivity: Sensitivity) -> Comparison:
    """Of each run's first seed, since more answers to one utterance are not more evidence."""
    before, after = (
        {a.row: answer_at(a.predicted, a.confidence, run.threshold) for a in run.trials[0].answers}
        for run in (old, new)
    )
    answers = {row.text: answer for row, answer in after.items()}
    pairs = pair_answers(before, answers, after, find_edit(before, after).renamed)
    return replace(compare_pairs(pairs, sensitivity), models=(old.model, new.model))


def _shared_alpha(tallies: Iterable[Tally], alpha: float) -> float:
    """Tarone's correction: intents with too few flips to be significant take no share of alpha."""
    least = [paired_p_value(tally.lost + tally.gained, 0) for tally in tallies]
    return next(alpha / k for k in count(1) if sum(p < alpha / k for p in least) <= k)


def blind_spots(labels: Sequence[Label], alpha: float) -> list[str]:
    """Warnings if utterances with these labels are too few to show a drop."""
    needed = next(lost for lost in count(1) if paired_p_value(lost, 0) < alpha)
    if needed > DROP_THAT_MUST_SHOW * len(labels):
        return [
            f"The data is too small to show a modest drop: at least {needed} of its "
            f"{len(labels)} distinct utterances must break before one is significant. "
            "Add examples."
        ]
    few = sorted(name for name, rows in Counter(labels).items() if name and rows < needed)
    if not few:
        return []
    named = ", ".join(few[:INTENTS_NAMED])
    rest = f" and {len(few) - INTENTS_NAMED} more" if len(few) > INTENTS_NAMED else ""
    return [f"Under {needed} utterances are too few to show an intent's drop: {named}{rest}."]
