import csv
from collections import Counter

import pytest

import intentbench
from intentbench.jobs.papers.cells import PrintedTable
from intentbench.jobs.papers.measuring import train_cell
from intentbench.jobs.papers.verdicts import cell_verdict
from intentbench.registry.loading import bundled_registry

TOY_PAPER = """
[models.voter]
class = "tests.toy_models:CandidateVoter"
{model}
[papers.toy]
citation = "A toy"
systems = [{{ name = "ours", model = "voter" }}]
train_names.5-shot = "kumar-5-shot"
[tables."toy/1"]
source = "A toy, Table 1"
title = "Toys"
columns = [
    {{ dataset = "example", train = "5-shot", test = "fsid", metric = "macro_f1" }},
    {{ dataset = "example", train = "5-shot", test = "gfsid", metric = "macro_f1" }},
    {{ dataset = "example", train = "5-shot", test = "harmonic", metric = "macro_f1" }},
]
printed = {{ ours = [{fsid}, 99.0, 50.0], theirs = [1.0, 2.0, 3.0] }}
"""


def test_all_648_cells_are_as_printed(shared):
    printed = [
        (f"{paper}/{line.pop('table')}", *list(line.values())[:-1], float(line["printed"]))
        for paper in ("qi2020", "kumar2022")
        for line in csv.DictReader((shared / f"papers/{paper}.csv").read_text().splitlines())
    ]
    registry = bundled_registry()

    cells = [cell for name in registry.tables for cell in PrintedTable(registry, name).cells]

    assert len(cells) == 648
    assert sorted(tuple(vars(cell).values()) for cell in cells) == sorted(printed)


def test_the_vendors_cells_are_rescored(mirror):
    cells = [cell for name in ("2", "3", "4", "A2") for cell in intentbench.table(f"qi2020/{name}")]

    assert Counter(cell.status for cell in cells) == {"rescored": 83, "erratum": 2, "cited": 17}
    errata = {cell.system: cell.measured for cell in cells if cell.status == "erratum"}
    assert errata == pytest.approx({"luis": 55.01, "haptik": 67.74}, abs=0.005)


def statuses():
    return [cell.status for cell in intentbench.table("toy/1")]


@pytest.fixture
def trained(project):
    def train(model=""):
        project(TOY_PAPER.format(model=model, fsid=0.0))
        [fsid] = intentbench.run("example/kumar-5-shot/fsid", "voter")
        registry = project(TOY_PAPER.format(model=model, fsid=100 * fsid.metrics["macro_f1"] + 2))
        table = PrintedTable(registry, "toy/1")
        assert statuses() == ["not-run"] * 3 + ["cited"] * 3
        train_cell(table, table.cells[2])
        return table

    return train


def test_a_trained_cell_is_judged_against_its_tolerance(trained):
    table = trained()
    fsid, gfsid, harmonic, *_ = (cell.measured for cell in intentbench.table("toy/1"))

    assert statuses()[:2] == ["reproduced", "differs"]
    assert harmonic == pytest.approx(2 * fsid * gfsid / (fsid + gfsid))
    assert [cell_verdict(table, cell).passed for cell in table.cells[:2]] == [True, False]


def test_a_stand_in_is_never_called_reproduced(trained):
    trained("stand_in = 'A toy stands in.'")

    assert statuses()[:3] == ["stand-in"] * 3


def test_recorded_runs_hold_no_utterance_and_lapse_with_the_settings(trained, project, cache):
    trained()
    recorded = "".join(file.read_text() for file in (cache / "runs").rglob("*.json"))
    project(TOY_PAPER.format(model="settings.confidence = 0.5", fsid=0.0))

    assert "find_bike" in recorded
    assert "nearest bike" not in recorded
    assert statuses()[:3] == ["not-run"] * 3
