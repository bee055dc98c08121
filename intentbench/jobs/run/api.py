"""The Python functions `run`, `plan`, `score` and `recommend_threshold`."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from pydantic import JsonValue

from intentbench.core.errors import InputError
from intentbench.core.rows import Answer, normalise
from intentbench.core.threshold import Threshold, check_budget, check_threshold
from intentbench.data.formats.predictions import answers_in, read_predictions, with_true_names
from intentbench.data.logs import Log, open_log
from intentbench.data.memory import as_grid
from intentbench.data.outputs import Output
from intentbench.engine.cache import Provenance
from intentbench.engine.evaluation import Evaluation, SavedRun, Trial
from intentbench.engine.experiment import (
    Experiment,
    on_cluster,
    run_all,
    run_tasks,
    usual_threshold,
)
from intentbench.engine.resolving import (
    DEFAULT_DATA,
    DataSource,
    Models,
    bots_options,
    inputs_of,
    open_data,
    open_models,
    open_several,
    project_inputs,
)
from intentbench.engine.tasks import PlannedTraining, Task, plan_tasks
from intentbench.metrics.scores import DEFAULT_MAX_WRONG, Advice, Scores, advise
from intentbench.metrics.summary import Lead, Summary, leads, summarise
from intentbench.models.adapters import Estimator
from intentbench.models.handle import ModelHandle
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL
from intentbench.splits.folds import DEFAULT_FOLDS
from intentbench.splits.loading import Data
from intentbench.splits.split import Split
from intentbench.support.cache import reusing

if TYPE_CHECKING:
    from pandas import DataFrame


class Results(list[Summary]):
    """A list with a `Summary` for each piece of data and model. A notebook shows it as a table."""

    @property
    def by_data(self) -> dict[str, list[Summary]]:
        groups = defaultdict(list)
        for each in self:
            groups[each.data].append(each)
        return dict(groups)

    @property
    def leads(self) -> list[Lead]:
        """On each piece of data, whether the most accurate model's lead is beyond noise."""
        return leads(self)

    @property
    def means(self) -> dict[str, Scores]:
        """Each model's metrics, averaged over the data; `None` where any of the data lacks one."""
        return {
            model: {
                metric: _mean([each.metrics[metric] for each in self if each.model == model])
                for metric in self[0].metrics
            }
            for model in dict.fromkeys(each.model for each in self)
        }

    def to_dataframe(self) -> "DataFrame":
        """A pandas row for each result. Metrics are fractions, with a `_spread` over seeds."""
        import pandas as pd

        return pd.DataFrame(list(map(_as_row, self)))

    def _repr_html_(self) -> str:
        from intentbench.jobs.run.wording import results_html

        return results_html(self)


def _mean(figures: list[float | None]) -> float | None:
    given = [each for each in figures if each is not None]
    return fmean(given) if len(given) == len(figures) else None


def _as_row(summary: Summary) -> dict[str, object]:
    about = ("data", "model", "n_train", "n_test", "seeds", "folds", "threshold")
    spreads = summary.spread.items() if summary.seeds > 1 else ()
    return {
        **{name: getattr(summary, name) for name in about},
        **{metric: _number(figure) for metric, figure in summary.metrics.items()},
        **{f"{metric}_spread": _number(figure) for metric, figure in spreads},
        **{
            f"{kind}_lost": _number(loss.accuracy_lost) for kind, loss in summary.robustness.items()
        },
        "fit_seconds": summary.fit_seconds,
        "cached": summary.cached,
    }


def _number(figure: float | None) -> float:
    return float("nan") if figure is None else figure


