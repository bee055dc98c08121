"""A run's results, for a terminal or a notebook."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

from tabulate import tabulate

from intentbench.core.counts import counted
from intentbench.jobs.run.breakdown import advice_text, confusions_text, intents_text, seeds_text
from intentbench.jobs.run.published import published_on
from intentbench.jobs.run.results import Results
from intentbench.jobs.run.robustness import flips_text, losses_heading, losses_notes, losses_table
from intentbench.metrics.leads import Lead, leads
from intentbench.metrics.summary import Summary
from intentbench.metrics.thresholds import Advice
from intentbench.render.caveats import TRAINING_DATA_ALONE
from intentbench.render.figures import duration, percent
from intentbench.render.tables import render
from intentbench.render.wrapping import wrapped

Table = tuple[list[str], list[list[str]]]
# By a result's data and model.
Advised = Mapping[tuple[str, str], Advice]


def results_text(results: Results, advice: Advised, *, everything: bool, published: bool) -> str:
    """`published` adds others' figures, which hold only for a split's own test set."""
    blocks: list[str] = []
    for data, summaries in results.by_data.items():
        blocks += ["\n".join(map(wrapped, _heading(summaries))), render(*_scores(summaries))]
        blocks += map(wrapped, _remarks(summaries))
        if summaries[0].robustness:
            blocks += [losses_heading(summaries), render(*losses_table(summaries))]
            blocks.append("\n".join(map(wrapped, losses_notes(summaries))))
            blocks += (t for each in summaries for t in flips_text(each, everything=everything))
        blocks += _published(data) if published else ()
        # A comparison stays one table, unless everything is asked for.
        blocks += (
            _breakdown(summaries, everything=everything) if everything or len(results) == 1 else ()
        )
        blocks += _not_evaluated(summaries[0])
        for each in summaries:
            if advised := advice.get((data, each.model)):
                blocks.append(advice_text(each.model, advised))
    if len(results.by_data) > 1:
        blocks += [_mean_heading(results), render(*_means(results))]
    return "\n\n".join([*blocks, *map(wrapped, caveats(results, advice))])


def results_html(results: Results) -> str:
    def paragraphs(lines: Sequence[str]) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in lines)

    def table(headers: list[str], rows: list[list[str]]) -> str:
        return str(tabulate(rows, headers, tablefmt="html", disable_numparse=True))

    blocks = [
        paragraphs(_heading(each)) + table(*_scores(each)) + paragraphs(_remarks(each))
        for each in results.by_data.values()
    ]
    if len(blocks) > 1:
        blocks.append(paragraphs([_mean_heading(results)]) + table(*_means(results)))
    return "".join(blocks) + paragraphs(caveats(results, {}))


def caveats(results: Results, advice: Advised) -> list[str]:
    is_own = any(each.folds for each in results) or any(
        each.chosen_on == "out-of-fold" for each in advice.values()
    )
    return [TRAINING_DATA_ALONE] if is_own else []


def lead_text(lead: Lead, rows: str) -> str:
    p_value = "p < 0.001" if lead.p_value < 0.001 else f"p = {lead.p_value:.3f}"
    if not lead.accuracy:
        return f"{lead.model} and {lead.over} are equally accurate on {rows}."
    verdict = "is beyond noise" if lead.beyond_noise else "could be noise"
    return (
        f"{lead.model} is {100 * lead.accuracy:.1f} points more accurate than {lead.over} on "
        f"{rows}. That {verdict} (paired test, {p_value})."
    )


def _heading(summaries: Sequence[Summary]) -> list[str]:
    first = summaries[0]
    method = f"{first.folds}-fold cross-validation, " if first.folds else ""
    method += f"{first.seeds} seeds, " if first.seeds > 1 else ""
    return [f"{first.data}: {method}threshold {first.threshold:g}", *first.coverage.lines()]


def _scores(summaries: Sequence[Summary]) -> Table:
    """Models go across and metrics down, which fits a terminal."""
    first, intervals = summaries[0], [each.intervals for each in summaries]
    rows = []
    for metric in first.metrics:
        if any(each.metrics[metric] is not None for each in summaries):
            figures = [_figure(each, metric) for each in summaries]
            rows.append([metric, *figures, first.coverage.rows_text(metric)])
        if metric in intervals[0]:
            ranges = ("-".join(map(percent, each[metric])) for each in intervals)
            rows.append([f"{metric}, 95% CI", *ranges, ""])
    times = {
        "training time": "fit_seconds",
        "latency, median": "latency_median_seconds",
        "latency, 95th percentile": "latency_p95_seconds",
    }
    for title, field in times.items():
        rows.append([title, *(duration(getattr(each, field)) for each in summaries), ""])
    models = [each.model + (" (cached)" if each.cached else "") for each in summaries]
    return ["", *models, "on"], rows


def _figure(summary: Summary, metric: str) -> str:
    spread = None if summary.seeds_change_nothing else summary.spread[metric]
    return percent(summary.metrics[metric], spread)


def _remarks(summaries: Sequence[Summary]) -> list[str]:
    first = summaries[0]
    rows = first.coverage.rows_text("accuracy")
    rows += f", over {first.seeds} seeds" if first.seeds > 1 else ""
    remarks = [*(lead_text(each, rows) for each in leads(summaries)), seeds_text(summaries)]
    return list(filter(None, remarks))


def _mean_heading(results: Results) -> str:
    return f"The mean of the {counted(len(results.by_data), 'split')}, each counting alike"


def _means(results: Results) -> Table:
    means = results.means
    firsts = [summaries[0] for summaries in results.by_data.values()]
    rows = [
        [
            metric,
            *(percent(each[metric]) for each in means.values()),
            " + ".join(f"{each.coverage.rows(metric):,}" for each in firsts) + " rows",
        ]
        for metric in results[0].metrics
        if any(each[metric] is not None for each in means.values())
    ]
    return ["", *means, "on"], rows


def _breakdown(summaries: Sequence[Summary], *, everything: bool) -> Iterator[str]:
    for summary in summaries:
        if len(summaries) > 1 or summary.seeds > 1:
            yield f"{summary.model}, first seed:"
        if intents := summary.intents:
            yield intents_text(intents, everything=everything)
        if confusions := summary.confusions:
            yield confusions_text(confusions, everything=everything)


def _not_evaluated(summary: Summary) -> Iterator[str]:
    if rows := summary.evaluation.trials[0].not_evaluated:
        yield "Trained on but not evaluated\n\n" + "\n".join(
            wrapped(f'{row.intent}: "{row.text}" {row.place}') for row in rows
        )


def _published(data: str) -> Iterator[str]:
    for each in published_on(data):
        scores = ", ".join(f"{metric} {percent(figure)}" for metric, figure in each.scores.items())
        yield f"{wrapped(f'{each.source} (threshold: {each.threshold}):')}\n  {scores}"
