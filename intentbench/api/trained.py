"""Keep a trained model, and use it."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import JsonValue

from intentbench.api.runs import open_data
from intentbench.models.handle import ModelHandle
from intentbench.models.protocol import Prediction
from intentbench.models.saving import check_can_save, load_trained, save_trained
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL
from intentbench.results.evaluation import check_threshold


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
    handle = ModelHandle(model, source.registry.model(model).with_settings(settings or {}))
    check_can_save(handle, Path(out))
    handle.fit(source.split(seed), seed)
    save_trained(handle, Path(out))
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
    return [
        each._replace(intent=None) if each.confidence < threshold else each for each in predictions
    ]
