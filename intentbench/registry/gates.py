"""Entries for a project's gates, which fail when an edit makes a bot worse."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from intentbench.registry.base import Entry, Fraction, Metric, Names, ReadOptions
from intentbench.registry.datasets import Perturbation
from intentbench.registry.models import DEFAULT_MODEL

DEFAULT_GATE = "bot"


class Sensitivity(Entry):
    """How large a drop must be to fail: both beyond noise, and large enough to matter."""

    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """A drop is beyond noise when the paired test's p is under this."""
    min_drop: Fraction = 0.01
    """The smallest drop that fails: utterances lost less those gained, as a share of all."""
    min_intent_drop: Fraction = 0.1
    """The smallest drop within one intent that fails, as a share of its utterances."""


class Demands(Sensitivity):
    """What a gate asks of a bot. To loosen any of it is an alarm."""

    floors: dict[Metric, Fraction] = Field(default_factory=dict)
    """The lowest score to accept, for each metric that should have one."""
    intent_floors: dict[str, dict[Literal["precision", "recall", "f1"], Fraction]] = Field(
        default_factory=dict
    )
    """For each intent, the lowest `precision`, `recall` or `f1` to accept, at the threshold."""
    must_pass: dict[str, Names] = Field(default_factory=dict)
    """For each intent, utterances that must get it from a model trained on all the data."""
    must_refuse: Names = ()
    """Utterances that must be answered as out of scope by that model."""
    traffic: str | None = Field(default=None, min_length=1)
    """A log of users' messages, with no labels, to put to the old bot and the new one."""
    traffic_limit: PositiveInt | None = None
    """The most different messages to replay. By default 500 for a service, 2,000 for a model of
    your own, and otherwise all."""


class Gate(ReadOptions, Demands):
    """A check that fails when an edit makes a bot worse than it was on the base branch."""

    data: str = Field(min_length=1)
    """The training data, or an agent's descriptions: a file, folder or zip."""
    test: str | None = None
    """A test set. Without one, `data` is cross-validated."""
    model: str = DEFAULT_MODEL
    """The model to train, or one that asks a running bot."""
    folds: int | None = None
    """The number of folds when there is no `test`. By default 5."""
    perturb: Perturbation | None = None
    """A robustness test, such as `typos`, to apply to the rows that are tested."""
    threshold: Fraction = 0.0
    """A guess with less confidence than this is answered as out of scope."""
    request_limit: PositiveInt = 2000
    """The most requests that one run may send to the router of a bot that has descriptions."""
    traffic_column: str | None = None
    """The log's column of messages, if it is not recognised."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.test is not None and self.folds is not None:
            raise ValueError(
                'gives both "test" and "folds", but folds are only for data with no test set. '
                "Remove one."
            )
        if self.traffic is None and (self.traffic_limit or self.traffic_column):
            raise ValueError(
                'gives "traffic_limit" or "traffic_column", but no log to replay. Add "traffic".'
            )
        if "calibration_error" in self.floors:
            raise ValueError('cannot put a floor on "calibration_error", where less is better.')
        return self

    @property
    def read_options(self) -> ReadOptions:
        options = self.model_dump(include=set(ReadOptions.model_fields))
        described = self.descriptions and str(self.path(self.descriptions))
        return ReadOptions(**options | {"descriptions": described})

    @property
    def log_options(self) -> ReadOptions:
        return ReadOptions(text_column=self.traffic_column, user_rows=self.user_rows)

    def inputs(self, name: str) -> list[Path]:
        """The files and folders that the gate of this name reads."""
        names = self.data, self.descriptions, self.test, self.traffic, baseline_name(name)
        return [self.path(each) for each in names if each]

    def path(self, name: str) -> Path:
        """One of the entry's paths. It is relative where it can be, to keep places short."""
        path, here = (self.folder / name).absolute(), Path.cwd()
        return path.relative_to(here) if path.is_relative_to(here) else path


def baseline_name(gate: str) -> str:
    """The file name of a gate's baseline. Readers skip it, so it may lie among the data."""
    return f"intentbench-baseline-{gate}.json"
