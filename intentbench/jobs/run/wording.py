"""The output of `run` and `score`, for a terminal or a notebook."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

from tabulate import tabulate

from intentbench.core.errors import counted
from intentbench.core.rows import Answer
from intentbench.jobs.run import every_metric
from intentbench.jobs.run.breakdown import (
    advice_table,
    advice_text,
    confusions_text,
    intents_text,
    seeds_text,
)
from intentbench.jobs.run.headline import Headline, comparison_key, comparison_table, facts_of
from intentbench.jobs.run.published import published_on
from intentbench.jobs.run.results import Results
from intentbench.jobs.run.robustness import flips_text, losses_heading, losses_notes, losses_table
from intentbench.metrics.coverage import Coverage
from intentbench.metrics.scores import Advice, intervals, score
from intentbench.metrics.summary import Lead, Summary, leads
from intentbench.registry.datasets import ROBUSTNESS
from intentbench.render.tables import Table, render
from intentbench.render.text import labelled, paragraph, percent, wrapped
from intentbench.render.wording import TRAINING_DATA_ALONE

# By a result's data and model.
Advised = Mapping[tuple[str, str], Advice]


def results_text(results: Results, advice: Advised, *, everything: bool, published: bool) -> str:
    """A run's output. `published` adds others' figures, which fit only a split's own test set."""
    blocks: list[str] = []
    for data, summaries in results.by_data.items():
        blocks += _opening(summaries)
        blocks += _advice({model: each for (of, model), each in advice.items() if of == data})
        blocks += _robustness(summaries, everything=everything)
        blocks += _in_full(every_metric.run_table(summaries)) if everything else ()
        blocks += _published(data) if published else ()
        # A comparison stays short, and a robustness test lists its own mistakes.
        if everything or (len(results) == 1 and not results[0].robustness):
            blocks += _breakdown(summaries, everything=everything)
        blocks += _not_evaluated(summaries[0])
    if len(results.by_data) > 1:
        blocks += [_mean_heading(results), render(*_means(results, everything=everything))]
    blocks += map(paragraph, caveats(results, advice))
    if not everything:
        has_threshold = advice or any(each.threshold for each in results)
        more = "" if has_threshold else ", or --max-wrong 0.05 for a threshold"
        blocks.append(f"Add --all for every metric and mistake{more}.")
    return "\n\n".join(blocks)


def scores_text(name: str, answers: Sequence[Answer], threshold: float, *, everything: bool) -> str:
    """The output of `score` for the answers in the file `name`."""
    metrics, coverage = score(answers, threshold), Coverage.of_answers(answers)
    headline = Headline(metrics, intervals(answers, metrics), coverage, threshold)
    blocks = [wrapped(f"{name}: {coverage.tested}"), labelled(headline.facts())]
    if everything:
        return "\n\n".join([*blocks, *_in_full(every_metric.metrics_table({"score": headline}))])
    return "\n\n".join([*blocks, "Add --all for every metric."])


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
    title.append(f"threshold {first.threshold:g}" if first.threshold else "no threshold")
    lines = [", ".join(title), *first.coverage.lines()]
    if kind := first.evaluation.perturbation:
        name = "all kinds at once" if kind == ROBUSTNESS else kind
        lines.append(f"Robustness test ({name}): the scores are on changed rows.")
    return lines


def _opening(summaries: Sequence[Summary]) -> Iterator[str]:
    yield "\n".join(map(wrapped, _heading(summaries)))
    if len(summaries) == 1:
        yield labelled(facts_of(summaries[0]))
    else:
        yield render(*comparison_table(summaries))
        if verdict := verdict_lines(summaries):
            yield "\n".join([paragraph(verdict[0]), *map(wrapped, verdict[1:])])
        yield labelled(comparison_key(summaries))
    if seeds := seeds_text(summaries):
        yield paragraph(seeds)
    if any(Headline.of(each).spread.get("accuracy") is not None for each in summaries):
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


def _in_full(table: Table) -> list[str]:
    return [every_metric.TITLE, render(*table), labelled(every_metric.metrics_key(table))]


def _mean_heading(results: Results) -> str:
    return f"The mean of the {counted(len(results.by_data), 'split')}, each counting alike"


def _means(results: Results, *, everything: bool) -> Table:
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
    for each in published_on(data):
        scores = ", ".join(f"{name} {percent(figure)}%" for name, figure in each.scores.items())
        source = wrapped(f"Published in {each.source} (threshold: {each.threshold}):")
        yield f"{source}\n{wrapped(scores, '  ')}"
