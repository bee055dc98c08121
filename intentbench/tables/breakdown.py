"""Where a run goes wrong, cut down to what fits a terminal."""

from collections.abc import Sequence

from intentbench.metrics.confusion import Confusion
from intentbench.metrics.intents import IntentScore
from intentbench.metrics.thresholds import Advice, TradeOff
from intentbench.tables.rendering import render
from intentbench.tables.wrapping import clipped, wrapped

INTENTS_SHOWN = 10
PAIRS_SHOWN = 8
UTTERANCES_SHOWN = 2
NAME_WIDTH = 32


def intents_text(scores: Sequence[IntentScore], *, everything: bool) -> str:
    listed = scores if everything else scores[:INTENTS_SHOWN]
    rows = [
        [
            clipped(each.intent, NAME_WIDTH),
            str(each.rows),
            _percent(each.precision),
            _percent(each.recall),
            "-".join(f"{100 * end:.0f}" for end in each.recall_interval or ()),
            _percent(each.f1),
        ]
        for each in listed
    ]
    table = render(["intent", "rows", "precision", "recall", "95% CI", "F1"], rows)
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


def advice_text(model: str, advice: Advice) -> str:
    budget = f"{model} to at most {100 * advice.max_wrong:g}% wrong answers"
    if advice.recommended is None:
        return wrapped(f"No threshold keeps {budget} on {advice.chosen_on} rows.")
    text = f"Threshold {advice.recommended.threshold:g} keeps {budget}. "
    text += _effect(advice.chosen_on, advice.recommended)
    return wrapped(f"{text} {_effect('test', advice.on_test)}" if advice.on_test else text)


def _effect(rows: str, point: TradeOff) -> str:
    return (
        f"On {rows} rows, {point.wrong or 0:.1%} of answers are wrong and "
        f"{point.unanswered:.1%} of in-scope questions go unanswered."
    )


def _title(title: str, listed: Sequence[object], whole: Sequence[object]) -> str:
    cut = len(listed) < len(whole)
    return f"{title} ({len(listed)} of {len(whole):,}; --all lists them all)" if cut else title


def _percent(fraction: float | None) -> str | None:
    return None if fraction is None else f"{100 * fraction:.1f}"
