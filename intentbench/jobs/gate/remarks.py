"""What a verdict says beside its alarms: what changed, and what could not be checked."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version

from intentbench.core.counts import counted
from intentbench.core.threshold import answer_at
from intentbench.jobs.gate.blind_spots import staleness
from intentbench.jobs.gate.replay import Replay
from intentbench.jobs.gate.review import STAND_IN, Review


def notes(review: Review, replayed: Replay) -> Iterator[str]:
    bot, baseline, edit = review.bot, review.baseline, review.bot.edit
    counts = Counter(change.kind for change in edit.changes)
    changed = ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items()))
    if not changed:
        changed = "no change" if bot.has_old_rows or edit.renamed else "only respelt or repeated"
    yield f"Training utterances since the baseline: {changed}."
    if left := {line.text for line in baseline.test} - {row.text for row in bot.split.test}:
        yield f"Utterances that left the test set: {len(left):,}. Any not trained on still count."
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
            f"On the baseline's rows, {bot.gate.model} now gives {counted(differing, 'answer')} "
            "unlike the baseline's, from an upgrade or another CPU. That is not held against "
            "the data."
        )
    if baseline.threshold != bot.gate.threshold:
        yield f"The threshold changed from {baseline.threshold:g} to {bot.gate.threshold:g}."
    if not bot.can_be_rewound and not bot.has_old_rows:
        yield f"The old bot cannot be asked again, so {STAND_IN} judged the changed rows for it."
    if replayed.asked:
        moved = sum(not pair.is_right for pair in replayed.pairs)
        yield (
            f"Replayed {counted(replayed.asked, 'different message')} of {bot.gate.traffic}. "
            f"With repeats, the old bot was sure of {len(replayed.pairs):,}, and {moved:,} moved."
        )


def warnings(review: Review) -> Iterator[str]:
    bot, baseline = review.bot, review.baseline
    yield from staleness(bot.edit)
    has_old_tests = set(review.old.split.test) == set(bot.split.test)
    if not (bot.has_old_rows and has_old_tests) and baseline.written_by != version("intentbench"):
        yield (
            "Another release of intentbench wrote the baseline, and a corrected reader may find "
            "other rows in the same file. If you did not change the data, renew the baseline "
            "with `pytest -m benchmark --ib-update`."
        )
    if not baseline.written_by and len(set(bot.split.train)) < len(bot.split.train):
        yield (
            "The baseline does not count repeated rows, so a change in their number is not seen. "
            "Renew it with `pytest -m benchmark --ib-update`."
        )


def _unlike_stored(review: Review) -> int:
    guesses, threshold = review.old_guesses, review.baseline.threshold
    return sum(
        answer != answer_at(*guesses[row.text], threshold)
        for row, answer in review.baseline.answers.items()
        if row.text in guesses
    )
