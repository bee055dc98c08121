"""Prints docs/status.md, from the vendors' answers and the runs that ship with the package.

python scripts/status_page.py > docs/status.md
"""

import os
from collections import Counter, defaultdict
from statistics import fmean
from tempfile import TemporaryDirectory

import intentbench
from intentbench.engine.recorded_runs import Recordings
from intentbench.jobs.papers.cells import PrintedTable
from intentbench.jobs.papers.judging import added_row, is_within
from intentbench.metrics.scores import score
from intentbench.registry.papers import TRAINING_MINUTES
from intentbench.render.tables import TableFormat, render

OUR_MODELS = ("tfidf", "fast", "best")
# Models with runs on only one paper's splits.
ALSO = {
    "kumar2022/1": {"nli-fsl": "nli-fsl, short warm-up", "nli-fsl-as-coded": "nli-fsl, as coded"}
}
PLOTTED = ("protobert", "sman", "dnnc", "nli-fsl-paper-4-epochs", "tfidf", "fast")
MEANINGS = {
    "reproduced": "Trained here by the paper's recipe, and close to print",
    "rescored": "Scored again from a vendor's published predictions, and equal to print",
    "differs": "Trained here by the paper's recipe, and not close to print",
    "stand-in": "Trained with substitute weights or word vectors, and close to print",
    "stand-in differs": "Trained with such a substitute, and not close to print",
    "erratum": "The printed figure contradicts the paper's own data",
    "cited": "Nobody can rerun it, or it is a time on other hardware",
    "not-run": "It can be trained, but has not been",
}
HEAD = """\
# The status of every cell

A cell is one figure in a table of [the two papers](papers.md). This page sets each printed \
figure beside what intentbench measures. [The papers' page](papers.md#how-a-cell-is-judged) says \
how close is close enough, and [how to run more cells](papers.md#recording-runs).

{counts}

In the tables below, `83.77 → 78.3 differs` means that the paper printed 83.77 and we measured \
78.3. Scores are in percent. A line names a dataset, then its training data and test set where \
they are not the full ones. Known causes of a difference follow each table.

The last columns are not in the papers. `tfidf`, `fast` and `best` are \
[our own models](models.md) on the same splits. "nli-fsl, short warm-up" is the `nli-fsl` entry, \
and "nli-fsl, as coded" is `nli-fsl-as-coded`. Both \
[depart from the paper's recipe](papers.md#nli-fsl-and-its-warm-up). Every trained figure is from \
one seed.

`scripts/status_page.py` writes this page from the vendors' predictions and the recorded runs in \
[`benchmarks/results`](../benchmarks/results).
"""
GROWING = """\
## Kumar's growing label space

Macro-F1 on the first novel intents of CLINC150, from five examples of each. The paper plots these \
figures and prints none, so they are not among the cells.

{table}"""


def ours(table, model):
    row = added_row(table, model, lambda leaf: table.recordings(model, leaf).trials())
    return [
        "" if cell.measured is None or cell.metric == TRAINING_MINUTES else f"{cell.measured:.1f}"
        for cell in row
    ]


def shown(cell):
    measured = "" if cell.measured is None else f" → {cell.measured:.1f}"
    return f"{cell.printed:g}{measured} {status(cell)}"


def status(cell):
    if cell.status == "stand-in" and not is_within(cell.measured, cell.printed, cell.tolerance):
        return "stand-in differs"
    return cell.status


def column(cell):
    parts = [cell.dataset, *(part for part in (cell.train, cell.test) if part != "full")]
    return " ".join([*parts, *(["minutes"] if "minutes" in cell.metric else [])])


def section(table, cells):
    systems = list(dict.fromkeys(cell.system for cell in cells))
    theirs = [[shown(cell) for cell in cells if cell.system == system] for system in systems]
    added = ALSO.get(table.name, {}) | {model: model for model in OUR_MODELS}
    columns = [*theirs, *(ours(table, model) for model in added)]
    rows = list(zip(map(column, table.entry.columns), *columns, strict=True))
    body = render(["", *systems, *added.values()], rows, TableFormat.MARKDOWN)
    heading = f"## {table.name}: {table.entry.title}"
    return "\n\n".join(filter(None, [heading, body, notes(table, cells)]))


def notes(table, cells):
    """Each remark once, after the cells that it is about."""
    places = defaultdict(list)
    for cell in cells:
        if remark := table.remark(cell):
            places[cell.system, remark.reason].append(column(cell))
    return "\n".join(
        f"- **{system}, {'; '.join(columns)}.** {reason}"
        for (system, reason), columns in places.items()
    )


def growing_label_space(registry):
    def figure(model, novel):
        split = registry.split_name(f"clinc150/kumar-5-shot-novel-{novel}/fsid")
        trials = Recordings(registry, model, split).trials()
        scores = [100 * score(trial.answers, 0.0)["macro_f1"] for trial in trials]
        return f"{fmean(scores):.1f}" if scores else "not-run"

    rows = [[str(novel), *(figure(model, novel) for model in PLOTTED)] for novel in range(5, 51, 5)]
    return GROWING.format(table=render(["Novel intents", *PLOTTED], rows, TableFormat.MARKDOWN))


def page():
    registry = intentbench.load_registry()
    tables = {name: intentbench.table(name) for name in registry.tables}
    counts = Counter(status(cell) for cells in tables.values() for cell in cells)
    rows = [[name, str(count), MEANINGS[name]] for name, count in counts.most_common()]
    rows.append(["all", str(counts.total()), ""])
    head = HEAD.format(counts=render(["Status", "Cells", "Meaning"], rows, TableFormat.MARKDOWN))
    sections = [section(PrintedTable(registry, name), cells) for name, cells in tables.items()]
    return "\n".join([head, "\n\n".join([*sections, growing_label_space(registry)])])


if __name__ == "__main__":
    # This machine's own runs would take the place of those that ship.
    with TemporaryDirectory() as cache:
        os.environ["INTENTBENCH_CACHE"] = cache
        print(page())
