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
    model: str
    datasets: Names = ()
    # Whether the model replays published predictions, so that it trains nothing.
    rescored: bool = False
    # Whether it is meant to score at chance, as a majority-class baseline is.
    at_chance: bool = False


class Paper(Entry):
    """A row with no entry in `systems` can only be cited."""

    citation: str
    systems: tuple[System, ...] = ()
    # Our names for the paper's training parts, where they differ.
    train_names: dict[str, str] = Field(default_factory=dict)
    seeds: PositiveInt = 1


class Column(Entry):
    """`average` as the dataset or training part, and `harmonic` as the test, are derived."""

    dataset: str
    train: str = "full"
    test: str = "full"
    metric: Annotated[str, AfterValidator(_check_printed_metric)]


class Remark(Entry):
    """An erratum, if it has `corrected`. Otherwise, why a measurement differs from print."""

    system: str
    dataset: str
    train: str = "full"
    test: str = "full"
    # Without it, the remark is on every score at that place.
    metric: str | None = None
    corrected: float | None = None
    reason: str

    def is_on(self, column: Column) -> bool:
        place = self.dataset, self.train, self.test
        return place == (column.dataset, column.train, column.test) and (
            self.metric in (None, column.metric)
        )


class Table(Entry):
    """`[tables."PAPER/NUMBER"]`: each row of `printed` has one figure per column."""

    source: str
    title: str
    columns: tuple[Column, ...]
    printed: dict[str, tuple[float, ...]]
    averaged_datasets: Names = ()
    averaged_trains: Names = ()
    remarks: tuple[Remark, ...] = ()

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
        for remark in self.remarks:
            if remark.system not in self.printed or not any(map(remark.is_on, self.columns)):
                place = f"{remark.dataset}/{remark.train}/{remark.test} {remark.metric or ''}"
                raise ValueError(f"has a remark on no cell: {remark.system}, {place.strip()}.")
        return self


class Published(Entry):
    """Figures from outside the papers' tables, shown beside a run on the same split."""

    source: str
    split: str
    # A number, or the rule that chose one, such as "none" or "best on validation".
    threshold: Fraction | str
    scores: dict[Metric, float]
