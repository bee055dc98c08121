"""`table --model`, and the grid."""

from dataclasses import replace
from statistics import stdev

import pytest

import intentbench
from intentbench.jobs.papers.measuring import AddedCell, JudgedCell
from intentbench.jobs.papers.wording import GridFormat, cells_text, grid
from intentbench.render.tables import TableFormat
from tests.jobs.papers.paper import column, remark
from tests.parrot import TRAINING, dataset, scoring


@pytest.fixture
def paper(publish):
    entries = dataset("a", scoring(6, 10, rows=10)) + dataset(
        "b", scoring(9, 7, rows=10), TRAINING[1:]
    )
    printed = {column("a"): 70, column("b"): 85, column("average"): 77.5}
    printed |= {column("a", "training_minutes"): 9, column("a", "auroc"): 50}
    fields = {"paper": "seeds = 2", "table": "averaged_datasets = ['a', 'b']"}
    return publish(entries + "[models.ours]\nbase = 'parrot'\n", printed, **fields)


def test_a_model_adds_a_row_over_the_papers_seeds(paper, capsys):
    cells = intentbench.table("toy/1", model="parrot")

    added = cells[5:]
    assert cells[:5] == paper.cells
    assert [cell.place[1:] for cell in added] == [cell.place[1:] for cell in cells[:5]]
    assert {(cell.table, cell.system, cell.printed) for cell in added} == {
        ("toy/1", "parrot", None)
    }
    assert [cell.measured for cell in added] == pytest.approx([80, 80, 80, 1.5, None])
    spreads = [stdev(each) for each in ([60, 100], [90, 70], [75, 85], [1, 2])]
    assert [cell.spread for cell in added] == pytest.approx([*spreads, None])
    assert [(cell.status, cell.seeds) for cell in added] == [*[("measured", 2)] * 4, ("not-run", 0)]
    assert "4 to train, 0 cached." in capsys.readouterr().err


def test_an_average_has_a_spread_only_over_the_seeds_that_all_its_parts_have(paper, publish):
    paper.train(seeds=1)
    publish(dataset("a", scoring(6, 10, rows=10)), {column("a"): 1}).train(seeds=2)

    first, _, average, *_ = paper.cells

    assert (first.seeds, average.seeds, average.spread) == (2, 1, None)


def test_a_function_is_a_model_too(paper):
    def always_zoo(text):
        return "zoo"

    cell = intentbench.table("toy/1", model=always_zoo, seeds=1)[5]

    assert (cell.system, cell.measured, cell.spread) == ("always_zoo", 50, None)


def test_a_model_of_a_systems_name_leaves_its_cells_alone(paper, cli):
    before = paper.train(seeds=1).cells
    flags = "--model", "ours", "--model", "parrot", "--set", "turn=1", "--seeds", 1, "--json"

    cells = cli("table", "toy/1", *flags).json["cells"]

    assert [(each["system"], each["printed"], each["measured"]) for each in cells[::5]] == [
        ("ours", 70, 60),
        ("ours", None, 100),
        ("parrot", None, 100),
    ]
    intentbench.table("toy/1", model="parrot")
    assert paper.cells == before


def test_nothing_trains_in_a_dry_run_or_without_a_model(paper, cli, monkeypatch):
    monkeypatch.delattr("intentbench.models.handle.ModelHandle.fit")

    planned = cli("table", "toy/1", "--model", "parrot", "--dry-run", "--json").json["trainings"]
    plain = cli("table", "toy/1", "--seeds", 3, "--json")

    assert [(each["data"][0], each["seed"]) for each in planned] == [
        (name, seed) for name in "ab" for seed in (0, 1)
    ]
    assert "--seeds has no effect" in plain.err
    assert not {"seeds", "spread"} & set(plain.json["cells"][0])


def test_the_grid_has_the_best_in_bold_and_says_what_was_not_measured(paper, cli):
    lines = cli("table", "toy/1", "--model", "ours", "--grid", "markdown").out.splitlines()

    assert [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:4]] == [
        ["ours", "70.0†", "**85.0†**", "77.5†", "9.00†", "**50.0†**"],
        [
            "ours (added)",
            "**80.0 ± 28.3**",
            "80.0 ± 14.1",
            "**80.0 ± 7.1**",
            "**1.50 ± 0.71**",
            "-",
        ],
    ]
    assert "over 2 seeds" in lines[-1]
    assert "† Not measured here" in lines[-1]


def test_names_stay_text_in_a_grid():
    name = "[a]_b & \\c{1}%|*x*<i>\n$"
    cell = JudgedCell(name, name, name, "full", "full", "accuracy", 1.25, 3, "stand-in")
    cells = [replace(cell, stand_in=True), replace(cell, system="b", measured=None, corrected=2)]
    cells.append(AddedCell(**vars(cell) | {"system": "c", "printed": None, "status": "measured"}))

    latex, markdown = grid(cells, GridFormat.LATEX), grid(cells, GridFormat.MARKDOWN)

    escaped = r"{[}a{]}\_b \& \textbackslash{}c\{1\}\%\textbar{}{*}x{*}"
    assert latex.count(escaped + r"\ensuremath{<}i\ensuremath{>} \$") == 3
    assert r" & \textbf{3.00\ddag{}} \\" + "\nb & 2.00\\dag{} \\\\\nc & \\textbf{3.00} " in latex
    assert markdown.count(r"\[a\]\_b \& \\c{1}%\|\*x\*\<i\> \$") == 3


def test_a_stand_in_keeps_its_mark_and_its_miss(publish):
    entries = "".join(dataset(name, scoring(60)) for name in "abc")
    printed = {column("a"): 60, column("b"): 90, column("c"): 90}
    fields = {"model": "stand_in = 'A parrot does.'", "table": remark("c", "corrected = 80")}
    cells = publish(entries, printed, **fields).train().cells

    assert grid(cells, GridFormat.MARKDOWN).count("60.0‡") == 3
    for style in TableFormat:
        assert cells_text(cells, style).count("stand-in differs") == 1


def test_a_note_names_no_cell_that_it_is_not_about():
    cell = JudgedCell("t", "m", "a", "1-shot", "fsid", "accuracy", 9, 3, "differs", note="Low.")
    cells = [cell, replace(cell, test="gfsid", note="High."), replace(cell, train="5-shot")]

    text = cells_text([*cells, replace(cell, dataset="b")], TableFormat.PLAIN)

    assert "m on a/1-shot/fsid, m on a/5-shot, m on b: Low.\nm on a/1-shot/gfsid: High." in text
