"""`intentbench serve`."""

from typing import Annotated

import typer

from intentbench.cli.trained import Folder, OtherThreshold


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
) -> None:
    """Serve a trained model over HTTP, as a Rasa server does: POST /model/parse.

    If INTENTBENCH_TOKEN is set, a request must carry that token.

    Example: intentbench serve my-bot --port 5005
    """
    from intentbench.jobs.serving import api

    api.serve(folder, host=host, port=port, threshold=threshold, log_messages=log_messages)
