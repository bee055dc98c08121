"""Entries for what papers printed."""

from itertools import product
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from intentbench.core.errors import InputError, suggest
from intentbench.registry.base import Entry, Fraction, Metric, Names

TRAINING_MINUTES = "training_minutes"
AT_A_THRESHOLD = frozenset({"in_scope_accuracy", "oos_recall", "mcc"})
ClaimVerdict = Literal["supported", "partly supported", "inconclusive", "refuted"]
SomeNames = Annotated[Names, Field(min_length=1)]


def _check_printed_metric(printed: str) -> str:
    metric, _, threshold = printed.partition("@")
    if metric not in {*get_args(Metric), TRAINING_MINUTES}:
        raise ValueError(f"is not one of {', '.join(get_args(Metric))} or {TRAINING_MINUTES}.")
    if (threshold or metric in AT_A_THRESHOLD) and not threshold.replace(".", "", 1).isdecimal():
        raise ValueError(f'lacks its threshold. Write it as "{metric}@0.1".')
    return printed


class System(Entry):
    """The model that stands for a row of a paper's tables, on some datasets or on all."""

    name: str
    """The system's name, as the tables' `printed` has it."""
    model: str
    """The model that stands for it."""
    datasets: Names = ()
    """The datasets on which it does so. By default, all."""
    rescored: bool = False
    """Whether the model replays published predictions, and so trains nothing."""
    at_chance: bool = False
    """Whether it is meant to score no better than chance, as always guessing one intent does."""


class Paper(Entry):
    """A paper whose tables are checked, with the models that stand for its systems."""

    citation: str
    """The paper's authors, title and year."""
    systems: tuple[System, ...] = ()
    """The model for each system. A system that has none is only cited, not measured."""
    train_names: dict[str, str] = Field(default_factory=dict)
    """The `TRAIN` part of a split's name for each `train` of the columns, where they differ."""
    seeds: PositiveInt = 1
    """How many seeds a cell is the mean of."""


class Column(Entry):
    """One column of a paper's table: a split and a metric."""

    dataset: str
    """The dataset, or `average` for the mean over `averaged_datasets`."""
    train: str = "full"
    """The `TRAIN` part of the split's name, or `average` for the mean over `averaged_trains`."""
    test: str = "full"
    """The `TEST` part of the split's name, or `harmonic` for the harmonic mean of `fsid` and
    `gfsid`."""
    metric: Annotated[str, AfterValidator(_check_printed_metric)]
    """A metric, or `training_minutes`. One that needs a threshold is written as
    `oos_recall@0.1`."""


class _OnCells(Entry):
    """An entry about some cells of a table: every combination of the names that it lists."""

    system: SomeNames
    """The system of the cells."""
    dataset: SomeNames
    """The `dataset` of their columns."""
    train: SomeNames = ("full",)
    """The `train` of their columns."""
    test: SomeNames = ("full",)
    """The `test` of their columns."""
    metric: str | None = None
    """The `metric` of their columns. Without it, this is about every metric there."""

    @property
    def places(self) -> list[tuple[str, str, str, str]]:
        return list(product(self.system, self.dataset, self.train, self.test))


class Remark(_OnCells):
    """A note on some cells: why the measurement differs from print, or that the print is wrong."""

    corrected: float | None = None
    """The figure that the paper should have printed, which makes the remark an erratum."""
    reason: str
    """Why the figures differ."""


class Miss(_OnCells):
    """A cell that is known to miss print. Its case fails if the measurement moves either way."""

    measured: float
    """What was measured, in percent, to two decimals."""


