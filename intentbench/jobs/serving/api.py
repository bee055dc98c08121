"""Keep a trained model, and use it."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import JsonValue

from intentbench.core.threshold import answer_at, check_threshold
from intentbench.engine.inputs import inputs_of
from intentbench.engine.resolving import open_data, open_model
from intentbench.models.handle import ModelHandle
from intentbench.models.protocol import Prediction
from intentbench.models.saving import load_trained, model_folder, save_trained
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL


def train(
    data: str | Path,
    out: str | Path,
    model: str = DEFAULT_MODEL,
    *,
    seed: int = 0,
    settings: dict[str, JsonValue] | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> ModelHandle:
    """Train on all of the training part, and keep the model as plain files in the folder `out`."""
    source = open_data(data, None, options, registry)
    handle = open_model(source.registry, model, settings)
    folder = model_folder(handle, Path(out), reads=inputs_of(source, [handle]))
    handle.fit(source.split(seed), seed)
    save_trained(handle, folder)
    return handle


def load_model(folder: str | Path, *, registry: Registry | None = None) -> ModelHandle:
    """A model that `train` kept. Call its `predict` with a list of texts."""
    return load_trained(Path(folder), registry or load_registry())


def predict(
    folder: str | Path, texts: str | Sequence[str], threshold: float = 0.0
) -> list[Prediction]:
    """An answer with less confidence than `threshold` is out of scope."""
    check_threshold(threshold)
    predictions = load_model(folder).predict([texts] if isinstance(texts, str) else texts)
    return [each._replace(intent=answer_at(*each, threshold)) for each in predictions]
