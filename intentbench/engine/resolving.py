"""The edge, where what a user names or gives becomes rows and models."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from intentbench.core.errors import InputError
from intentbench.models.handle import ModelHandle
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.models import HeldModel
from intentbench.splits.loading import Data

DEFAULT_DATA = "example"

# An entry's name, `module:name`, a name on the Hugging Face Hub, or a model itself.
Model = Any
# One model, several, or several by the names to show them under.
Models = Any


def open_data(
    data: str | Path,
    test: str | Path | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> Data:
    """`data` is a split's name or a path; `test` is the path of a test set."""
    test_path = None if test is None else Path(test)
    return Data(registry or load_registry(), data, test_path, options or ReadOptions())


def open_models(
    registry: Registry, models: Models, settings: Mapping[str, JsonValue] | None = None
) -> list[ModelHandle]:
    """A wrong name, setting or object, or a missing extra, is reported before anything trains."""
    handles = []
    for name, model in _by_name(models).items():
        entry = registry.model(model) if isinstance(model, str) else HeldModel.of(model)
        handles.append(ModelHandle(name, entry.with_settings(dict(settings or {}))))
    return handles


def open_model(
    registry: Registry, model: Model, settings: Mapping[str, JsonValue] | None = None
) -> ModelHandle:
    return open_models(registry, [model], settings)[0]


def _by_name(models: Models) -> dict[str, Model]:
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        # A scikit-learn pipeline or ensemble can be iterated too.
        is_several = isinstance(models, Iterable) and not isinstance(models, str)
        named = _named(models if is_several and not hasattr(models, "predict") else [models])
    if not named:
        raise InputError('No model was given. Name one, such as "fast".')
    return named


def _named(models: Iterable[Model]) -> dict[str, Model]:
    """An object goes by its own name or its class's, with a number if that is taken."""
    named: dict[str, Model] = {}
    seen = Counter[str]()
    for model in {each if isinstance(each, str) else id(each): each for each in models}.values():
        name = model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name} {seen[name]}"] = model
    return named
