"""The HTTP routes of `intentbench serve`."""

import hmac
import json
import traceback
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from intentbench.core.errors import InputError
from intentbench.data.formats import limits
from intentbench.data.formats.utterance import clean
from intentbench.jobs.serving.batching import Batcher
from intentbench.jobs.serving.rasa_shapes import (
    RANKED_INTENTS,
    Failure,
    Parsed,
    ParseRequest,
    Status,
)
from intentbench.models.trained import TrainedModel
from intentbench.support.digest import digest
from intentbench.support.progress import announce

# Room for the longest text, even if JSON spells each of its characters in 12 bytes.
LARGEST_BODY = 128 * 1024

_EXPECTED = (
    'Send JSON such as {"text": "I lost my card"}, '
    f"with at most {limits.LENGTH.most:,} characters of text."
)
_FAILURES: dict[int | str, dict[str, Any]] = {
    code: {"model": Failure} for code in (400, 401, 413, 500)
}
_TOKEN_PARAMETER = {
    "name": "token",
    "in": "query",
    "schema": {"type": "string"},
    "description": "Needed if the server was started with one.",
}
# Rasa takes JSON under any content type, so the body is read by hand and described here.
_BODY = {
    "required": True,
    "content": {"application/json": {"schema": ParseRequest.model_json_schema()}},
}


def build_app(model: TrainedModel, name: str, token: str, log_messages: bool) -> FastAPI:
    """The FastAPI app that serves `model`.

    `name` is what `/status` calls the model. An empty `token` lets every request in.
    """
    app = FastAPI(
        title="intentbench",
        description="Finds a message's intent, and answers as a Rasa server does.",
        redoc_url=None,
        # A redirect would repeat the token.
        redirect_slashes=False,
        exception_handlers={HTTPException: _as_rasa_fails},
    )
    batcher = Batcher(lambda texts: model.rankings(texts, RANKED_INTENTS))

    @app.post(
        "/model/parse",
        response_model=Parsed,
        responses=_FAILURES,
        openapi_extra={"requestBody": _BODY, "parameters": [_TOKEN_PARAMETER]},
    )
    async def parse(request: Request) -> Response:
        """Find the intent of one message."""
        _check_token(request, token)
        if request.query_params.get("emulation_mode"):
            raise HTTPException(
                400, "Only Rasa's own format is supported. Leave out emulation_mode."
            )
        text, cleaned = _read_text(await _read_body(request))
        if not cleaned:
            return _reply(Parsed.empty(text))
        try:
            ranking = await batcher.ask(cleaned)
        except Exception as error:
            announce(f"Error: {error if log_messages else _without_text(error)}")
            raise HTTPException(500, "The model failed. See the server's log.") from None
        if log_messages:
            announce(json.dumps({"text": text} | ranking.answer._asdict(), ensure_ascii=False))
        return _reply(Parsed.of(text, ranking, model.threshold))

    @app.get("/status", openapi_extra={"parameters": [_TOKEN_PARAMETER]})
    async def status(request: Request) -> Status:
        """Say which model is loaded."""
        _check_token(request, token)
        return Status(file=name, id=digest(model.checksum, model.threshold)[:32])

    # Checks of a Rasa server look at the root, and many monitors send HEAD.
    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> dict[str, str]:
        """Say that the model is loaded and the server is listening. It needs no token."""
        return {"status": "ok"}

    return app


def _check_token(request: Request, token: str) -> None:
    if not token:
        return
    scheme, _, credential = request.headers.get("authorization", "").partition(" ")
    given = [request.query_params.get("token", ""), credential * (scheme.lower() == "bearer")]
    if not any(hmac.compare_digest(each.encode(), token.encode()) for each in given):
        raise HTTPException(
            401,
            "The token is missing or wrong. Send it as ?token= or as a bearer token.",
            headers={"WWW-Authenticate": "Bearer"},
        )


async def _read_body(request: Request) -> bytes:
    """A chunked body declares no length, so the bytes are also counted as they come."""
    body, size = b"", int(request.headers.get("content-length", 0))
    try:
        chunks = request.stream()
        while max(size, len(body)) <= LARGEST_BODY:
            if (chunk := await anext(chunks, None)) is None:
                return body
            body += chunk
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut short.") from None
    raise HTTPException(413, f"The body is over {LARGEST_BODY:,} bytes. {_EXPECTED}")


def _read_text(body: bytes) -> tuple[str, str]:
    """The text as it was sent, and as it would have been read from a file."""
    try:
        text = ParseRequest.model_validate_json(body).text
        return text, clean(text, "text", 1)
    except ValidationError as error:
        fault = error.errors()[0]
        where = '"text"' if fault["loc"] else "The body"
        raise HTTPException(400, f"{where}: {fault['msg']}. {_EXPECTED}") from None
    except InputError:
        raise HTTPException(400, '"text" holds a NUL character. Remove it.') from None


def _without_text(error: BaseException) -> str:
    """An error's type and place, without its text, which may quote the user's message."""
    cause = error.__cause__ or error
    frame = traceback.extract_tb(cause.__traceback__)[-1]
    return (
        f"The model failed on a message: {type(cause).__name__} at {frame.filename}:"
        f"{frame.lineno}. --log-messages shows the details, which may quote the message."
    )


async def _as_rasa_fails(_: Request, error: HTTPException) -> Response:
    code = error.status_code
    reason = HTTPStatus(code).phrase.replace(" ", "")
    failure = Failure(reason=reason, message=error.detail, code=code)
    return _reply(failure, status_code=code, headers=error.headers)


def _reply(content: BaseModel, **options: Any) -> Response:
    return Response(content.model_dump_json(), media_type="application/json", **options)
