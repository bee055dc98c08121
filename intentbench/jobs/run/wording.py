"""The output of `run` and `score`, for a terminal or a notebook."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

from tabulate import tabulate

from intentbench.core.errors import InputError, counted
from intentbench.jobs.run.api import Results
from intentbench.jobs.run.breakdown import (
    advice_table,
    advice_text,
    confusions_text,
    flips_text,
    intents_text,
    losses_heading,
    losses_notes,
    losses_table,
    seeds_text,
)
from intentbench.metrics.scores import Advice
from intentbench.metrics.statistics import Interval
from intentbench.metrics.summary import Lead, Summary, leads
from intentbench.registry.datasets import ROBUSTNESS
from intentbench.registry.loading import load_registry
from intentbench.render.tables import TextTable, render
from intentbench.render.text import duration, labelled, paragraph, percent, wrapped
from intentbench.render.wording import TRAINING_DATA_ALONE, log_text

# By a result's data and model.
Advised = Mapping[tuple[str, str], Advice]

# A label, and the sentence that goes with it.
Fact = tuple[str, str]

_NO_OUT_OF_SCOPE = "not tested, since no row is out of scope"


_MEANINGS = {
    "macro_f1": "the mean of the intents' F1, so each intent counts alike",
    "in_scope_accuracy": "accuracy when guesses under the threshold are refused",
    "oos_recall": "the share of out-of-scope rows that are refused",
    "mcc": "Matthews correlation: 0 is chance, 100 is perfect",
    "max_mcc": "mcc at its best threshold from 0.1 to 0.9",
    "max_in_scope_accuracy": "in_scope_accuracy at its best threshold, likewise",
    "auroc": "how well confidence spots out of scope: 50 is chance",
    "calibration_error": "the gap between confidence and accuracy: 0 is best",
}
_TIMES = {
    "training time": "fit_seconds",
    "latency, median": "latency_median_seconds",
    "latency, 95th percentile": "latency_p95_seconds",
}


def results_text(results: Results, advice: Advised, *, everything: bool, published: bool) -> str:
    """A run's output. `published` adds others' figures, which fit only a split's own test set."""
    blocks: list[str] = []
    for data, summaries in results.by_data.items():
        blocks += _opening(summaries)
        blocks += map(paragraph, _log_lines(summaries))
        blocks += _advice({model: each for (of, model), each in advice.items() if of == data})
        blocks += _robustness(summaries, everything=everything)
        blocks += _in_full(summaries, _TIMES) if everything else ()
        blocks += _published(data) if published else ()
        # A comparison stays short, and a robustness test lists its own mistakes.
        if everything or (len(results) == 1 and not results[0].robustness):
            blocks += _breakdown(summaries, everything=everything)
        blocks += _not_evaluated(summaries[0])
    if len(results.by_data) > 1:
        blocks += [_mean_heading(results), render(*_means(results, everything=everything))]
    blocks += map(paragraph, caveats(results, advice))
    if not everything:
        is_settled = advice or any(each.threshold and not each.folds for each in results)
        more = "" if is_settled else ", or --max-wrong 0.05 for a threshold"
        blocks.append(f"Add --all for every metric and mistake{more}.")
    return "\n\n".join(blocks)


def _log_lines(summaries: Sequence[Summary]) -> Iterator[str]:
    for each in summaries:
        if (trial := each.evaluation.trials[0]).split and trial.split.unlabelled:
            yield log_text(each.model, trial.provenance.details)


def scores_text(scored: Summary, *, everything: bool) -> str:
    """The output of `score`."""
    blocks = [wrapped(f"{scored.data}: {scored.coverage.tested}"), labelled(_facts(scored))]
    blocks += _in_full([scored], {}) if everything else ["Add --all for every metric."]
    return "\n\n".join(blocks)


