"""Train, save, load and serve a model."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from pydantic import JsonValue

from intentbench.core.errors import MissingExtraError
from intentbench.data.logs.streaming import stream_log
from intentbench.engine.resolving import DataSource, inputs_of, open_data, open_model
from intentbench.jobs.serving.answers import Classified, classify
from intentbench.models.protocol import Prediction
from intentbench.models.saving import load_trained, model_folder, save_trained
from intentbench.models.trained import TrainedModel
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL


def train(
    data: DataSource,
    out: str | Path,
    model: str = DEFAULT_MODEL,
    *,
    threshold: float = 0.0,
    seed: int = 0,
    settings: dict[str, JsonValue] | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> TrainedModel:
    """Train a model on the training rows of `data`, save it in the folder `out`, and return it.

    The folder holds plain files: the model, its `threshold` and the training utterances.
    """
    source = open_data(data, None, options, registry)
    chosen = open_model(source.registry, model, settings)
    trained = TrainedModel(chosen.name, chosen.entry, threshold)
    folder = model_folder(trained, Path(out), reads=inputs_of(source, [trained]))
    trained.fit(source.split(seed), seed)
    save_trained(trained, folder)
    return trained


def load_model(
    folder: str | Path, *, threshold: float | None = None, registry: Registry | None = None
) -> TrainedModel:
    """Load a model that `train` saved. Call its `predict`, `rank` or `nearest` with texts.

    `threshold` replaces the one that was saved with it.
    """
    return load_trained(Path(folder), registry or load_registry(), threshold)


def predict(
    folder: str | Path, texts: str | Sequence[str], threshold: float | None = None
) -> list[Prediction]:
    """Classify texts with the model that `train` saved in `folder`.

    An answer's intent is `None`, for out of scope, if its confidence is under `threshold`. That
    defaults to the one saved with the model. For repeated calls, `load_model` is quicker.
    """
    return load_model(folder, threshold=threshold).predict(texts)


def predict_log(
    folder: str | Path,
    log: str | Path,
    *,
    threshold: float | None = None,
    top: int | None = None,
    explain: bool = False,
    options: ReadOptions | None = None,
) -> Iterator[Classified]:
    """Classify every message of a log, yielding each in order as it is read.

    A `log` of "-" is standard input. `top` adds that many likeliest intents, and `explain` adds the
    nearest training examples.
    """
    model = load_model(folder, threshold=threshold)
    for messages in stream_log(log, options or ReadOptions()):
        yield from classify(model, messages, top=top, explain=explain)


def serve(
    folder: str | Path,
    *,
    host: str = "127.0.0.1",
    port: int = 5005,
    threshold: float | None = None,
    log_messages: bool = False,
) -> None:
    """Serve a trained model over HTTP as a Rasa server does, until SIGTERM or Ctrl-C.

    If the environment has INTENTBENCH_TOKEN, a request must carry that token.
    """
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise MissingExtraError("`intentbench serve`", "serve")
    from intentbench.jobs.serving import server
    from intentbench.jobs.serving.app import build_app

    token = server.read_token()
    with server.listen(host, port) as listener:
        model = load_model(folder, threshold=threshold)
        # Weights load on first use, which no client should have to wait for.
        model.rankings(["hello", "hello there"])
        app = build_app(model, Path(folder).resolve().name, token, log_messages)
        server.run(app, listener, has_token=bool(token))