def run(
    data: DataSource = None,
    models: Models = DEFAULT_MODEL,
    *,
    test: DataSource = None,
    seeds: int = 1,
    folds: int | None = None,
    threshold: Threshold | None = None,
    settings: dict[str, JsonValue] | None = None,
    save: str | Path | None = None,
    cluster: str | None = None,
    cache: bool = True,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
    perturb: str | None = None,
    overwrite: bool = False,
    traffic: Log | None = None,
) -> Results:
    """Train and score each model. Data with no test set is cross-validated.

    `data` is a split's name, a path or rows in memory, or a list of names, paths or tables. A model
    is a name, an estimator, an object with `fit` and `predict`, or a function; `models` is one, a
    list, or a mapping from names to them. With no `data`, it is the bundled example, or nothing
    for a running bot that is given a `test`.

    `threshold` defaults to a registered split's own, and on other data to "auto": the one that
    `train` would choose, for a model that it can save.

    `settings` override those of every model. `save` is a file for a later comparison. It
    replaces only an earlier saved run, unless `overwrite` is given.
    `cluster` is the address of a Dask scheduler, or `local`. `cache=False` reuses no result.
    `perturb` is a robustness test for the test rows, such as `typos`, or `robustness` for all.
    `traffic` is a log that a model may also learn from, less the messages that are being tested.
    """
    sources, handles = _open(data, models, test, settings, options, registry, perturb, traffic)
    experiments = _experiments(sources, handles, seeds, folds, threshold)
    if save is not None and len(sources) > 1:
        raise InputError("A saved run is of one piece of data. Run and save each on its own.")
    output = None if save is None else _saved_run(save, sources[0], handles, overwrite)
    with reusing(cache), on_cluster(cluster):
        evaluations = run_all(experiments)
    if output:
        output.write_text(SavedRun.of(evaluations).text())
    return Results(map(summarise, evaluations))


def plan(
    data: DataSource = None,
    models: Models = DEFAULT_MODEL,
    *,
    test: DataSource = None,
    seeds: int = 1,
    folds: int | None = None,
    threshold: Threshold | None = None,
    settings: dict[str, JsonValue] | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
    perturb: str | None = None,
    traffic: Log | None = None,
) -> list[PlannedTraining]:
    """What `run` would train, what it would find cached, and how long it would take."""
    sources, handles = _open(data, models, test, settings, options, registry, perturb, traffic)
    experiments = _experiments(sources, handles, seeds, folds, threshold)
    return plan_tasks(task for each in experiments for task in each.tasks)


def score(
    predictions: DataSource, threshold: float = 0.0, *, options: ReadOptions | None = None
) -> Scores:
    """The metrics of any system's predictions, from a table in a file or in memory."""
    return summarise_predictions(predictions, threshold, options or ReadOptions()).metrics


def summarise_predictions(
    predictions: DataSource, threshold: float, options: ReadOptions
) -> Summary:
    """Score a table of predictions as a run, of which only the answers are known."""
    check_threshold(threshold)
    if isinstance(predictions, str | os.PathLike):
        name, answers = str(predictions), read_predictions(Path(predictions), options)
    else:
        table = as_grid(predictions, name := "<predictions>")
        answers = with_true_names(answers_in([table], name, options), name)
    unknown = Provenance(
        model=name, model_class="", settings_digest="", seed=0, packages={}, details={}
    )
    trial = Trial(0, answers, 0, 0, (), False, unknown)
    return summarise(Evaluation(name, "score", threshold, [trial]))


def _open(
    data: DataSource,
    models: Models,
    test: DataSource,
    settings: dict[str, JsonValue] | None,
    options: ReadOptions | None,
    registry: Registry | None,
    perturb: str | None,
    traffic: Log | None,
) -> tuple[list[Data], list[ModelHandle]]:
    registry = registry or load_registry()
    handles = open_models(registry, models, settings)
    log = [] if traffic is None else open_log(traffic, options or ReadOptions())
    options = bots_options(options) if log and options else options
    if data is None and test is not None:
        sources = [_for_test_alone(handles, open_data(None, test, options, registry))]
    else:
        sources = open_several(DEFAULT_DATA if data is None else data, test, options, registry)
    changes: dict[str, Any] = {"perturb": perturb, "log": log}
    changes = {name: value for name, value in changes.items() if value not in (None, [])}
    return [replace(each, **changes) if changes else each for each in sources], handles


def _saved_run(
    path: str | Path, data: Data, models: Sequence[ModelHandle], overwrite: bool
) -> Output:
    reads = [*inputs_of(data, models), *filter(Path.is_file, project_inputs(data.registry))]
    return Output(path, reads=reads, is_earlier=SavedRun.is_in, overwrite=overwrite)