class Table(Entry):
    """A paper's table as printed, named `PAPER/NUMBER`. Its cells become cases."""

    source: str
    """Where it was printed, such as `Our paper, Table 1`."""
    title: str
    """What the table shows."""
    columns: tuple[Column, ...]
    """The split and metric of each column."""
    printed: dict[str, tuple[float, ...]]
    """For each system, a figure for each column, in percent or in minutes."""
    averaged_datasets: Names = ()
    """The datasets that a column with `dataset = "average"` is the mean of."""
    averaged_trains: Names = ()
    """The training parts that a column with `train = "average"` is the mean of."""
    remarks: tuple[Remark, ...] = ()
    """Notes on cells whose measurement differs from print."""
    misses: tuple[Miss, ...] = ()
    """The measurements of the cells that are known to miss print."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for system, figures in self.printed.items():
            if len(figures) != len(self.columns):
                raise ValueError(
                    f'has {len(self.columns)} columns but {len(figures)} figures for "{system}".'
                )
        for part in ("dataset", "train"):
            averaged = any(getattr(column, part) == "average" for column in self.columns)
            if averaged and not getattr(self, f"averaged_{part}s"):
                raise ValueError(f'has an average, so it needs "averaged_{part}s".')
            if "average" in getattr(self, f"averaged_{part}s"):
                raise ValueError(f'has "average" among its "averaged_{part}s". Remove it.')
        for each in (*self.remarks, *self.misses):
            for system, *place in each.places:
                if system not in self.printed or not self.metrics_at(*place, metric=each.metric):
                    kind = type(each).__name__.lower()
                    column = f"{'/'.join(place)} {each.metric or ''}".strip()
                    raise ValueError(f"has a {kind} on no cell: {system}, {column}.")
        return self

    def metrics_at(self, *place: str, metric: str | None) -> list[str]:
        """The metrics of the columns with this dataset, train and test, and `metric` if given."""
        return [
            each.metric
            for each in self.columns
            if (each.dataset, each.train, each.test) == place and metric in (None, each.metric)
        ]

    def metric_of(self, place: "Place") -> str:
        """The metric of the one cell at `place`. It is an error if there is none, or several."""
        column = place.dataset, place.train, place.test
        metrics = self.metrics_at(*column, metric=place.metric)
        if place.system not in self.printed:
            hint = suggest(place.system, self.printed)
            raise InputError(f'{place.table} has no row "{place.system}".{hint}')
        if len(metrics) != 1:
            named = f"{'/'.join(column)} {place.metric or ''}".strip()
            raise InputError(
                f'{place.table} has {len(metrics) or "no"} columns on "{named}". Give the dataset, '
                "train, test and metric of one."
            )
        return metrics[0]


class Place(NamedTuple):
    """Where a claim's cell is. With no `metric`, it is the only column there."""

    table: str = ""
    system: str = ""
    dataset: str = ""
    train: str = "full"
    test: str = "full"
    metric: str | None = None


class Selection(Entry):
    """Some of the names that place a cell. Every combination of the listed names is meant."""

    table: Names = ()
    """The table, as `PAPER/NUMBER`."""
    system: Names = ()
    """The row of that table."""
    dataset: Names = ()
    """The `dataset` of the column."""
    train: Names = ()
    """The `train` of the column, if it is not `full`."""
    test: Names = ()
    """The `test` of the column, if it is not `full`."""
    metric: Names = ()
    """The `metric` of the column, if the table has several there."""

    def applied_to(self, place: Place) -> list[Place]:
        """`place` with each combination of these names in place of its own."""
        choices = (getattr(self, field) or [name] for field, name in place._asdict().items())
        return [Place(*names) for names in product(*choices)]

    def choice_in(self, place: Place) -> list[str]:
        """The names of `place` for which this lists several."""
        return [name for field, name in place._asdict().items() if len(getattr(self, field)) > 1]


class Claim(Entry):
    """A paper's claim that some cells are higher than others, judged from their measurements."""

    says: str
    """The claim, in a sentence."""
    each: Selection
    """What the two sides of a comparison share. They are compared at each combination."""
    higher: Selection
    """The cells that are claimed to be higher."""
    lower: Selection
    """The cells that each of them is claimed to be above."""
    minus: Selection | None = None
    """For a claim about changes: from each side's cell, the cell with these names is subtracted."""
    verdict: ClaimVerdict = "supported"
    """The verdict on record. The claim's case fails if the evidence gives another."""
    note: str = ""
    """A remark that is shown after the evidence."""

    @property
    def comparisons(self) -> dict[str, tuple[list[Place], list[Place]]]:
        """The higher and the lower side of each: a cell, then any that are subtracted from it.

        A comparison is named by what sets it apart from the others.
        """
        pairs = [
            pair
            for shared in self.each.applied_to(Place())
            for pair in product(self.higher.applied_to(shared), self.lower.applied_to(shared))
        ]
        comparisons = {}
        for higher, lower in pairs:
            chosen = (self.higher, higher), (self.lower, lower), (self.each, higher)
            names = [name for selection, place in chosen for name in selection.choice_in(place)]
            name = " ".join(names) or "its one comparison"
            comparisons[name] = self._terms(higher), self._terms(lower)
        return comparisons

    @model_validator(mode="after")
    def _gives_a_name_once(self) -> Self:
        sides = self.higher.model_fields_set | self.lower.model_fields_set
        if twice := sorted(sides & self.each.model_fields_set):
            raise ValueError(f'gives "{twice[0]}" in "each" and for a side. Keep one.')
        return self

    def _terms(self, place: Place) -> list[Place]:
        return [place, *(self.minus.applied_to(place) if self.minus else ())]


class Published(Entry):
    """Figures from outside the papers' tables, shown beside a run on the same split."""

    source: str
    """Where the figures were published."""
    split: str
    """The split that they were measured on."""
    threshold: Fraction | str
    """The threshold that was used, or the rule that chose it, such as `none` or `best on
    validation`."""
    scores: dict[Metric, float]
    """The figure for each metric, as a fraction."""
