"""Where a run goes wrong, cut down to what fits a terminal."""

from collections.abc import Sequence

from intentbench.core.counts import counted
from intentbench.metrics.confusion import Confusion
from intentbench.metrics.intents import IntentScore
from intentbench.metrics.summary import Summary
from intentbench.metrics.thresholds import Advice, TradeOff
from intentbench.render.figures import percent
from intentbench.render.tables import render
from intentbench.render.wrapping import clipped, wrapped

INTENTS_SHOWN = 10
PAIRS_SHOWN = 8
UTTERANCES_SHOWN = 2
NAME_WIDTH = 30


def intents_text(scores: Sequence[IntentScore], *, everything: bool) -> str:
    listed = scores if everything else scores[:INTENTS_SHOWN]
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
        for each in listed
    ]
    table = render(["intent", "rows", "precision", "recall", "95% CI", "F1", "guesses"], rows)
    return f"{_title('Weakest intents', listed, scores)}\n\n{table}"


def confusions_text(pairs: Sequence[Confusion], *, everything: bool) -> str:
    listed = pairs if everything else pairs[:PAIRS_SHOWN]
    lines = [_title("Most confused", listed, pairs), ""]
    for pair in listed:
        lines.append(wrapped(str(pair)))
        answers = sorted(pair.answers, key=lambda answer: -answer.confidence)
        lines += [
            wrapped(f'"{answer.row.text}" {answer.row.place}', "    ")
            for answer in (answers if everything else answers[:UTTERANCES_SHOWN])
        ]
    return "\n".join(lines)


def seeds_text(summaries: Sequence[Summary]) -> str:
    """What the seeds of one run left unchanged, if they drew no other rows."""
    if summaries[0].redrawn is not False:
        return ""
    text = "The seed does not redraw this split, so only a model's own randomness can vary."
    if steady := [each.model for each in summaries if each.seeds_change_nothing]:
        text += f" The {summaries[0].seeds} seeds change no answer of {', '.join(steady)}."
    return text


def advice_text(model: str, advice: Advice) -> str:
    budget = f"{model} to at most {100 * advice.max_wrong:g}% wrong answers"
    if advice.recommended is None:
        rows = counted(advice.rows, f"{advice.chosen_on} row")
        return wrapped(f"No threshold keeps {budget} on {rows}.")
    text = f"Threshold {advice.recommended.threshold:g} keeps {budget}. "
    text += effect_text(advice.chosen_on, advice.recommended)
    return wrapped(f"{text} {effect_text('test', advice.on_test)}" if advice.on_test else text)


def effect_text(rows: str, point: TradeOff) -> str:
    return (
        f"On {rows} rows, {point.wrong or 0:.1%} of {counted(point.answers, 'answer')} are wrong "
        f"and {point.unanswered:.1%} of {counted(point.in_scope, 'in-scope row')} go unanswered."
    )


def _title(title: str, listed: Sequence[object], whole: Sequence[object]) -> str:
    cut = len(listed) < len(whole)
    return f"{title} ({len(listed)} of {len(whole):,}; --all lists them all)" if cut else title
