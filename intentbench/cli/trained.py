"""The commands on a saved model: `train`, `predict` and `serve`."""

import os
import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import print_json, say, say_each, warn, warn_if_given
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
    out: Annotated[Path, typer.Option(help="The folder to save the model in.")],
    model: flags.Model = "fast",
    threshold: flags.ThresholdOrAuto = "auto",
    seed: Annotated[int, typer.Option(help="The seed for any random choice in training.")] = 0,
    traffic: flags.LogToLearn = None,
    labels: flags.Labels = None,
    max_wrong: Annotated[
        float | None,
        typer.Option(
            help="With --labels, choose the lowest threshold at which at most this share of the "
            "answers are wrong, such as 0.1."
        ),
    ] = None,
    keep_messages: Annotated[
        bool,
        typer.Option("--keep-messages", help="Save the labelled messages' texts with the model."),
    ] = False,
    settings: flags.Settings = None,
    as_json: flags.Json = False,
) -> None:
    """Train a model, and save it in a folder for `predict` and `serve`.

    The folder also holds the threshold and the training utterances. With a log and a labelled sheet
    of it, the model learns from both, and says how it will do on new messages.

    Example: intentbench train data/ --traffic log.csv --labels sheet.csv --out my-bot
    """
    from intentbench.jobs.training import api

    warn_if_given("without --labels", keep_messages=keep_messages and not labels)
    trained = api.train(
        data,
        out,
        model,
        threshold=flags.parse_threshold(threshold),
        seed=seed,
        settings=flags.parse_settings(settings),
        options=options,
        traffic=traffic,
        labels=labels,
        max_wrong=max_wrong,
        keep_messages=keep_messages,
    )
    if as_json:
        print_json(
            {
                "data": data,
                "model": model,
                "out": str(out),
                "threshold": trained.threshold,
                "right": trained.right and asdict(trained.right),
                "right_before": trained.right_before and asdict(trained.right_before),
                "labelled": len(trained.labelled),
                "messages_learnt": trained.messages_learnt,
                "holds": api.contents_text(trained, out),
            }
        )
    else:
        say(api.trained_text(trained, data, out))


def predict(
    folder: Folder,
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]...", help="The messages to classify.")
    ] = None,
    file: Annotated[
        str | None,
        typer.Option(
            metavar="LOG", help='Classify every message of a log. "-" reads standard input.'
        ),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="K", min=1, help="Show the K likeliest intents.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the most similar training examples.")
    ] = False,
    threshold: OtherThreshold = None,
    text_column: Annotated[
        str | None, typer.Option(help="The log's column of messages, by name or number.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The log's encoding, if it is not UTF-8.")
    ] = None,
    user_rows: flags.UserRows = None,
    as_json: flags.Json = False,
) -> None:
    """Classify messages with a trained model. With --file, the answers are printed as CSV.

    Example: intentbench predict my-bot "I lost my card" --top 3 --explain
    """
    from intentbench.data.logs import Message
    from intentbench.jobs.serving import api
    from intentbench.registry.base import ReadOptions

    if bool(texts) == (file is not None):
        raise InputError('Give either messages, such as "I lost my card", or a log with --file.')
    if file is not None:
        options = ReadOptions(text_column=text_column, encoding=encoding, user_rows=user_rows or ())
        stream = api.predict_log(
            folder, file, threshold=threshold, top=top, explain=explain, options=options
        )
        say_each(api.json_lines(stream) if as_json else api.csv_lines(stream))
        return
    warn_if_given("without --file", text_column=text_column, encoding=encoding, user_rows=user_rows)
    _warn_of_file_names(texts or [])
    model = api.load_model(folder, threshold=threshold)
    answers = api.classify(model, [Message(text) for text in texts or []], top=top, explain=explain)
    if as_json:
        print_json({"predictions": list(map(api.answer_json, answers))})
    else:
        say(api.answers_text(answers))


def _warn_of_file_names(texts: list[str]) -> None:
    for text in texts:
        # Path.is_file raises on a text that is too long for a name.
        if _FILE_NAME.fullmatch(text) or os.path.isfile(text):  # noqa: PTH113
            hint = f"To classify the messages in it, give --file {text}"
            warn([f'"{text}" is classified as a message, and no file is read. {hint}'])


def serve(
    folder: Folder,
    port: Annotated[int, typer.Option(help="The port to listen on. 0 picks a free one.")] = 5005,
    host: Annotated[
        str,
        typer.Option(
            help="The address to listen on. 0.0.0.0 accepts requests from other machines."
        ),
    ] = "127.0.0.1",
    threshold: OtherThreshold = None,
    log_messages: Annotated[
        bool, typer.Option("--log-messages", help="Log each message's text, with its answer.")
    ] = False,
    cors: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ORIGIN",
            help="Let pages of this site, such as http://localhost:3000, call the server from a "
            "browser. Repeat it for several.",
        ),
    ] = None,
) -> None:
    """Serve a trained model over HTTP, as a Rasa server does: POST /model/parse.

    If INTENTBENCH_TOKEN is set, a request must carry that token.

    Example: intentbench serve my-bot --port 5005
    """
    from intentbench.jobs.serving import api

    api.serve(
        folder,
        host=host,
        port=port,
        threshold=threshold,
        log_messages=log_messages,
        cors=cors or (),
    )
