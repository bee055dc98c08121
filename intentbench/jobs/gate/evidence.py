"""Trains the old bot and the new one, and gathers all that the gate's rules look at."""

import warnings
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from intentbench.core.errors import DataWarning
from intentbench.core.rows import Description, Row, by_intent, normalise
from intentbench.data.edits import (
    MOST,
    ChangeKind,
    Edit,
    Label,
    by_text,
    find_edit,
    with_descriptions,
)
from intentbench.engine.experiment import Experiment
from intentbench.jobs.gate.baseline import Replayed, short_digest
from intentbench.jobs.gate.bot import GatedBot, Guesses
from intentbench.jobs.gate.project import Base
from intentbench.jobs.gate.router import Recheck, confirmed
from intentbench.metrics.comparison import Pair, at, pair_answers
from intentbench.models.kernel.reading import NEGATIONS
from intentbench.models.lexical import words_of
from intentbench.models.protocol import Prediction
from intentbench.registry.loading import bundled_registry

# A running bot cannot be trained on the old rows, so this model judges the changed rows for it.
STAND_IN = "tfidf"
# A bot is sure of an answer whose confidence rank is at least this.
SURE = 0.1
# A bot that is seldom wrong gives all its right answers much the same confidence. An answer with
# this share of their median, and more than any mistake had, ranks at least in the middle.
NEARLY_USUAL = 0.8
# Fewer new words than this in a description are no subject of their own.
FEWEST_WORDS = 4
# How many messages are replayed through a service, and how many a baseline keeps answers to.
MESSAGES_SENT, MESSAGES_KEPT = 500, 2000


@dataclass(frozen=True)
class Opinion:
    """What is thought of a row that was added or relabelled, by bots that were not trained on it.

    `guess` is the old bot's, and `rank` its confidence rank, unless the new bot takes the row for
    another new intent. `is_learnt` says whether the new bot gives the row its label.
    """

    guess: Label
    rank: float
    is_learnt: bool


@dataclass(frozen=True)
class Replay:
    """The old and new answers to a log.

    `pairs` are the messages that the old bot was sure of, each labelled with its answer. `asked`
    counts the different messages that both bots answered.
    """

    pairs: Sequence[Pair] = ()
    asked: int = 0


@dataclass(frozen=True)
class Evidence:
    """Two versions of a bot, and how they answer. Intents go by their present names.

    `pairs` are the answers of the old bot and the new one to the old utterances. `retrained` are
    those of a single model, trained on the old rows and then on the new, so that confidences can
    be compared. `opinions` are that model's too. `old_accuracy` is `None` if it is not known.
    `guesses` are the new bot's, after any `recheck`. `taken_for` is what the old bot makes of each
    changed description, and `gained` of the words that it gained, if that costs nothing to ask.
    """

    base: Base
    new: GatedBot
    edit: Edit
    pairs: Sequence[Pair]
    retrained: Sequence[Pair] = ()
    opinions: Mapping[Row, Opinion] = field(default_factory=dict)
    replay: Replay = field(default_factory=Replay)
    old_accuracy: float | None = None
    guesses: Guesses = field(default_factory=Guesses)
    recheck: Recheck = field(default_factory=Recheck)
    taken_for: Mapping[Label, Prediction] = field(default_factory=dict)
    gained: Mapping[Label, Prediction] = field(default_factory=dict)


class ConfidenceRanks:
    """Ranks a confidence among those of a bot's right answers, so that any scale will do."""

    def __init__(self, bot: GatedBot, guesses: Guesses) -> None:
        tested = [(row.intent, guesses.held_out[row.text]) for row in bot.tested_rows]
        self._right = sorted(
            g.confidence for intent, g in tested if g.intent and g.intent == intent
        )
        wrong = (g.confidence for intent, g in tested if g.intent not in {None, intent})
        self._beyond_doubt = max([*wrong, NEARLY_USUAL * median(self._right or [1])])

    def __call__(self, guess: Prediction) -> float:
        """The share of the right answers that had less confidence."""
        below = bisect_left(self._right, guess[1]) + bisect_right(self._right, guess[1])
        return max(below / 2 / max(1, len(self._right)), MOST * (guess[1] > self._beyond_doubt))


