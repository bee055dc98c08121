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
from intentbench.jobs.papers.judging import added_row
from intentbench.metrics.scores import score
from intentbench.registry.papers import TRAINING_MINUTES
from intentbench.render.tables import TableFormat, render

OUR_MODELS = ("tfidf", "fast", "best")
PLOTTED = ("protobert", "sman", "dnnc", "nli-fsl-paper-4-epochs", "tfidf", "fast")
HEAD = """\
# The status of every cell

`scripts/status_page.py` writes this page from the vendors' recorded answers and the runs in \
[`benchmarks/results`](../benchmarks/results). [The papers' page](papers.md#how-a-cell-is-judged) \
says what each status means.

{counts}

On a machine with a GPU and the `torch` extra, this one command trains the rest. It can be stopped \
and started again.

```sh
pytest -m benchmark --ib-tier full -k trained_cell --ib-record benchmarks/results
```

Below, a cell is its printed figure, any measurement after an arrow, and its status. The last \
three columns are not in the papers: they are [our own models](models.md) on the same splits, with \
one seed. The papers' page lists [the stand-ins](papers.md#stand-ins), and says how \
[the splits](papers.md#splits) depart from the papers'.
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
    return f"{cell.printed:g}{measured} {cell.status}"


def column(cell):
    parts = [cell.dataset, *(part for part in (cell.train, cell.test) if part != "full")]
    return " ".join([*parts, *(["minutes"] if "minutes" in cell.metric else [])])


def section(table, cells):
    systems = list(dict.fromkeys(cell.system for cell in cells))
    theirs = [[shown(cell) for cell in cells if cell.system == system] for system in systems]
    columns = [*theirs, *(ours(table, model) for model in OUR_MODELS)]
    rows = list(zip(map(column, table.entry.columns), *columns, strict=True))
    body = render(["", *systems, *OUR_MODELS], rows, TableFormat.MARKDOWN)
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
    counts = Counter(cell.status for cells in tables.values() for cell in cells)
    rows = [
        [status, str(count)] for status, count in [*counts.most_common(), ("all", counts.total())]
    ]
    head = HEAD.format(counts=render(["Status", "Cells"], rows, TableFormat.MARKDOWN))
    sections = [section(PrintedTable(registry, name), cells) for name, cells in tables.items()]
    return "\n".join([head, "\n\n".join([*sections, growing_label_space(registry)])])


if __name__ == "__main__":
    # This machine's own runs would take the place of those that ship.
    with TemporaryDirectory() as cache:
        os.environ["INTENTBENCH_CACHE"] = cache
        print(page())
