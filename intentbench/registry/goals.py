"""Entries for floors, which a score must stay above, and targets, which it should reach."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from intentbench.registry.base import Entry, Fraction, Metric, Names, Tier
from intentbench.registry.models import DEFAULT_MODEL


class Measure(Entry):
    """What a floor or target scores: one metric of one model, averaged over seeds and splits."""

    model: str = DEFAULT_MODEL
    """The model to score."""
    split: Names = ()
    """The split to score it on. With several, the score is their mean."""
    metric: Metric = "accuracy"
    """The metric to score it by."""
    seeds: PositiveInt = 1
    """How many seeds the score is the mean of."""
    threshold: Fraction | None = None
    """The threshold to score at. By default, the dataset's."""
    tier: Tier = "quick"
    """The lowest `--ib-tier` that runs the case."""


class Floor(Measure):
    """A case that fails when a model's score on a split falls under a set level."""

    split: Names = Field(min_length=1)
    """The split to score it on. With several, the score is their mean."""
    minimum: Fraction | None = None
    """The lowest score to accept. Give this, or `measured` and `margin`."""
    measured: Fraction | None = None
    """The score when the floor was set."""
    margin: Fraction | None = None
    """How far under `measured` the score may fall."""

    @model_validator(mode="after")
    def _has_one_level(self) -> Self:
        given = (self.minimum is not None, self.measured is not None, self.margin is not None)
        if given not in {(True, False, False), (False, True, True)}:
            raise ValueError('needs either "minimum", or "measured" and "margin".')
        if self.metric == "calibration_error":
            raise ValueError('cannot put a floor on "calibration_error", where less is better.')
        return self

    @property
    def level(self) -> float:
        if self.minimum is not None:
            return self.minimum
        return round((self.measured or 0.0) - (self.margin or 0.0), 6)


class Target(Measure):
    """A case for a score that is aimed at.

    While `measured` misses the goal, the case is a strict expected failure. With no `split`, a
    benchmark of its own supplies the figure, such as a speed-up.
    """

    description: str = ""
    """What is measured, in one line."""
    goal: float
    """The figure to reach."""
    at_most: bool = False
    """Whether less is better, so that `goal` is an upper limit."""
    measured: float | None = None
    """The figure when it was last measured."""
    worst: float | None = None
    """For a target that is missed: a figure worse than this fails outright."""

    def is_met_by(self, figure: float) -> bool:
        return figure <= self.goal if self.at_most else figure >= self.goal

    def tolerates(self, figure: float) -> bool:
        return self.worst is None or self.model_copy(update={"goal": self.worst}).is_met_by(figure)