def questions(bot: GatedBot, base: Base | None) -> list[str]:
    """The promised utterances and the replayed messages, for the bot trained on every row."""
    return [*(row.text for row in bot.promised_rows), *replayed_texts(bot, base)]


def replayed_texts(bot: GatedBot, base: Base | None) -> list[str]:
    if bot.is_reproducible and not bot.gate.traffic_limit:
        return sorted({message.text for message in bot.traffic})
    return list(_sample(bot, base).values())


def answers_to_keep(bot: GatedBot, base: Base | None, guesses: Guesses) -> list[Replayed]:
    """The answers to the log that a baseline stores. Our own models can be asked again instead."""
    if bot.is_reproducible and bot.gate.model in bundled_registry().models:
        return []
    sample = _sample(bot, base)
    sure = _sure(bot, guesses, sample.values())
    return [Replayed(message=key, intent=sure[text].intent) for key, text in sample.items()]


def old_experiments(base: Base, new: GatedBot) -> list[Experiment]:
    """What `gather` will ask of an old router."""
    if base.stored or _is_unchanged(base, new):
        return []
    return list(base.bot.experiments(replayed_texts(new, base)).values())


def _is_unchanged(base: Base, new: GatedBot) -> bool:
    old, now = ((Counter(b.split.train), b.split.descriptions, b.model) for b in (base.bot, new))
    return old == now


def gather(base: Base, new: GatedBot, guesses: Guesses, allowed: int = 0) -> Evidence:
    """Ask the old bot, given the new one's `guesses`. A router may be asked `allowed` more."""
    old = base.bot
    edit = find_edit(old.split.train, new.split.train)
    edit = with_descriptions(edit, old.split.descriptions, new.split.descriptions)
    texts, asked = replayed_texts(new, base), [change.row.text for change in edit.written]
    reworded = {name: change.row.text for name, change in edit.described.items() if change.row.text}
    added = _added_words(reworded, old.split.descriptions)
    is_edited = Counter(old.split.train) != Counter(new.split.train)
    is_same_model = base.stored is None and old.model == new.model
    taken_for, gained = dict[Label, Prediction](), dict[Label, Prediction]()
    # Warnings would describe the old rows, or repeat those about the new.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        if base.stored is None:
            free = [*asked, *reworded.values(), *added.values()] * old.is_reproducible
            then = guesses if _is_unchanged(base, new) else old.ask([*texts, *free])
            if old.is_reproducible and new.is_reproducible:
                taken_for = {name: then.whole[text] for name, text in reworded.items()}
                gained = {name: then.whole[text] for name, text in added.items()}
            said = {row: at(then.held_out[row.text], old.gate.threshold) for row in old.tested_rows}
            right = [then.held_out[r.text].intent == r.intent for r in old.tested_rows if r.intent]
            sure, heirs = _sure(old, then, texts), edit.heirs
        else:
            answers = base.stored.answers([*old.split.test, *new.split.test])
            said = {row: Prediction(answer, 1.0) for row, answer in answers.items()}
            # Accuracy ignores the threshold, but a baseline keeps only the answers after it.
            right = [a == r.intent for r, a in answers.items() if r.intent]
            right *= not base.stored.threshold
            sure = _stored_answers(base.stored.traffic, _sample(new, base))
            since = find_edit(base.stored.training_rows(()), new.split.train)
            heirs = with_descriptions(since, base.stored.described, new.split.descriptions).heirs
        recheck = Recheck()
        if new.is_router and not (new.folds or new.gate.perturb):
            lost = (
                p.row for p in _paired(said, new, guesses, heirs, comparable=False) if p.is_lost
            )
            wanted = {row.text: row.intent for row in (*new.promised_rows, *lost)}
            guesses, recheck = confirmed(new, guesses, wanted, allowed)
        evidence = Evidence(
            base,
            new,
            edit,
            pairs := _paired(said, new, guesses, heirs, comparable=is_same_model),
            replay=_replay(sure, new, guesses, heirs, comparable=is_same_model),
            old_accuracy=sum(right) / len(right) if right else None,
            guesses=guesses,
            recheck=recheck,
            taken_for=taken_for,
            gained=gained,
        )
        if not is_edited:
            return evidence
        if not (is_same_model and old.is_reproducible) or old.gate.threshold != new.gate.threshold:
            old, new, guesses = _by_one_model(old, new, guesses)
            then, limit = old.ask(asked), new.gate.threshold
            said = {row: at(then.held_out[row.text], limit) for row in old.tested_rows}
            pairs = _paired(said, new, guesses, edit.heirs, comparable=True)
        return replace(evidence, retrained=pairs, opinions=_opinions(old, then, new, guesses, edit))