def _experiments(
    sources: Sequence[Data],
    models: Sequence[ModelHandle],
    seeds: int,
    folds: int | None,
    threshold: Threshold | None,
) -> list[Experiment]:
    return [
        Experiment(
            data,
            model.name,
            model.entry,
            seeds,
            folds,
            usual_threshold(data, model) if threshold is None else threshold,
        )
        for data in sources
        for model in models
    ]


def _for_test_alone(models: Sequence[ModelHandle], untrained: Data) -> Data:
    """The data for a test set given alone. Models learn the bundled example, if it fits."""
    learners = [each for each in models if each.learns]
    tested = {row.intent for row in untrained.split().test} - {None}
    estimators = [each for each in learners if isinstance(each.model, Estimator)]
    if learners and not estimators and tested <= set(open_data(DEFAULT_DATA).split().intents):
        return open_data(DEFAULT_DATA, untrained.test, untrained.options, untrained.registry)
    if ours := [each.name for each in learners if each.entry.is_bundled or each in estimators]:
        raise InputError(
            f'The model "{ours[0]}" needs training data, and only the test set was given. '
            f"Name both, as in: intentbench run DATA --test {untrained.test}"
            + ". To score a fitted estimator as it is, wrap it in FrozenEstimator"
            * bool(estimators)
        )
    return untrained


def recommend_threshold(summary: Summary, max_wrong: float = DEFAULT_MAX_WRONG) -> Advice:
    """The lowest threshold at which at most `max_wrong` of a run's answers are wrong.

    It uses the first seed, and never the test rows: it answers the validation rows, or else
    cross-validates. Training data lacks the messages that fit no intent, so cross-validation also
    asks each row of a model that was trained without its intent. Any answer is then wrong.
    """
    check_budget(max_wrong)
    trial, entry = summary.evaluation.trials[0], summary.evaluation.entry
    if (split := trial.split) is None or entry is None:
        raise InputError("This run does not hold its training rows. Give one that `run` returned.")
    test_texts = {normalise(row.unperturbed.text) for row in split.test}
    train, validation = (
        [row for row in rows if normalise(row.text) not in test_texts]
        for rows in (split.train, () if summary.folds else split.validation)
    )
    if not train:
        raise InputError(
            f"{split.name}: has no training rows outside its test set, and test rows may not "
            "choose a threshold. Give training data of its own."
        )
    split = replace(split, train=train, test=validation)
    held_out = trial if summary.folds else Experiment(split, summary.model, entry).run().trials[0]
    unknown = [] if validation else _as_unknown(split, ModelHandle(summary.model, entry))
    advice = advise(
        [*held_out.answers, *unknown],
        max_wrong,
        "validation" if validation else "out-of-fold",
        () if summary.folds else trial.answers,
    )
    return replace(advice, unknown=len(unknown))


def is_quick_to_advise(summary: Summary) -> bool:
    """Whether the run was cross-validated, with a model that `train` can save."""
    entry = summary.evaluation.entry
    return bool(summary.folds and entry and ModelHandle(summary.model, entry).can_save)


def _as_unknown(split: Split, model: ModelHandle) -> list[Answer]:
    """Each in-scope row as an out-of-scope one, answered by a model that lacks its intent."""
    # A model needs two intents left to tell apart.
    if not model.learns or len(intents := split.intents) < 3:
        return []
    # Neighbours by name are often neighbours in meaning, and a topic is unknown as a whole.
    count = min(DEFAULT_FOLDS, len(intents))
    ends = [len(intents) * part // count for part in range(count + 1)]
    parts = (
        replace(split, descriptions=[d for d in split.descriptions if d.intent not in absent]).part(
            [row for row in split.train if row.intent not in absent],
            [replace(row, intent=None) for row in split.train if row.intent in absent],
        )
        for absent in (set(intents[start:end]) for start, end in pairwise(ends))
    )
    tasks = [Task(model.name, model.entry, part, timed=False) for part in parts]
    trials = run_tasks(tasks, "Holding out intents")
    # A model that names an intent that it was not given knows it from elsewhere.
    return [
        each
        for task, trial in zip(tasks, trials, strict=True)
        for known in [{None, *task.split.intents}]
        for each in trial.answers
        if each.predicted in known
    ]
