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
from intentbench.jobs.papers.claims import PrintedClaim
from intentbench.jobs.papers.measuring import added_row
from intentbench.metrics.scores import score
from intentbench.registry.papers import TRAINING_MINUTES
from intentbench.render.tables import TableFormat, render

OUR_MODELS = ("tfidf", "fast", "best")
# Models with runs on only one paper's splits.
ALSO = {
    "kumar2022/1": {"nli-fsl": "nli-fsl, short warm-up", "nli-fsl-as-coded": "nli-fsl, as coded"}
}
PLOTTED = ("protobert", "sman", "dnnc", "nli-fsl-paper-4-epochs", "tfidf", "fast")
HEAD = """\
# The status of every claim and cell

This page sets what [the two papers](papers.md) claim and print beside what intentbench measures. \
`scripts/status_page.py` writes it from the vendors' predictions and the recorded runs in \
[`benchmarks/results`](../benchmarks/results).

## The claims

[How a claim is judged](papers.md#how-a-claim-is-judged) explains the verdicts and their evidence.

| Claim | Verdict | Evidence |
|---|---|---|
{claims}

## The cells

A cell is one figure in a table. [How a cell is judged](papers.md#how-a-cell-is-judged) explains \
the statuses.

{counts}

Below, `83.77 → 78.3 differs` means that the paper printed 83.77 and we measured 78.3. Scores are \
in percent. A trained figure is from one seed, unless ± gives its standard deviation over several. \
A line names a dataset, then its training data and test set where they are not the full ones. The \
cause of each miss follows its table.

The last columns are not in the papers. `tfidf`, `fast` and `best` are \
[our own models](models.md) on the same splits. "nli-fsl, short warm-up" is the `nli-fsl` entry, \
and "nli-fsl, as coded" is `nli-fsl-as-coded`. Both \
[depart from the paper's recipe](papers.md#departures-from-the-papers).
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
    spread = "" if cell.spread is None else f" ± {cell.spread:.1f}"
    return f"{cell.printed:g}{measured}{spread} {cell.outcome}"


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
    return "\n\n".join(filter(None, [heading, body, notes(table)]))


def notes(table):
    """Each reason once, after the cells that it is about."""
    places = defaultdict(list)
    for remark in table.entry.remarks:
        parts = [", ".join(each) for each in (remark.train, remark.test) if each != ("full",)]
        cells = f"{', '.join(remark.system)} on {', '.join(remark.dataset)}"
        parts += [] if remark.corrected is None else [f"should be {remark.corrected:g}"]
        places[remark.reason].append(f"{cells} ({'; '.join(parts)})" if parts else cells)
    return "\n".join(f"- **{' and '.join(cells)}.** {reason}" for reason, cells in places.items())


def claim(registry, name):
    printed = PrintedClaim(registry, name)
    entry, evidence = printed.entry, printed.evidence(trained={})
    text = f"{evidence} {entry.note}".strip()
    return f"| `{name}`: {entry.says} | **{evidence.verdict}** | {text} |"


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
    counts = Counter(cell.outcome for cells in tables.values() for cell in cells)
    rows = [[name, str(count)] for name, count in [*counts.most_common(), ("all", counts.total())]]
    head = HEAD.format(
        claims="\n".join(claim(registry, name) for name in registry.claims),
        counts=render(["Status", "Cells"], rows, TableFormat.MARKDOWN),
    )
    sections = [section(PrintedTable(registry, name), cells) for name, cells in tables.items()]
    return "\n".join([head, "\n\n".join([*sections, growing_label_space(registry)])])


if __name__ == "__main__":
    # This machine's own runs would take the place of those that ship.
    with TemporaryDirectory() as cache:
        os.environ["INTENTBENCH_CACHE"] = cache
        print(page())
