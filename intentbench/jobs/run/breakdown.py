"""The details under a run's headline: weak intents, confusions, thresholds and robustness."""

from collections.abc import Iterator, Mapping, Sequence

from intentbench.core.errors import counted
from intentbench.metrics.intents import Confusion, IntentScore
from intentbench.metrics.scores import Advice, TradeOff
from intentbench.metrics.statistics import SIGNIFICANCE
from intentbench.metrics.summary import Loss, Summary
from intentbench.registry.datasets import ROBUSTNESS
from intentbench.render.tables import TextTable, render
from intentbench.render.text import clipped, paragraph, percent, wrapped
from intentbench.render.wording import flip_lines, kind_name, points_lost

INTENTS_SHOWN = 5
PAIRS_SHOWN = 3
UTTERANCES_SHOWN = 2
NAME_WIDTH = 30

FLIPS_SHOWN = 3


def intents_text(scores: Sequence[IntentScore], *, everything: bool) -> str:
    """The intents that lost the most rows, or all intents with all their scores."""
    listed = scores if everything else [each for each in scores if each.lost][:INTENTS_SHOWN]
    columns = {
        "intent": [clipped(each.intent, NAME_WIDTH) for each in listed],
        "rows": [f"{each.rows:,}" for each in listed],
        "lost": [f"{each.lost:,}" for each in listed],
    }
    if everything:
        title = paragraph(f"Every intent, the most rows lost first. {intents_key(scores)}")
        columns |= {
            "precision": [percent(each.precision) for each in listed],
            "recall": [percent(each.recall) for each in listed],
            "interval": [
                "-".join(f"{100 * end:.0f}" for end in each.recall_interval or ())
                for each in listed
            ],
            "F1": [percent(each.f1) for each in listed],
            "guesses": [f"{each.guesses:,}" for each in listed],
        }
    else:
        title = _title("Weakest intents, by rows lost to a wrong guess", listed, scores)
        columns["other intents' rows taken"] = [f"{each.taken:,}" for each in listed]
    if any(each.out_of_scope for each in scores):
        columns["out of scope taken"] = [f"{each.out_of_scope:,}" for each in listed]
    table = render(list(columns), list(zip(*columns.values(), strict=True)))
    return f"{title}\n\n{table}" if listed else ""


def intents_key(scores: Sequence[IntentScore]) -> str:
    """What the figures in a table of intents mean, and which rows they are on."""
    key = (
        "Scores are in percent, with no threshold. Recall is the share of an intent's rows that "
        "are guessed right, with a 95% interval, and the others are lost. Precision is the share "
        "of its guesses on in-scope rows that are right. F1 combines the two."
    )
    if any(each.out_of_scope for each in scores):
        key += " Precision does not count the out-of-scope rows that an intent has taken."
    return key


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
        return paragraph(f"No threshold keeps {goal} on {rows}.{unknown_text(advice)}")
    text = f"Threshold {advice.recommended.threshold:g} keeps {goal}. "
    text += effect_text(advice.chosen_on, advice.recommended) + unknown_text(advice)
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
        "and how many in-scope rows it leaves unanswered." + unknown_text(advice)
    )
    table = render(["model", "threshold", "rows", "wrong", "unanswered"], rows)
    return f"{paragraph(title)}\n\n{table}"


def unknown_text(advice: Advice) -> str:
    """A sentence, after a space, on the rows that stood for messages of unknown intents."""
    return (
        " To allow for messages that fit no intent, each row was also asked with its intent left "
        "out of training, where any answer is wrong."
    ) * bool(advice.unknown)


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


def losses_heading(summaries: Sequence[Summary]) -> str:
    rows = summaries[0].coverage.rows_text("accuracy")
    return f"Points of accuracy lost, against the same {rows} unchanged"


def losses_table(summaries: Sequence[Summary]) -> TextTable:
    """A line for each kind, and a column for each model."""
    kinds = summaries[0].robustness
    unchanged = (next(iter(each.robustness.values())).accuracy_before for each in summaries)
    rows = [
        [kind_name(kind), f"{loss.changed:,}", *(_cell(s.robustness[kind]) for s in summaries)]
        for kind, loss in kinds.items()
    ]
    rows.append(["Accuracy, unchanged", "", *(f"{percent(each)}%" for each in unchanged)])
    return ["", "rows changed", *(each.model for each in summaries)], rows


def losses_notes(summaries: Sequence[Summary]) -> list[str]:
    notes = [
        f"Not tested: {kind_name(kind)}, which changed no in-scope row."
        for kind, loss in summaries[0].robustness.items()
        if not loss.changed
    ]
    if any(_is_beyond_noise(loss) for each in summaries for loss in each.robustness.values()):
        return [f"* Beyond noise (paired test, p < {SIGNIFICANCE}).", *notes]
    tested = any(loss.changed for loss in summaries[0].robustness.values())
    return [*["No loss here is beyond noise (paired test)."] * tested, *notes]


def flips_text(summary: Summary, *, everything: bool) -> Iterator[str]:
    """Rows that the model got right as they were written, and wrong once they were perturbed."""
    broke = [loss for loss in summary.robustness.values() if loss.broken]
    if not everything:
        # One kind alone shows the cause better than all at once.
        broke = sorted(broke, key=lambda loss: (loss.kind == ROBUSTNESS, -len(loss.broken)))[:1]
    for loss in broke:
        listed = loss.broken if everything else loss.broken[:FLIPS_SHOWN]
        seed = " (first seed)" if summary.seeds > 1 else ""
        title = f"{kind_name(loss.kind).capitalize()}: {summary.model} goes from right to wrong on "
        title += f"{counted(len(loss.broken), 'row')}{seed}"
        lines = [wrapped(title + (", such as:" if len(listed) < len(loss.broken) else ":"))]
        for flip in listed:
            before, after = flip_lines(flip)
            lines += [wrapped(f"- {before}"), wrapped(after, "  ")]
        yield "\n".join(lines)


def _cell(loss: Loss) -> str:
    return ("*" if _is_beyond_noise(loss) else "") + points_lost(loss)


def _is_beyond_noise(loss: Loss) -> bool:
    return loss.p_value is not None and loss.p_value < SIGNIFICANCE