def _added_words(reworded: Mapping[Label, str], old: Sequence[Description]) -> dict[Label, str]:
    """What each description gained, unless that is little, or may say what it is not for."""
    added: dict[Label, str] = {}
    for each in old:
        if each.intent not in reworded:
            continue
        known, text = set(words_of(each.text)), reworded[each.intent]
        words = [word for word in words_of(text) if word not in known]
        is_disclaimer = not NEGATIONS.isdisjoint(words[:FEWEST_WORDS]) or {"instead", "except"} & {
            *words
        }
        # "To cancel, use cancel_order" points to the other intent, and takes nothing from it.
        names = (other.intent for other in old if not other.intent.isalpha() and other != each)
        points = any(name in text for name in names)
        if len(words) >= FEWEST_WORDS and not (is_disclaimer or points):
            added[each.intent] = " ".join(words)
    return added


def _by_one_model(
    old: GatedBot, new: GatedBot, guesses: Guesses
) -> tuple[GatedBot, GatedBot, Guesses]:
    """Both versions of the rows under the present model, or else under its stand-in."""
    if new.learns_for_free:
        return replace(old.with_gate(model=new.gate.model), model=new.model), new, guesses
    entry = bundled_registry().model(STAND_IN)
    old, new = (
        replace(
            _cross_validated(each).with_gate(model=STAND_IN, threshold=0), model=entry, known={}
        )
        for each in (old, new)
    )
    new = replace(new, earlier=old)
    return old, new, new.ask()


def _cross_validated(bot: GatedBot) -> GatedBot:
    """The bot without its test set. It tests nothing if no intent has two different utterances."""
    sizes = Counter(label for labels in by_text(bot.split.train).values() for label in labels)
    method = {"test": None if max(sizes.values(), default=0) > 1 else "", "perturb": None}
    return replace(bot.with_gate(**method), split=replace(bot.split, test=()), earlier=None)


def _opinions(
    old: GatedBot, then: Guesses, new: GatedBot, now: Guesses, edit: Edit
) -> dict[Row, Opinion]:
    rows, first = [change.row for change in edit.written], then.whole
    # The old bot has seen the relabelled rows, so it is trained again without them, unless they
    # were most of their intent.
    moved = [change for change in edit.written if change.kind is ChangeKind.MOVED]
    taken = Counter(change.source for change in moved)
    unseen = {
        normalise(change.row.text)
        for change in moved
        if taken[change.source] <= MOST * edit.size_before[change.source]
    }
    kept = [row for row in old.split.train if normalise(row.text) not in unseen]
    if unseen and len(by_intent(kept)) > 1:
        first = old.experiment(kept, (row.text for row in rows)).run().predictions
    if not new.folds and edit.new_intents:
        now = _cross_validated(new).ask()
    rank, heirs = ConfidenceRanks(old, then), edit.heirs
    opinions, fresh = {}, set(edit.new_intents)
    for row in rows:
        old_guess, guess = first[row.text], now.as_written.get(row.text, Prediction(None, 0))
        if row.intent in fresh and guess.intent in fresh - {row.intent}:
            opinions[row] = Opinion(guess.intent, 0, is_learnt=False)
        else:
            is_learnt = row.text in now.as_written and guess.intent == row.intent
            taken_for = heirs.get(old_guess.intent, old_guess.intent)
            opinions[row] = Opinion(taken_for, rank(old_guess), is_learnt)
    return opinions