def results_html(results: Results) -> str:
    """What a notebook shows for a run."""

    def paragraphs(*lines: str) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in lines if line)

    def table(headers: list[str], rows: list[list[str]]) -> str:
        return str(tabulate(rows, headers, tablefmt="html", disable_numparse=True))

    blocks = []
    for each in results.by_data.values():
        blocks += [paragraphs(*_heading(each)), table(*comparison_table(each))]
        key = "; ".join(map(": ".join, comparison_key(each)))
        blocks.append(paragraphs(*verdict_lines(each), key, seeds_text(each)))
        if each[0].robustness:
            blocks += [paragraphs(losses_heading(each)), table(*losses_table(each))]
            blocks.append(paragraphs(*losses_notes(each)))
    if len(results.by_data) > 1:
        blocks += [paragraphs(_mean_heading(results)), table(*_means(results, everything=False))]
    return "".join(blocks) + paragraphs(*caveats(results, {}))


def caveats(results: Results, advice: Advised) -> list[str]:
    """The warning about live traffic, if a score or a threshold rests on training data alone."""
    is_own = any(each.folds for each in results) or any(
        each.chosen_on == "out-of-fold" for each in advice.values()
    )
    return [TRAINING_DATA_ALONE] if is_own else []


def _heading(summaries: Sequence[Summary]) -> list[str]:
    first = summaries[0]
    subject = first.model if len(summaries) == 1 else counted(len(summaries), "model")
    title = [f"{subject} on {first.data}"]
    title += [f"{first.folds}-fold cross-validation"] * bool(first.folds)
    title += [f"{first.seeds} seeds"] * (first.seeds > 1)
    if len({each.threshold for each in summaries}) == 1:
        title.append(f"threshold {first.threshold:g}" if first.threshold else "no threshold")
    lines = [", ".join(title), *first.coverage.lines()]
    if kind := first.evaluation.perturbation:
        name = "all kinds at once" if kind == ROBUSTNESS else kind
        lines.append(f"Robustness test ({name}): the scores are on changed rows.")
    return lines


def _opening(summaries: Sequence[Summary]) -> Iterator[str]:
    yield "\n".join(map(wrapped, _heading(summaries)))
    if len(summaries) == 1:
        yield labelled([*_facts(summaries[0]), ("Time", _times(summaries[0]))])
    else:
        yield render(*comparison_table(summaries))
        if verdict := verdict_lines(summaries):
            yield "\n".join([paragraph(verdict[0]), *map(wrapped, verdict[1:])])
        yield labelled(comparison_key(summaries))
    if seeds := seeds_text(summaries):
        yield paragraph(seeds)
    if any(_spread(each, "accuracy") is not None for each in summaries):
        yield "Scores are means over the seeds, and ± gives their standard deviation."


def verdict_lines(summaries: Sequence[Summary]) -> list[str]:
    """Which model is the most accurate, and whether its lead over each other is beyond noise."""
    found, rows = leads(summaries), summaries[0].coverage.rows_text("accuracy")
    if len(found) > 1:
        standing = "the most accurate" if all(each.accuracy for each in found) else "joint first"
        opening = f"{found[0].model} is {standing} on {rows}. By a paired test, it is:"
        return [opening, *(f"- {_gap(each)}" for each in found)]
    return [_one_lead(each, rows) for each in found]


def _one_lead(lead: Lead, rows: str) -> str:
    if not lead.accuracy:
        return f"{lead.model} and {lead.over} are equally accurate on {rows}."
    return (
        f"{lead.model} is {percent(lead.accuracy)} points more accurate than {lead.over} on "
        f"{rows}. That {_noise(lead)} (paired test, {_p_value(lead)})."
    )


def _gap(lead: Lead) -> str:
    if not lead.accuracy:
        return f"level with {lead.over}"
    points = percent(lead.accuracy)
    return f"{points} points ahead of {lead.over}, which {_noise(lead)} ({_p_value(lead)})"


def _noise(lead: Lead) -> str:
    return "is beyond noise" if lead.beyond_noise else "could be noise"


