"""Prints docs/status.md, from the vendors' answers and the runs that ship with the package.

python scripts/status_page.py > docs/status.md
"""

import os
from collections import Counter
from tempfile import TemporaryDirectory

import intentbench
from intentbench.tables.rendering import TableFormat, render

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

Below, a cell is its printed figure, any measurement after an arrow, and its status.
"""


def shown(cell):
    measured = "" if cell.measured is None else f" → {cell.measured:.1f}"
    return f"{cell.printed:g}{measured} {cell.status}"


def column(cell):
    parts = [cell.dataset, *(part for part in (cell.train, cell.test) if part != "full")]
    return " ".join([*parts, *(["minutes"] if "minutes" in cell.metric else [])])


def section(name, title, cells):
    systems = list(dict.fromkeys(cell.system for cell in cells))
    by_system = [[cell for cell in cells if cell.system == system] for system in systems]
    rows = [[column(line[0]), *map(shown, line)] for line in zip(*by_system, strict=True)]
    notes = {f"- {c.system}: {c.note}": None for c in cells if c.note and c.measured is not None}
    table = render(["", *systems], rows, TableFormat.MARKDOWN)
    return "\n\n".join(filter(None, [f"## {name}: {title}", table, "\n".join(notes)]))


def page():
    entries = intentbench.load_registry().tables
    tables = {name: intentbench.table(name) for name in entries}
    counts = Counter(cell.status for cells in tables.values() for cell in cells)
    rows = [
        [status, str(count)] for status, count in [*counts.most_common(), ("all", counts.total())]
    ]
    head = HEAD.format(counts=render(["Status", "Cells"], rows, TableFormat.MARKDOWN))
    sections = [section(name, entries[name].title, cells) for name, cells in tables.items()]
    return "\n".join([head, "\n\n".join(sections)])


if __name__ == "__main__":
    # This machine's own runs would take the place of those that ship.
    with TemporaryDirectory() as cache:
        os.environ["INTENTBENCH_CACHE"] = cache
        print(page())
