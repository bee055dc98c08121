"""Floors, which guard a score, and targets, which aim at one."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from intentbench.registry.base import Entry, Fraction, Metric, Names, Tier
from intentbench.registry.models import DEFAULT_MODEL


class Measure(Entry):
    """One metric of one model, as the mean over seeds and then over splits."""

    model: str = DEFAULT_MODEL
    split: Names = ()
    metric: Metric = "accuracy"
    seeds: PositiveInt = 1
    threshold: Fraction | None = None
    tier: Tier = "quick"


class Floor(Measure):
    """Fails when the score is under `minimum`, or more than `margin` under `measured`."""

    split: Names = Field(min_length=1)
    minimum: Fraction | None = None
    measured: Fraction | None = None
    margin: Fraction | None = None

    @model_validator(mode="after")
    def _has_one_level(self) -> Self:
        given = (self.minimum is not None, self.measured is not None, self.margin is not None)
        if given not in {(True, False, False), (False, True, True)}:
            raise ValueError('needs either "minimum", or "measured" and "margin".')
        if self.metric == "calibration_error":
            raise ValueError('cannot guard "calibration_error", where less is better.')
        return self

    @property
    def level(self) -> float:
        if self.minimum is not None:
            return self.minimum
        return round((self.measured or 0.0) - (self.margin or 0.0), 6)


class Target(Measure):
    """A goal. With no `split`, a benchmark of its own supplies the figure, such as a speed-up.

    While `measured` misses the goal, the case is a strict expected failure.
    """

    description: str = ""
    goal: float
    at_most: bool = False
    measured: float | None = None

    def is_met_by(self, figure: float) -> bool:
        return figure <= self.goal if self.at_most else figure >= self.goal