def _p_value(lead: Lead) -> str:
    return "p < 0.001" if lead.p_value < 0.001 else f"p = {lead.p_value:.3f}"


def _advice(by_model: Mapping[str, Advice]) -> Iterator[str]:
    if len(by_model) > 1:
        yield advice_table(by_model)
    else:
        yield from (advice_text(model, each) for model, each in by_model.items())


def _robustness(summaries: Sequence[Summary], *, everything: bool) -> Iterator[str]:
    if any(loss.rows for loss in summaries[0].robustness.values()):
        yield losses_heading(summaries)
        yield render(*losses_table(summaries))
        yield "\n".join(map(wrapped, losses_notes(summaries)))
        for each in summaries:
            yield from flips_text(each, everything=everything)


def _mean_heading(results: Results) -> str:
    return f"The mean of the {counted(len(results.by_data), 'split')}, each counting alike"


def _means(results: Results, *, everything: bool) -> TextTable:
    """A line for each model, and a last one with the rows that each split gave."""
    means = results.means
    firsts = [summaries[0] for summaries in results.by_data.values()]
    names = {"accuracy": "accuracy", "in_scope_accuracy": "at threshold"}
    if not any(each.threshold for each in results):
        del names["in_scope_accuracy"]
    names["oos_recall"] = "out of scope refused"
    if everything:
        names = {metric: metric for metric in results[0].metrics}
    metrics = [name for name in names if all(each[name] is not None for each in means.values())]
    rows = [[model, *(f"{percent(mean[m])}%" for m in metrics)] for model, mean in means.items()]
    counts = (" + ".join(f"{each.coverage.rows(m):,}" for each in firsts) for m in metrics)
    return ["model", *map(names.__getitem__, metrics)], [*rows, ["(rows)", *counts]]


def _breakdown(summaries: Sequence[Summary], *, everything: bool) -> Iterator[str]:
    for summary in summaries:
        if len(summaries) > 1 or summary.seeds > 1:
            yield wrapped(f"The mistakes of {summary.model}{', first seed' * (summary.seeds > 1)}:")
        if intents := intents_text(summary.intents, everything=everything):
            yield intents
        if confusions := summary.confusions:
            yield confusions_text(confusions, everything=everything)


def _not_evaluated(summary: Summary) -> Iterator[str]:
    if rows := summary.evaluation.trials[0].not_evaluated:
        yield "Trained on but not evaluated, as its intent's only example\n\n" + "\n".join(
            wrapped(f'{row.intent}: "{row.text}" {row.place}') for row in rows
        )


def _published(data: str) -> Iterator[str]:
    """The figures that others published on a split. A path has none."""
    registry = load_registry()
    try:
        name = registry.split_name(data)
    except InputError:
        return
    for each in (e for e in registry.published.values() if registry.split_name(e.split) == name):
        scores = ", ".join(f"{name} {percent(figure)}%" for name, figure in each.scores.items())
        source = wrapped(f"Published in {each.source} (threshold: {each.threshold}):")
        yield f"{source}\n{wrapped(scores, '  ')}"


def _spread(run: Summary, metric: str) -> float | None:
    return None if run.seeds_change_nothing else run.spread[metric]


def _figure(run: Summary, metric: str) -> str:
    """Such as `90.7`, or `90.7 ± 1.2` over several seeds."""
    return percent(run.metrics[metric], _spread(run, metric))


def _interval(interval: Interval | None) -> str:
    return "-".join(map(percent, interval)) if interval else "-"


def _facts(run: Summary) -> Iterator[Fact]:
    """Accuracy, and what becomes of out-of-scope rows."""
    intervals = run.intervals

    def stated(metric: str, noun: str, outcome: str = "") -> str:
        rows, interval = counted(run.coverage.rows(metric), noun), _interval(intervals.get(metric))
        return f"{_figure(run, metric)}% of {rows}{outcome} (95% interval {interval})"

    if run.metrics["accuracy"] is None:
        yield "Accuracy", "not tested, since no row is in scope"
    else:
        yield "Accuracy", stated("accuracy", "in-scope row")
        if run.threshold:
            right = _figure(run, "in_scope_accuracy")
            yield "At threshold", f"{right}% of those rows still get the right answer"
    is_tested = run.metrics["oos_recall"] is not None
    yield "Out of scope", stated("oos_recall", "row", " refused") if is_tested else _NO_OUT_OF_SCOPE


