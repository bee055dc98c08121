"""What a verdict says beside its alarms: what changed, and what could not be checked."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version

from intentbench.core.errors import counted
from intentbench.core.threshold import answer_at
from intentbench.jobs.gate.blind_spots import staleness
from intentbench.jobs.gate.edits import ChangeKind
from intentbench.jobs.gate.replay import Replay
from intentbench.jobs.gate.review import STAND_IN, Review
from intentbench.metrics.intents import shown

COPIES_NAMED = 5
_CHANGES = {
    ChangeKind.ADDED: "added",
    ChangeKind.REMOVED: "removed",
    ChangeKind.MOVED: "moved to another intent",
    ChangeKind.COPIED: "copied to a second intent",
}


def notes(review: Review, replayed: Replay) -> Iterator[str]:
    bot, baseline, edit = review.bot, review.baseline, review.bot.edit
    counts = Counter(change.kind for change in edit.changes)
    changed = ", ".join(
        f"{counted(counts[kind], 'utterance')} {words}"
        for kind, words in _CHANGES.items()
        if counts[kind]
    )
    if not changed:
        same = bot.has_old_rows or edit.renamed
        changed = (
            "no training utterance changed" if same else "only case, punctuation or repeats changed"
        )
    yield f"Since the baseline: {changed}."
    if relabelled := sum(pair.is_relabelled for pair in review.pairs):
        yield (
            f"The new labels count as right, here for {counted(relabelled, 'utterance')}. So the "
            "counts do not show that users who write those now get another intent."
        )
    if left := {line.text for line in baseline.test} - {row.text for row in bot.split.test}:
        yield (
            f"The test set lost {counted(len(left), 'utterance')}. The gate still compares the "
            "answers to those that are not in the training data."
        )
    for old, new in edit.renamed.items():
        yield f"{old} was renamed to {new}."
    if edit.new_intents:
        yield f"New intents, which have no baseline yet: {', '.join(edit.new_intents)}."
    if edit.gone_intents:
        yield f"Intents that are gone: {', '.join(edit.gone_intents)}."
    if baseline.model != bot.gate.model:
        yield f"The model changed from {baseline.model} to {bot.gate.model}."
    elif not bot.has_old_model:
        yield "The model's class or settings changed."
    elif bot.can_retrain_old and (differing := _unlike_stored(review)):
        yield (
            f"Trained on the baseline's rows, {bot.gate.model} now gives "
            f"{counted(differing, 'answer')} unlike those in the baseline. The cause is an "
            "upgrade or another CPU, so this does not count against the data."
        )
    if baseline.threshold != bot.gate.threshold:
        yield f"The threshold changed from {baseline.threshold:g} to {bot.gate.threshold:g}."
    if not bot.can_be_rewound and not bot.has_old_rows:
        yield (
            f"{bot.gate.model} cannot be retrained on the baseline's rows, so the built-in "
            f"{STAND_IN} model judged the changed rows in its place."
        )
    if replayed.asked:
        moved = sum(not pair.is_right for pair in replayed.pairs)
        yield (
            f"Replayed {counted(replayed.asked, 'different message')} of {bot.gate.traffic}. "
            f"Counting repeats, the old bot was sure of {len(replayed.pairs):,}, and the new bot "
            f"answers {moved:,} of those differently."
        )


def warnings(review: Review) -> Iterator[str]:
    bot, baseline = review.bot, review.baseline
    yield from staleness(bot.edit)
    copies = [change for change in bot.edit.changes if change.kind is ChangeKind.COPIED]
    for copy in copies[:COPIES_NAMED]:
        yield (
            f'{copy.row.place}: "{copy.row.text}" is now under both {shown(copy.source)} and '
            f"{shown(copy.row.intent)}. Keep it under one."
        )
    if len(copies) > COPIES_NAMED:
        yield f"{len(copies):,} utterances gained a second label. `intentbench audit` lists them."
    has_old_tests = set(review.old.split.test) == set(bot.split.test)
    if not (bot.has_old_rows and has_old_tests) and baseline.written_by != version("intentbench"):
        yield (
            "Another release of intentbench wrote the baseline, and this release may read the "
            "same file differently. If you did not change the data, renew the baseline with "
            "`pytest -m benchmark --ib-update`."
        )
    if not baseline.written_by and len(set(bot.split.train)) < len(bot.split.train):
        yield (
            "The baseline is in an old format that does not count repeated rows, so a change in "
            "their number is not seen. Renew it with `pytest -m benchmark --ib-update`."
        )


def _unlike_stored(review: Review) -> int:
    guesses, threshold = review.old_guesses, review.baseline.threshold
    return sum(
        answer != answer_at(*guesses[row.text], threshold)
        for row, answer in review.baseline.answers.items()
        if row.text in guesses
    )
