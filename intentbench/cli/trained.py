"""`intentbench train` and `predict`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import print_json, say, warn, warn_if_given
from intentbench.cli.streams import reader_has_left
from intentbench.core.errors import InputError

_FILE_NAME = re.compile(r"-|\S+\.(txt|log|[ct]sv|jsonl?|ya?ml|xlsx|parquet)", re.IGNORECASE)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder made by `train`.")]
OtherThreshold = Annotated[
    float | None,
    typer.Option(help="Use this threshold, from 0 to 1, instead of the one that `train` stored."),
]


@flags.reads_files
def train(
    options: Any,
    data: flags.DataArgument,
    out: Annotated[Path, typer.Option(help="The folder to keep the model in.")],
    model: flags.Model = "fast",
    threshold: flags.Threshold = None,
    seed: int = 0,
    settings: flags.Settings = None,
    as_json: flags.Json = False,
) -> None:
    """Train a model, and keep it as plain files, with its threshold and its training texts.

    Example: intentbench train data/ --out my-bot --threshold 0.5
    """
    from intentbench.jobs.serving import api, wording

    trained = api.train(
        data,
        out,
        model,
        threshold=threshold or 0.0,
        seed=seed,
        settings=flags.parse_settings(settings),
        options=options,
    )
    if as_json:
        print_json({"data": data, "model": model, "out": str(out), "threshold": trained.threshold})
    else:
        say(wording.trained_text(trained, data, out))


def predict(
    folder: Folder,
    texts: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...")] = None,
    file: Annotated[
        str | None,
        typer.Option(metavar="LOG", help="Classify a log's messages, or standard input's with -."),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="K", min=1, help="Give the K likeliest intents.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Give the nearest training examples.")
    ] = False,
    threshold: OtherThreshold = None,
    text_column: Annotated[
        str | None, typer.Option(help="The log's column of messages, by name or number.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The log's encoding, if it is not UTF-8.")
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Ask a trained model. With --file, it prints CSV as it goes.

    Example: intentbench predict my-bot "I lost my card" --top 3 --explain
    """
    from intentbench.data.logs import Message
    from intentbench.jobs.serving import api, wording
    from intentbench.jobs.serving.answers import classify
    from intentbench.registry.base import ReadOptions

    if bool(texts) == (file is not None):
        raise InputError('Give either messages, such as "I lost my card", or a log with --file.')
    if file is not None:
        options = ReadOptions(text_column=text_column, encoding=encoding)
        stream = api.predict_log(
            folder, file, threshold=threshold, top=top, explain=explain, options=options
        )
        for line in wording.json_lines(stream) if as_json else wording.csv_lines(stream):
            say(line)
            if reader_has_left():
                break
        return
    warn_if_given("without --file", text_column=text_column, encoding=encoding)
    _warn_of_file_names(texts or [])
    model = api.load_model(folder, threshold=threshold)
    answers = classify(model, [Message(text) for text in texts or []], top=top, explain=explain)
    if as_json:
        print_json({"predictions": list(map(wording.answer_json, answers))})
    else:
        say(wording.answers_text(answers))


def _warn_of_file_names(texts: list[str]) -> None:
    for text in texts:
        # Path.is_file raises on a text that is too long for a name.
        if _FILE_NAME.fullmatch(text) or os.path.isfile(text):  # noqa: PTH113
            hint = f"To classify the messages in it, give --file {text}"
            warn([f'"{text}" is classified as a message, and no file is read. {hint}'])
