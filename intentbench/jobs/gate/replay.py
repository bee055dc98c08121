"""Replays a log of users' messages through the old bot and the new one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from intentbench.core.errors import counted
from intentbench.core.rows import Row
from intentbench.jobs.gate.baseline import Replayed
from intentbench.jobs.gate.bot import Bot, is_ours
from intentbench.jobs.gate.comparison import Pair, at
from intentbench.jobs.gate.exam import Exam, Replies
from intentbench.jobs.gate.review import Review, about_old_rows
from intentbench.jobs.gate.sureness import Scale
from intentbench.models.handle import ModelHandle
from intentbench.models.protocol import Prediction
from intentbench.registry.loading import bundled_registry

# The log must still have this share of the messages whose answers the baseline keeps.
LEAST_SHARE_KEPT = 0.5


@dataclass(frozen=True)
class Replay:
    """The old and new answers to a log.

    `pairs` are the messages that the old bot was sure of, each labelled with its answer. `asked`
    counts the different messages that both bots answered. `problem` says what could not be
    compared, and is only a warning if `asked` is above 0.
    """

    pairs: Sequence[Pair] = ()
    asked: int = 0
    problem: str = ""


def replay(review: Review) -> Replay:
    bot, baseline = review.bot, review.baseline
    if bot.can_retrain_old:
        return _retrained(review, review.old)
    kept = [each for each in baseline.traffic if each.message in bot.sampled]
    if kept and len(kept) >= LEAST_SHARE_KEPT * min(len(baseline.traffic), len(bot.sampled)):
        old = {bot.sampled[each.message]: Prediction(each.intent, 1.0) for each in kept}
        return Replay(_pairs(review, old, comparable=False), len(kept))
    if baseline.model != bot.gate.model and is_ours(baseline.model):
        entry = bundled_registry().model(baseline.model)
        if not ModelHandle(baseline.model, entry).is_metered:
            return _retrained(review, replace(review.old, model=baseline.model, entry=entry))
    problem = f"The baseline has answers to {counted(len(kept), 'message')} of {bot.gate.traffic}"
    if not (bot.can_be_rewound and bot.has_old_model):
        return Replay(problem=f"{problem}, and the old bot cannot be asked, so none was compared.")
    problem += ", so the replay shows the effect of changed rows, but not of a changed model."
    return replace(_retrained(review, review.old), problem=problem)


def answers_to_keep(bot: Bot, replies: Replies) -> list[Replayed]:
    """The answers to traffic that a baseline must store.

    A built-in model needs none, since it can be trained on the baseline's rows again.
    """
    if not bot.traffic or (bot.is_reproducible and is_ours(bot.gate.model)):
        return []
    sure = _sure(bot.new, replies, bot.gate.threshold, list(bot.sampled.values()))
    return [Replayed(message=key, intent=sure[text].intent) for key, text in bot.sampled.items()]


def _retrained(review: Review, old: Exam) -> Replay:
    bot, is_same_model = review.bot, old is review.old
    with about_old_rows():
        if is_same_model:
            whole = review.replies.whole if bot.has_old_rows else old.guesses(bot.replayed)
            replies = Replies(review.old_guesses, whole)
        else:
            replies = old.sit(bot.replayed)
    sure = _sure(old, replies, review.baseline.threshold, bot.replayed)
    return Replay(_pairs(review, sure, comparable=is_same_model), len(sure))


def _sure(
    exam: Exam, replies: Replies, threshold: float, texts: Sequence[str]
) -> dict[str, Prediction]:
    """The answer to each text, with no intent unless the bot was sure of it."""
    tested = ((row, replies.held_out[row.text]) for row in exam.tested_rows)
    scale = Scale((g.confidence, g.intent == row.intent) for row, g in tested if g.intent)
    said = {text: at(replies.whole[text], threshold) for text in texts}
    return {
        text: guess if scale.is_sure(guess.confidence) else Prediction(None, guess.confidence)
        for text, guess in said.items()
    }


def _pairs(review: Review, old: Mapping[str, Prediction], *, comparable: bool) -> list[Pair]:
    """Pair old and new answers. Confidences are left out unless `comparable`, as from one model."""
    bot, pairs = review.bot, []
    for message in bot.traffic:
        if (was := old.get(message.text)) and was.intent is not None:
            intent, now = bot.edit.renamed.get(was.intent, was.intent), review.replies.whole
            guess, row = now[message.text], Row(message.text, intent, message.file, message.line)
            confidences = (was.confidence, guess.confidence) if comparable else (1.0, 1.0)
            pairs.append(Pair(row, intent, intent, bot.says(guess), *confidences))
    return pairs
