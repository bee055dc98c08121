"""A made-up paper, whose one system is the parrot."""

import pytest

import intentbench
from intentbench.jobs.papers.cells import PrintedTable
from intentbench.jobs.papers.measuring import train_cell
from intentbench.jobs.papers.verdicts import cell_verdict
from tests import parrot

PAPER = """
[papers.toy]
citation = "A toy"
systems = [{systems}]
{paper}
[tables."toy/1"]
source = "A toy, Table 1"
title = "Toys"
columns = [{columns}]
printed = {{ {printed} }}
{table}
"""
TRAINED = "{ name = 'ours', model = 'parrot' }"
RESCORED = "{ name = 'ours', model = 'parrot', rescored = true }"


def column(split, metric="accuracy"):
    dataset, train, test = [*split.split("/"), "full", "full"][:3]
    return f"{{ dataset = '{dataset}', train = '{train}', test = '{test}', metric = '{metric}' }}"


def remark(dataset, fields="", system="ours"):
    return (
        f'[[tables."toy/1".remarks]]\nsystem = "{system}"\ndataset = "{dataset}"\n'
        f'reason = "A known cause."\n{fields}\n'
    )


def miss(dataset, measured):
    """It must come before any remark."""
    return f"misses = [{{ system = 'ours', dataset = '{dataset}', measured = {measured} }}]\n"


class Paper:
    def __init__(self, registry):
        self.table = PrintedTable(registry, "toy/1")

    def train(self, **options):
        for cell in self.table.cells:
            if self.table.needs_training(cell):
                train_cell(self.table, cell, **options)
        return self

    @property
    def cells(self):
        return intentbench.table("toy/1", registry=self.table.registry)

    @property
    def verdicts(self):
        return [cell_verdict(self.table, cell) for cell in self.table.cells]


@pytest.fixture
def publish(project):
    """Registers the paper. `printed` maps each column to the figure in the row `ours`."""

    def publish(entries, printed, *, systems=TRAINED, model="", paper="", table="", others=""):
        rows = f"ours = {list(printed.values())}{others}"
        fields = {"systems": systems, "paper": paper, "table": table, "printed": rows}
        toml = PAPER.format(columns=", ".join(printed), **fields)
        return Paper(project(f"{parrot.MODEL}{model}\n{entries}{toml}"))

    return publish