def _paired(
    old: Mapping[Row, Prediction],
    new: GatedBot,
    guesses: Guesses,
    heirs: Mapping[Label, Label],
    *,
    comparable: bool,
) -> list[Pair]:
    """Pair the answers. Confidences are left out unless they are `comparable`."""
    labels = {None, *new.split.intents, *(row.intent for row in new.split.test)}
    # A test set that keeps an intent's old name is held to it.
    heirs = {name: heir for name, heir in heirs.items() if name not in labels}
    said = {text: at(guess, new.gate.threshold) for text, guess in guesses.held_out.items()}
    leaked = {normalise(row.text) for row in newly_leaked(new)}
    present = set(new.split.train)
    fresh = labels - {None, *(row.intent for row in old), *heirs.values()} if new.folds else set()

    def counts(pair: Pair) -> bool:
        # A removed row may have made way for a new intent. Leaked rows would hide losses by their
        # easy gains, and an intent that is gone has a rule of its own.
        made_way = pair.row not in present and pair.answer in fresh
        is_leaked = normalise(pair.row.text) in leaked
        return pair.old_intent in labels and not (made_way or is_leaked)

    return [
        pair if comparable else replace(pair, old_confidence=1.0, confidence=1.0)
        for pair in pair_answers(old, said, new.split.test or new.split.train, heirs)
        if counts(pair)
    ]


def newly_leaked(bot: GatedBot) -> list[Row]:
    """The training rows that repeat a test row, and did not before."""
    if bot.earlier is None or bot.gate.test in {None, bot.gate.data}:
        return []
    before, after = ({normalise(r.text) for r in each.split.leaked} for each in (bot.earlier, bot))
    leaked = after - before
    return [row for row in bot.split.train if normalise(row.text) in leaked]


def _sample(bot: GatedBot, base: Base | None) -> dict[str, str]:
    """The messages whose answers a baseline stores, by digest. Those that it has come first."""
    kept = {each.message for each in base.stored.traffic} if base and base.stored else set()
    by_digest = {short_digest(text): text for text in {message.text for message in bot.traffic}}
    limit = bot.gate.traffic_limit or (MESSAGES_SENT if bot.handle.is_metered else MESSAGES_KEPT)
    chosen = sorted(by_digest, key=lambda key: (key not in kept, key))[:limit]
    return {key: by_digest[key] for key in sorted(chosen)}


def _stored_answers(stored: Sequence[Replayed], sample: Mapping[str, str]) -> dict[str, Prediction]:
    """The stored answers to the sample, or none unless the log still has most of them."""
    kept = {sample[e.message]: Prediction(e.intent, 1.0) for e in stored if e.message in sample}
    return kept if len(kept) >= MOST * min(len(stored), len(sample)) else {}


def _sure(bot: GatedBot, guesses: Guesses, texts: Iterable[str]) -> dict[str, Prediction]:
    """The answer to each text, with no intent unless the bot was sure of it."""
    rank = ConfidenceRanks(bot, guesses)
    said = {text: at(guesses.whole[text], bot.gate.threshold) for text in texts}
    return {text: g if rank(g) >= SURE else g._replace(intent=None) for text, g in said.items()}


def _replay(
    old: Mapping[str, Prediction],
    new: GatedBot,
    guesses: Guesses,
    heirs: Mapping[Label, Label],
    *,
    comparable: bool,
) -> Replay:
    pairs, intents = [], set(new.split.intents)
    for message in new.traffic:
        was = old.get(message.text)
        if was and (intent := heirs.get(was.intent, was.intent)) in intents:
            now = at(guesses.whole[message.text], new.gate.threshold)
            row = Row(message.text, intent, message.file, message.line)
            confidences = (was.confidence, now.confidence) if comparable else (1.0, 1.0)
            pairs.append(Pair(row, intent, intent, now.intent, *confidences))
    return Replay(pairs, len(old))