def _times(run: Summary) -> str:
    time = f"{duration(run.fit_seconds)} to train" + " each fold" * bool(run.folds)
    if run.latency_median_seconds is not None:
        time += f", {duration(run.latency_median_seconds)} to answer a message"
    return time + " (cached)" * run.cached


def comparison_table(summaries: Sequence[Summary]) -> TextTable:
    """The headline of a run with several models, which get a line each."""

    def shares(metric: str) -> list[str]:
        return [f"{percent(each.metrics[metric])}%" for each in summaries]

    first, columns = summaries[0], {"model": [each.model for each in summaries]}
    if first.metrics["accuracy"] is not None:
        columns["accuracy"] = [f"{_figure(each, 'accuracy')}%" for each in summaries]
        columns["95% interval"] = [_interval(each.intervals["accuracy"]) for each in summaries]
        if len({each.threshold for each in summaries}) > 1:
            columns["at threshold"] = [
                f"{share} at {each.threshold:g}"
                for share, each in zip(shares("in_scope_accuracy"), summaries, strict=True)
            ]
        elif first.threshold:
            columns[f"at {first.threshold:g}"] = shares("in_scope_accuracy")
    if first.metrics["oos_recall"] is not None:
        columns["out of scope refused"] = shares("oos_recall")
    columns["train"] = [duration(each.fit_seconds) for each in summaries]
    columns["answer"] = [duration(each.latency_median_seconds) for each in summaries]
    return list(columns), list(map(list, zip(*columns.values(), strict=True)))


def comparison_key(summaries: Sequence[Summary]) -> Iterator[Fact]:
    """What the columns of `comparison_table` mean, and how many rows each is a share of."""
    first = summaries[0]
    rows = first.coverage.rows_text
    if first.metrics["accuracy"] is not None:
        yield "accuracy", f"the share of {rows('accuracy')} whose intent is guessed right"
        if len({each.threshold for each in summaries}) > 1:
            yield "at threshold", "the same, if guesses under the model's own threshold are refused"
        elif first.threshold:
            threshold = f"{first.threshold:g}"
            yield f"at {threshold}", f"the same, if guesses under threshold {threshold} are refused"
    if first.metrics["oos_recall"] is None:
        yield "out of scope", _NO_OUT_OF_SCOPE
    else:
        yield "refused", f"the share of {rows('oos_recall')} that get no intent"
    time = f"the time to train{' one fold' * bool(first.folds)}, and to answer one message"
    if cached := [each.model for each in summaries if each.cached]:
        time += " (cached)" if len(cached) == len(summaries) else f" (cached: {', '.join(cached)})"
    yield "train, answer", time


def _in_full(runs: Sequence[Summary], times: Mapping[str, str]) -> list[str]:
    """A line for each metric that the rows can give and each of `times`, and what they mean."""
    rows, intervals = [], [each.intervals for each in runs]
    for metric in runs[0].metrics:
        if any(each.metrics[metric] is not None for each in runs):
            figures = [_figure(each, metric) for each in runs]
            rows.append([metric, *figures, f"{runs[0].coverage.rows(metric):,}"])
        if metric in intervals[0]:
            rows.append(["  95% interval", *(_interval(e.get(metric)) for e in intervals), ""])
    for title, name in times.items():
        rows.append([title, *(duration(getattr(each, name)) for each in runs), ""])
    table = render(["", *(each.model for each in runs), "rows"], rows)
    key = labelled((name, _MEANINGS[name]) for name, *_ in rows if name in _MEANINGS)
    return ["Every metric, in percent", table, key]
