"""The exact paired test of new answers against old ones, overall and intent by intent."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from intentbench.core.errors import counted, listing
from intentbench.core.rows import Row, normalise
from intentbench.core.threshold import answer_at
from intentbench.data.edits import MOST, Label, by_text
from intentbench.metrics.statistics import paired_p_value
from intentbench.models.protocol import Prediction
from intentbench.registry.gates import Sensitivity

# Data on which a drop of this size could not be significant is called too small.
DROP_THAT_MUST_SHOW = 0.05
# Fewer rows than this may change by chance or by a slip, and are no pattern.
FEWEST_ROWS = 3
# An intent that loses this share of its utterances, and this many, fails without a paired test.
RUINED_SHARE, RUINED_ROWS = 0.66, 4
# A comparison must cover most of the old utterances, and this share of the new ones.
LEAST_SHARE_OF_NEW = 0.25


@dataclass(frozen=True)
class Pair:
    """One utterance, with the old bot's answer and the new bot's.

    `row` has the utterance's present label, and no place if it has left the data. `old_intent` is
    the label that it had before. An intent or answer of `None` is out of scope.
    """

    row: Row
    old_intent: Label
    old_answer: Label
    answer: Label
    old_confidence: float = 1.0
    confidence: float = 1.0

    @property
    def was_right(self) -> bool:
        return self.old_answer == self.old_intent

    @property
    def is_right(self) -> bool:
        return self.answer == self.row.intent

    @property
    def is_relabelled(self) -> bool:
        return self.row.intent != self.old_intent

    @property
    def is_lost(self) -> bool:
        return self.was_right and not self.is_right

    @property
    def old_support(self) -> float:
        return _support(self.old_intent, self.old_answer, self.old_confidence)

    @property
    def support(self) -> float:
        """The new bot's confidence in the right answer, or 0 if its answer is wrong."""
        return _support(self.row.intent, self.answer, self.confidence)


def _support(intent: Label, answer: Label, confidence: float) -> float:
    """The confidence in the right answer, or 0 if it is wrong. A right refusal counts as 1."""
    return 0.0 if answer != intent else 1.0 if intent is None else confidence


@dataclass(frozen=True)
class Tally:
    """The counts of a comparison, for the whole bot or for one intent.

    Of the `paired` utterances, `right` are now answered correctly, `lost` went from right to wrong,
    and `gained` went from wrong to right.
    """

    paired: int = 0
    right: int = 0
    lost: int = 0
    gained: int = 0

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "Tally":
        return cls(
            paired=len(pairs),
            right=sum(pair.is_right for pair in pairs),
            lost=sum(pair.is_lost for pair in pairs),
            gained=sum(pair.is_right and not pair.was_right for pair in pairs),
        )

    @property
    def net_loss(self) -> int:
        return self.lost - self.gained

    @property
    def was_right(self) -> int:
        return self.right + self.net_loss

    @property
    def p_value(self) -> float:
        """McNemar's exact two-sided test of `lost` against `gained`."""
        return paired_p_value(self.lost, self.gained)

    def lost_at_least(self, share: float, rows: int = 1) -> bool:
        return self.net_loss >= rows and self.net_loss / self.paired >= share

    def dropped(self, share: float, alpha: float) -> bool:
        return self.lost_at_least(share) and self.p_value < alpha

    @property
    def fall(self) -> str:
        return (
            f"fell from {self.was_right:,} to {self.right:,} right answers out of {self.paired:,}"
        )

    def __str__(self) -> str:
        utterances = counted(self.paired, "distinct utterance")
        if not (self.lost or self.gained):
            return f"the bot answers the same {self.right:,} of {utterances} correctly"
        p_value = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3g}"
        return (
            f"right answers went from {self.was_right:,} to {self.right:,} out of {utterances}, "
            f"with {self.lost:,} lost and {self.gained:,} gained (paired test, {p_value})"
        )


@dataclass(frozen=True)
class Comparison:
    """The result of comparing new answers with old ones on the same utterances.

    - `overall`, `intents`: the counts for all utterances, and for each intent by its old label.
    - `dropped`: whether the bot as a whole got significantly worse.
    - `collapsed`: the intents that got significantly worse.
    - `broken`: the utterances that were answered correctly and no longer are.
    - `warnings`: where the data is too small to show a drop.
    - `too_few`: why the two sides share too few utterances to be compared, or `""`.
    """

    overall: Tally
    intents: Mapping[Label, Tally]
    dropped: bool
    collapsed: Sequence[Label]
    broken: Sequence[Pair]
    warnings: Sequence[str]
    # The models of two saved runs, the old one first.
    models: Sequence[str] = ()
    too_few: str = ""

    @property
    def regression(self) -> bool:
        """Whether the comparison fails. One that covers too little fails too."""
        return self.dropped or bool(self.collapsed) or bool(self.too_few)


