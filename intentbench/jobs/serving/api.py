"""Answers messages with a saved model, and words those answers."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from intentbench.core.errors import MissingExtraError, warn
from intentbench.core.rows import Row
from intentbench.data.logs import Message, stream_log
from intentbench.metrics.intents import OUT_OF_SCOPE_NAME
from intentbench.models.protocol import Prediction, Ranking
from intentbench.models.trained import (
    NEAREST_EXAMPLES,
    Neighbour,
    TrainedModel,
    load_trained,
)
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.render.tables import TableFormat, Value, render, terminal_safe


@dataclass(frozen=True, slots=True)
class Classified:
    """A message and its answer. `intent` is `None` when the message is out of scope.

    `place` is the message's `file:line`, if it was read from a log. `ranking` and `nearest` are
    `None` unless they were asked for. With `nearest` comes `read_as`, the text after any repair of
    typos.
    """

    text: str
    intent: str | None
    confidence: float
    place: str | None = None
    ranking: list[Prediction] | None = None
    nearest: list[Neighbour] | None = None
    read_as: str | None = None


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
    cors: str | Sequence[str] = (),
) -> None:
    """Serve a trained model over HTTP as a Rasa server does, until SIGTERM or Ctrl-C.

    If the environment has INTENTBENCH_TOKEN, a request must carry that token. `cors` are the
    origins, such as "http://localhost:3000", whose pages may call it from a browser.
    """
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise MissingExtraError("`intentbench serve`", "serve")

    from intentbench.jobs.serving import server

    token, origins = server.read_token(), server.read_origins(cors)
    with server.listen(host, port) as listener:
        model = load_model(folder, threshold=threshold)
        # Weights load on first use, which no client should have to wait for.
        model.rankings(["hello", "hello there"])
        app = server.build_app(model, Path(folder).resolve().name, token, log_messages, origins)
        server.run(app, listener, has_token=bool(token))


def classify(
    model: TrainedModel, messages: Sequence[Message], *, top: int | None, explain: bool
) -> list[Classified]:
    texts = [message.text for message in messages]
    nearest = model.nearest(texts) if explain else None
    read_as = model.read_as(texts) if explain else None
    if top is None:
        rankings = [Ranking(answer, []) for answer in model.predict(texts)]
    else:
        rankings = model.rankings(texts, top)
        if top > 1 and not model.can_rank:
            warn(f'Model "{model.name}" cannot rank intents, so each ranking is its one guess.')
    return [
        Classified(
            message.text,
            answer.intent,
            answer.confidence,
            place=message.place if message.file else None,
            ranking=None if top is None else intents,
            nearest=None if nearest is None else nearest[position],
            read_as=None if read_as is None else read_as[position],
        )
        for position, (message, (answer, intents)) in enumerate(
            zip(messages, rankings, strict=True)
        )
    ]


def answers_text(answers: Sequence[Classified]) -> str:
    """A table, with runners-up under each answer, and then the nearest examples of each text."""
    rows: list[list[str]] = []
    for each in answers:
        rows.append([each.text, _name(each.intent), f"{each.confidence:.3f}"])
        others = (ranked for ranked in each.ranking or () if ranked.intent != each.intent)
        rows += [["", _name(intent), f"{confidence:.3f}"] for intent, confidence in others]
    table = render(["text", "intent", "confidence"], rows)
    return "\n\n".join([table, *(_nearest_text(a) for a in answers if a.nearest is not None)])


def csv_lines(answers: Iterable[Classified]) -> Iterator[str]:
    """A header, and then a row for each answer as it comes."""
    for number, each in enumerate(answers):
        cells = dict(_cells(each))
        table = render(list(cells), [list(cells.values())], TableFormat.CSV)
        yield table.partition("\n")[2] if number else table


def json_lines(answers: Iterable[Classified]) -> Iterator[str]:
    """One JSON document, with a line for each answer as it comes. An error leaves it unclosed."""
    for number, each in enumerate(answers):
        # The comma leads, since it is not yet known whether another answer will follow.
        opening = "," if number else '{"predictions": [\n '
        yield f"{opening} {json.dumps(answer_json(each))}"
    yield "]}"


def answer_json(answer: Classified) -> dict[str, object]:
    found: dict[str, object] = {
        "text": answer.text,
        "intent": answer.intent,
        "confidence": answer.confidence,
    }
    if answer.place is not None:
        found["place"] = answer.place
    if answer.ranking is not None:
        found["ranking"] = [each._asdict() for each in answer.ranking]
    if answer.nearest is not None:
        found["read_as"] = answer.read_as
        found["nearest"] = [
            {"text": row.text, "intent": row.intent, "place": _place(row), "similarity": similarity}
            for row, similarity in answer.nearest
        ]
    return found


def _cells(answer: Classified) -> Iterator[tuple[str, Value]]:
    yield from [("text", answer.text), ("intent", _name(answer.intent))]
    yield "confidence", round(answer.confidence, 6)
    for rank, (intent, confidence) in enumerate(answer.ranking or (), 1):
        yield f"intent_{rank}", _name(intent)
        yield f"confidence_{rank}", round(confidence, 6)
    if answer.nearest is not None:
        found = [(row.text, _name(row.intent), _place(row)) for row, _ in answer.nearest]
        blanks = [(None, None, None)] * (NEAREST_EXAMPLES - len(found))
        for rank, cells in enumerate(chain(found, blanks), 1):
            names = (f"example_{rank}{part}" for part in ("", "_intent", "_place"))
            yield from zip(names, cells, strict=True)
        yield "read_as", answer.read_as


def _nearest_text(answer: Classified) -> str:
    repaired = f' (read as "{answer.read_as}")' * (answer.read_as != answer.text)
    text = terminal_safe(f'"{answer.text}"{repaired}')
    if not answer.nearest:
        return f"No training example is like {text}."
    # Not a table, which would wrap a long `file:line`.
    lines = (
        f'  {_place(row) or "-"}  "{row.text}"  {_name(row.intent)}, similarity {similarity:.2f}'
        for row, similarity in answer.nearest
    )
    return "\n".join([f"The training examples nearest to {text}:", *map(terminal_safe, lines)])


def _name(intent: str | None) -> str:
    return OUT_OF_SCOPE_NAME if intent is None else intent


def _place(row: Row) -> str | None:
    return row.place if row.file else None
