"""The details under a run's headline: weak intents, confusions and advice on a threshold."""

from collections.abc import Mapping, Sequence

from intentbench.core.errors import counted
from intentbench.metrics.intents import Confusion, IntentScore
from intentbench.metrics.scores import Advice, TradeOff
from intentbench.metrics.summary import Summary
from intentbench.render.tables import render
from intentbench.render.text import clipped, paragraph, percent, wrapped

INTENTS_SHOWN = 5
PAIRS_SHOWN = 3
UTTERANCES_SHOWN = 2
NAME_WIDTH = 30


def intents_text(scores: Sequence[IntentScore], *, everything: bool) -> str:
    """The intents with the most mistakes for their size, or all intents with all their scores."""
    if everything:
        return _every_intent(scores) if scores else ""
    weak = [each for each in scores if each.f1 < 1]
    rows = []
    for each in weak[:INTENTS_SHOWN]:
        right = round((each.recall or 0) * each.rows)
        name = clipped(each.intent, NAME_WIDTH)
        rows.append([name, f"{each.rows:,}", f"{right:,}", f"{each.guesses - right:,}"])
    table = render(["intent", "rows", "guessed right", "other rows taken for it"], rows)
    return f"{_title('Weakest intents', rows, scores)}\n\n{table}" if rows else ""


def _every_intent(scores: Sequence[IntentScore]) -> str:
    rows = [
        [
            clipped(each.intent, NAME_WIDTH),
            str(each.rows),
            percent(each.precision),
            percent(each.recall),
            "-".join(f"{100 * end:.0f}" for end in each.recall_interval or ()),
            percent(each.f1),
            str(each.guesses),
        ]
        for each in scores
    ]
    table = render(["intent", "rows", "precision", "recall", "interval", "F1", "guesses"], rows)
    title = (
        "Every intent, the weakest first. Recall is the percentage of its rows that are guessed "
        "right, with a 95% interval. Precision is the percentage of its guesses that are right."
    )
    return f"{paragraph(title)}\n\n{table}"


def confusions_text(pairs: Sequence[Confusion], *, everything: bool) -> str:
    """The pairs of intents that are mixed up most, each with the rows that it was surest of."""
    listed = pairs if everything else pairs[:PAIRS_SHOWN]
    lines = [_title("Most confused, as label -> guess", listed, pairs), ""]
    for pair in listed:
        lines.append(wrapped(str(pair)))
        answers = sorted(pair.answers, key=lambda answer: -answer.confidence)
        lines += [
            wrapped(f'"{answer.row.text}" {answer.row.place}', "    ")
            for answer in (answers if everything else answers[:UTTERANCES_SHOWN])
        ]
    return "\n".join(lines)


def seeds_text(summaries: Sequence[Summary]) -> str:
    """A note that every seed trained on the same rows, if so, and whose answers never varied."""
    if summaries[0].redrawn is not False:
        return ""
    text = "Every seed trains on the same rows here, so only a model's own randomness varies."
    if steady := [each.model for each in summaries if each.seeds_change_nothing]:
        text += f" The {summaries[0].seeds} seeds change no answer of {', '.join(steady)}."
    return text


def advice_text(model: str, advice: Advice) -> str:
    """The recommended threshold, and what it does."""
    goal = f"{model} to at most {100 * advice.max_wrong:g}% wrong answers"
    if advice.recommended is None:
        rows = counted(advice.rows, f"{rows_in_words(advice.chosen_on)} row")
        return paragraph(f"No threshold keeps {goal} on {rows}.")
    text = f"Threshold {advice.recommended.threshold:g} keeps {goal}. "
    text += effect_text(advice.chosen_on, advice.recommended)
    return paragraph(f"{text} {effect_text('test', advice.on_test)}" if advice.on_test else text)


def advice_table(by_model: Mapping[str, Advice]) -> str:
    """What `advice_text` says, for several models."""
    rows = []
    for model, advice in by_model.items():
        on = rows_in_words(advice.chosen_on)
        if advice.recommended is None:
            rows.append([model, "none", on, "-", "-"])
            continue
        rows.append([model, f"{advice.recommended.threshold:g}", on, *_shares(advice.recommended)])
        if advice.on_test:
            rows.append(["", "", "test", *_shares(advice.on_test)])
    title = (
        f"The lowest threshold at which at most {100 * advice.max_wrong:g}% of answers are wrong, "
        "and how many in-scope rows it leaves unanswered"
    )
    table = render(["model", "threshold", "rows", "wrong", "unanswered"], rows)
    return f"{paragraph(title)}\n\n{table}"


def _shares(point: TradeOff) -> list[str]:
    return [
        f"{point.wrong or 0:.1%} of {point.answers:,}",
        f"{point.unanswered:.1%} of {point.in_scope:,}",
    ]


def effect_text(rows: str, point: TradeOff) -> str:
    """What a threshold does to one kind of `rows`, such as `test`."""
    return (
        f"On {rows_in_words(rows)} rows, {point.wrong or 0:.1%} of "
        f"{counted(point.answers, 'answer')} "
        f"are wrong and {point.unanswered:.1%} of {counted(point.in_scope, 'in-scope row')} go "
        "unanswered."
    )


def rows_in_words(kind_of_rows: str) -> str:
    """What a reader is told of the rows that a threshold was chosen on."""
    return "cross-validated" if kind_of_rows == "out-of-fold" else kind_of_rows


def _title(title: str, listed: Sequence[object], whole: Sequence[object]) -> str:
    cut = len(listed) < len(whole)
    return f"{title} ({len(listed)} of {len(whole):,})" if cut else title
