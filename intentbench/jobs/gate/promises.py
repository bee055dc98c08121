"""A gate's promises, which hold whatever the baseline says: floors, `must_pass`, `must_refuse`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from intentbench.core.errors import InputError, counted, suggest
from intentbench.core.rows import Answer
from intentbench.core.threshold import answer_at
from intentbench.jobs.gate.alarms import Alarm
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.exam import Replies
from intentbench.metrics.coverage import Coverage
from intentbench.metrics.intents import intent_scores
from intentbench.metrics.scores import Scores, score


def check_promises(bot: Bot) -> None:
    """Raise `InputError` for promises that no model could keep, or that nothing would test."""
    if problems := list(_impossible(bot)):
        place = f"{bot.gate.file}: [gates.{bot.name}]"
        raise InputError("\n".join(f"{place} {problem}" for problem in problems))


def _impossible(bot: Bot) -> Iterator[str]:
    intents = bot.split.intents
    tested = {row.intent for row in bot.tested_rows}
    for field in ("intent_floors", "must_pass"):
        for intent in getattr(bot.gate, field):
            if intent not in intents:
                hint = suggest(intent, intents) or " Correct it or remove it."
                yield f'field "{field}": {bot.split.name} has no intent "{intent}".{hint}'
            elif field == "intent_floors" and intent not in tested:
                yield f'field "{field}": no row of "{intent}" is tested. Add examples of it.'
    for metric in bot.gate.floors:
        if score([Answer(row, row.intent, 1.0) for row in bot.tested_rows])[metric] is None:
            yield (
                f'field "floors": {metric} cannot be measured on the tested rows. Choose another '
                "metric, or add the kind of rows that it needs."
            )


def missed_floors(bot: Bot, answers: Sequence[Answer], metrics: Scores) -> Iterator[Alarm]:
    """An alarm for each missed floor. An intent's floors are judged after the threshold."""
    said = [
        replace(each, predicted=answer_at(each.predicted, each.confidence, bot.gate.threshold))
        for each in answers
    ]
    by_intent = {each.intent: each for each in intent_scores(said)}
    coverage = Coverage.of_answers(answers)
    figures: list[tuple[str | None, str, float | None, str, float]] = [
        (None, metric, metrics[metric], coverage.rows_text(metric), floor)
        for metric, floor in bot.gate.floors.items()
    ]
    for named, floors in bot.gate.intent_floors.items():
        own = by_intent[named]
        for measure, floor in floors.items():
            rows = counted(own.rows, "row")
            if measure == "precision":
                rows = f"the {counted(own.guesses, 'row')} predicted as it"
            figures.append((named, f"{measure} of {named}", getattr(own, measure), rows, floor))
    for intent, name, figure, rows, floor in figures:
        if (figure or 0.0) < floor:
            message = f"The {name} is {figure or 0:.2%}, under its floor of {floor:.2%}, on {rows}."
            yield Alarm("floor", message, intent)


def broken_promises(bot: Bot, replies: Replies) -> Iterator[Alarm]:
    for row in bot.promised_rows:
        guess = replies.whole[row.text]
        answer = bot.says(guess)
        if answer != row.intent:
            wanted = "refused" if row.intent is None else row.intent
            got = "refuses it" if answer is None else f"answers {answer}"
            message = (
                f'"{row.text}" must be {wanted}, but the bot {got} '
                f"(confidence {guess.confidence:.2f})."
            )
            yield Alarm("must-pass", message, row.intent)
