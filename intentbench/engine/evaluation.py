"""A model's answers on some data, over seeds and folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from intentbench.core.rows import Answer, Row
from intentbench.engine.result import Provenance
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split


@dataclass(frozen=True)
class Trial:
    """One seed's answers. Under cross-validation they are pooled over the folds."""

    seed: int
    answers: Sequence[Answer]
    n_train: int
    # Of one training: under cross-validation, the mean over the folds.
    fit_seconds: float
    latencies: Sequence[float]
    cached: bool
    provenance: Provenance
    not_evaluated: Sequence[Row] = ()
    # The rows behind it. A trial that was read from a file has none.
    split: Split | None = field(default=None, repr=False, compare=False)
    # In a robustness test, the answers to the same rows as written, and under each kind of change.
    unperturbed: Sequence[Answer] = field(default=(), repr=False)
    variants: Mapping[str, Sequence[Answer]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Evaluation:
    """What an experiment found: a trial for each seed. `folds` is `None` with a test set."""

    data: str
    model: str
    threshold: float
    trials: Sequence[Trial]
    folds: int | None = None
    # The model behind it. An evaluation that was read from a file has none.
    entry: ModelEntry | None = field(default=None, repr=False, compare=False)
    # The robustness test that its rows were given, if any.
    perturbation: str | None = None