def at(guess: Prediction, threshold: float) -> Prediction:
    """The guess after the threshold is applied, with its confidence."""
    return Prediction(answer_at(*guess, threshold), guess.confidence)


def pair_answers(
    old: Mapping[Row, Prediction],
    new: Mapping[str, Prediction],
    rows: Iterable[Row],
    heirs: Mapping[Label, Label],
) -> list[Pair]:
    """Match each old answer with the new answer to the same utterance.

    Texts match exactly, or else by their normalised form. Duplicates change together, so they count
    once. `rows` give the present labels; a text that is not among them keeps its old label.
    """
    present = by_text(rows)
    respelt = {normalise(text): new[text] for text in sorted(new)}
    pairs = []
    for text, old_rows in by_text(old).items():
        for row in old_rows.values() if text in respelt else ():
            was, now = old[row], new.get(row.text, respelt[text])
            intent, old_answer = (heirs.get(label, label) for label in (row.intent, was.intent))
            labelled = present.get(text, {intent: Row(row.text, intent)})
            today = labelled.get(intent) or next(iter(labelled.values()))
            pairs.append(
                Pair(today, intent, old_answer, now.intent, was.confidence, now.confidence)
            )
    return pairs


def by_old_intent(pairs: Iterable[Pair]) -> dict[Label, list[Pair]]:
    groups: dict[Label, list[Pair]] = defaultdict(list)
    for pair in pairs:
        groups[pair.old_intent].append(pair)
    return dict(groups)


def compare_pairs(pairs: Sequence[Pair], sensitivity: Sensitivity) -> Comparison:
    overall = Tally.of(pairs)
    intents = {intent: Tally.of(group) for intent, group in by_old_intent(pairs).items()}
    # Testing many intents calls for a lower alpha. It is set by gains alone, which show how much
    # answers flip by chance, so that harm to one intent can never excuse harm to another.
    restless = sum(tally.gained >= FEWEST_ROWS for tally in intents.values())
    ruined_share = max(RUINED_SHARE, sensitivity.min_intent_drop)
    broken = [pair for pair in pairs if pair.is_lost]
    return Comparison(
        overall,
        intents,
        dropped=overall.dropped(sensitivity.min_drop, sensitivity.alpha),
        collapsed=[
            intent
            for intent, tally in sorted(intents.items(), key=lambda each: -each[1].net_loss)
            if tally.dropped(sensitivity.min_intent_drop, sensitivity.alpha / max(1, restless))
            or tally.lost_at_least(ruined_share, RUINED_ROWS)
        ],
        broken=sorted(broken, key=lambda pair: -intents[pair.old_intent].lost),
        warnings=too_small([pair.old_intent for pair in pairs], sensitivity.alpha),
    )


def too_few_shared(
    old: Iterable[Row], new: Iterable[Row], share_of_new: float = LEAST_SHARE_OF_NEW
) -> str:
    """Why two sets of rows have too little in common to be compared, or else `""`."""
    before, after = ({normalise(row.text) for row in rows} for rows in (old, new))
    shared = len(before & after)
    if shared >= max(MOST * len(before), share_of_new * len(after)):
        return ""
    return (
        f"The tested rows went from {len(before):,} to {len(after):,} utterances, and only "
        f"{shared:,} are in both, which is too few to compare."
    )


def too_small(labels: Sequence[Label], alpha: float) -> list[str]:
    """Warnings if utterances with these labels are too few to show a drop."""
    needed = next(lost for lost in count(1) if 2 / 2**lost < alpha)
    if needed > DROP_THAT_MUST_SHOW * len(labels):
        return [
            f"The data is too small to show a modest drop: at least {needed} of its {len(labels)} "
            "distinct utterances must go from right to wrong before the paired test counts it. "
            "The other checks still apply. Add examples."
        ]
    few = sorted(name for name, rows in Counter(labels).items() if name and rows < needed)
    if not few:
        return []
    verb, them = ("has", "it") if len(few) == 1 else ("have", "them")
    return [
        f"{listing(few)} {verb} fewer than {needed} tested examples, so harm to {them} may be "
        "missed. Add examples."
    ]
