"""Entries for a project's gates, which hold a bot to its baseline and its promises."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from intentbench.registry.base import Entry, Fraction, Metric, Names, ReadOptions
from intentbench.registry.models import DEFAULT_MODEL

DEFAULT_GATE = "bot"


class Sensitivity(Entry):
    """A drop fails when it is both significant and large enough to matter."""

    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    # Net losses, as a share of all paired utterances and of one intent's.
    min_drop: Fraction = 0.01
    min_intent_drop: Fraction = 0.1


class Gate(ReadOptions, Sensitivity):
    """A bot to guard. Paths start at the entry's file. With no `test`, it is cross-validated."""

    data: str = Field(min_length=1)
    test: str | None = None
    model: str = DEFAULT_MODEL
    folds: int | None = None
    threshold: Fraction = 0.0
    floors: dict[Metric, Fraction] = Field(default_factory=dict)
    intent_floors: dict[str, dict[Literal["precision", "recall", "f1"], Fraction]] = Field(
        default_factory=dict
    )
    # Utterances by the intent that they must get, and utterances that must get none.
    must_pass: dict[str, Names] = Field(default_factory=dict)
    must_refuse: Names = ()
    # A log of users' messages to replay, and how many different ones at most.
    traffic: str | None = Field(default=None, min_length=1)
    traffic_limit: PositiveInt | None = None
    # The log's column of messages, if it cannot be told.
    traffic_column: str | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.test is not None and self.folds is not None:
            raise ValueError('gives both "test" and "folds", which replace a test set. Keep one.')
        if self.traffic is None and (self.traffic_limit or self.traffic_column):
            raise ValueError('says how to replay traffic, but names none. Add "traffic".')
        if "calibration_error" in self.floors:
            raise ValueError('cannot put a floor on "calibration_error", where less is better.')
        return self

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(include=set(ReadOptions.model_fields)))

    def inputs(self, name: str) -> list[Path]:
        """The files and folders that the gate of this name reads."""
        names = self.data, self.test, self.traffic, baseline_name(name)
        return [self.path(each) for each in names if each]

    def path(self, name: str) -> Path:
        """A path of the entry, kept short so that places read well."""
        path, here = (self.folder / name).absolute(), Path.cwd()
        return path.relative_to(here) if path.is_relative_to(here) else path


def baseline_name(gate: str) -> str:
    """Readers pass over a file of this name, so it may lie among the data."""
    return f"intentbench-baseline-{gate}.json"
