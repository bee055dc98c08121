"""`intentbench train` and `predict`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import print_json, say, warn
from intentbench.core.errors import InputError
from intentbench.render.figures import percent

_FILE_NAME = re.compile(r"\S+\.(txt|log|[ct]sv|jsonl?|ya?ml|xlsx|parquet)", re.IGNORECASE)


@flags.reads_files
def train(
    options: Any,
    data: flags.DataArgument,
    out: Annotated[Path, typer.Option(help="The folder to keep the model in.")],
    model: flags.Model = "fast",
    seed: int = 0,
    settings: flags.Settings = None,
    as_json: flags.Json = False,
) -> None:
    """Train a model, and keep it as plain files.

    Example: intentbench train data/ --out my-bot
    """
    from intentbench.jobs.serving import api

    overrides = flags.parse_settings(settings)
    api.train(data, out, model, seed=seed, settings=overrides, options=options)
    if as_json:
        print_json({"data": data, "model": model, "out": str(out)})
    else:
        say(f"Kept {model}, trained on {data}, in {out}")


def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder made by `train`.")],
    texts: Annotated[list[str], typer.Argument(metavar="TEXT...")],
    threshold: flags.Threshold = None,
    as_json: flags.Json = False,
) -> None:
    """Ask a trained model.

    Example: intentbench predict my-bot "I lost my card"
    """
    from intentbench.jobs.serving import api
    from intentbench.metrics.confusion import OUT_OF_SCOPE_NAME
    from intentbench.render.tables import render

    _check_texts(texts)
    predictions = api.predict(folder, texts, threshold or 0.0)
    pairs = list(zip(texts, predictions, strict=True))
    if as_json:
        print_json({"predictions": [{"text": text} | each._asdict() for text, each in pairs]})
    else:
        rows = [
            [text, each.intent or OUT_OF_SCOPE_NAME, percent(each.confidence)]
            for text, each in pairs
        ]
        say(render(["text", "intent", "confidence"], rows))


def _check_texts(texts: list[str]) -> None:
    for number, text in enumerate(texts, 1):
        if not text.strip():
            raise InputError(f'Text {number} is empty. Give a message, such as "I lost my card".')
        # Path.is_file raises on a text that is too long for a name.
        if _FILE_NAME.fullmatch(text) or os.path.isfile(text):  # noqa: PTH113
            hint = "To classify a file's lines, give each as a TEXT."
            warn([f'"{text}" is classified as a message, and no file is read. {hint}'])
