"""What a cell would cost to measure, and so which tier runs it."""

import pytest

from intentbench.jobs.papers.cells import PrintedTable, training_tier
from intentbench.registry.loading import bundled_registry
from tests.jobs.papers.paper import RESCORED, column
from tests.parrot import dataset, scoring

MINUTES = """minutes."a/full" = 15
minutes."a/kumar-1-shot" = 4
minutes."b/full" = 0.5
minutes."b/1-shot" = 5
minutes."b/2-shot" = 5.25
"""


@pytest.fixture
def costs(publish):
    """Gives the minutes and the tier of one column."""

    def costs(printed, model="", **fields):
        entries = "".join(dataset(name, scoring(9, rows=10)) for name in "abc")
        table = "averaged_datasets = ['a', 'b']"
        paper = publish(
            entries, {printed: 90}, model=MINUTES + model, paper="seeds = 2", table=table, **fields
        )
        return paper.cells[0].estimated_minutes, paper.table.tier(paper.table.cells[0])

    return costs


@pytest.mark.parametrize(
    ("split", "minutes", "tier"),
    [
        ("b", 1, "quick"),
        ("b/1-shot", 10, "quick"),
        ("b/2-shot", 10.5, "standard"),
        ("a", 30, "standard"),
        ("average", 31, "full"),
        ("c", None, "quick"),
        ("a/kumar-1-shot/harmonic", 8, "quick"),
    ],
)
def test_a_cell_costs_each_of_its_trainings_once_for_each_seed(costs, split, minutes, tier):
    assert costs(column(split)) == (minutes, tier)


def test_a_model_that_trains_for_each_test_set_costs_as_many_trainings(costs):
    assert costs(column("a/kumar-1-shot/harmonic"), "trains_per_test = true") == (16, "standard")


def test_a_cell_that_trains_nothing_is_quick(costs):
    assert costs(column("a"), systems=RESCORED) == (None, "quick")
    assert costs(column("a"), systems="") == (None, "quick")
    assert costs(column("a", "training_minutes")) == (None, "quick")


def test_an_average_with_a_part_that_nothing_can_measure_has_no_estimate(costs):
    systems = "{ name = 'ours', model = 'parrot', datasets = 'a' }"

    assert costs(column("average"), systems=systems) == (None, "quick")


def test_no_bundled_cell_trains_in_the_quick_tier():
    table = PrintedTable(bundled_registry(), "kumar2022/1")

    assert {table.tier(cell) for cell in table.cells} == {"standard", "full"}
    assert training_tier(None) == "full"
