"""Entries for what papers printed."""

from typing import Annotated, Self, get_args

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from intentbench.registry.base import Entry, Fraction, Metric, Names

TRAINING_MINUTES = "training_minutes"
AT_A_THRESHOLD = frozenset({"in_scope_accuracy", "oos_recall", "mcc"})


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


class _OnCell(Entry):
    """An entry about one cell of a table."""

    system: str
    """The cell's system."""
    dataset: str
    """The `dataset` of the cell's column."""
    train: str = "full"
    """The `train` of the cell's column."""
    test: str = "full"
    """The `test` of the cell's column."""
    metric: str | None = None
    """The `metric` of the cell's column. Without it, this is about every metric there."""

    def is_on(self, column: Column) -> bool:
        place = self.dataset, self.train, self.test
        return place == (column.dataset, column.train, column.test) and (
            self.metric in (None, column.metric)
        )


class Remark(_OnCell):
    """A note on a cell: why the measurement differs from print, or that the print is wrong."""

    corrected: float | None = None
    """The figure that the paper should have printed, which makes the remark an erratum."""
    reason: str
    """Why the figures differ."""


class Miss(_OnCell):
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
            if each.system not in self.printed or not any(map(each.is_on, self.columns)):
                kind = type(each).__name__.lower()
                place = f"{each.dataset}/{each.train}/{each.test} {each.metric or ''}"
                raise ValueError(f"has a {kind} on no cell: {each.system}, {place.strip()}.")
        return self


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
