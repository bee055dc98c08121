"""The server of `intentbench serve`, which answers as Rasa's HTTP API does about intents."""

import asyncio
import copy
import errno
import hmac
import ipaddress
import json
import os
import re
import signal
import socket
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from importlib.metadata import version
from types import FrameType
from typing import Any, Literal, Self

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from uvicorn.protocols.http.h11_impl import H11Protocol

from intentbench.core.errors import InputError, warn
from intentbench.core.threshold import answer_at
from intentbench.data.formats import limits
from intentbench.data.formats.utterances import OUT_OF_SCOPE, RASA_FALLBACK, clean
from intentbench.models.protocol import Ranking
from intentbench.models.services.credentials import optional_secret
from intentbench.models.trained import TrainedModel
from intentbench.support.digest import digest
from intentbench.support.progress import announce

# The release whose answers this server follows.
RASA_VERSION = "3.6.21"
# As many as Rasa ranks by default.
RANKED_INTENTS = 10
# What a button sends, as in /order@0.9{"size": "large"}.
_PAYLOAD = re.compile(r"/(?P<intent>[^{@]+)(?:@(?P<confidence>[0-9.]+))?(?P<entities>\{.+\})?")

# Concurrent requests are gathered into batches, which a model answers much faster.
LARGEST_BATCH = 64
# Clients that were just answered tend to ask again at once. The next batch waits for them for at
# most this share of the time that the last one took.
PATIENCE = 0.25

# Room for the longest text, even if JSON spells each of its characters in 12 bytes.
LARGEST_BODY = 128 * 1024

_EXPECTED = (
    'Send JSON such as {"text": "I lost my card"}, '
    f"with at most {limits.LENGTH.most:,} characters of text."
)
_TOKEN_PARAMETER = {
    "name": "token",
    "in": "query",
    "schema": {"type": "string"},
    "description": "Needed if the server was started with one.",
}

# Swagger UI replaces this once it has loaded.
_DOCS_WITHOUT_SCRIPTS = (
    "This page needs scripts from cdn.jsdelivr.net, which have not loaded. Without a network, "
    'read <a href="openapi.json">openapi.json</a>, which describes the same API.'
)

TOKEN_VARIABLE = "INTENTBENCH_TOKEN"
# Past this many open connections, a request gets 503 rather than a place in an endless queue.
MOST_CONNECTIONS = 1000
# A request must arrive whole in this time, or silent clients could hold every connection.
SECONDS_TO_ARRIVE = 10
# Less than the 30 seconds after which Kubernetes kills a process.
SECONDS_TO_FINISH = 25
# More than the minute for which proxies keep an idle connection, or they would race its closing.
SECONDS_KEPT_ALIVE = 75
HIGHEST_PORT = 65_535


class ParseRequest(BaseModel):
    """A user's message. Other fields, such as `message_id`, are ignored."""

    text: str = Field(max_length=limits.LENGTH.most, examples=["I lost my card"])


class Intent(BaseModel):
    name: str | None
    confidence: float


class Parsed(BaseModel):
    """A message's intent, and the likeliest intents, best first.

    A message like the model's out-of-scope examples gets the intent `out_of_scope`. One that it is
    unsure of gets `nlu_fallback`, with the threshold as its confidence. An empty message has the
    intent null. Only a button's payload, such as `/order{"size": "large"}`, has entities.
    """

    text: str
    intent: Intent
    entities: list[dict[str, object]] = Field(default_factory=list)
    intent_ranking: list[Intent]

    @classmethod
    def of(cls, text: str, ranking: Ranking, threshold: float, *, knows_out_of_scope: bool) -> Self:
        """`ranking` is the model's own, before any threshold."""
        intents = [Intent(name=name, confidence=share) for name, share in ranking.intents if name]
        guess, confidence = ranking.answer
        if guess is None and knows_out_of_scope:
            rest = 1 - intents[0].confidence if intents else confidence
            intents.insert(0, Intent(name=OUT_OF_SCOPE, confidence=rest))
        elif answer_at(guess, confidence, threshold) is None:
            intents.insert(0, Intent(name=RASA_FALLBACK, confidence=threshold))
        return cls(text=text, intent=intents[0], intent_ranking=intents)

    @classmethod
    def of_payload(cls, text: str) -> Self | None:
        """What a payload says, or `None`. As in a Rasa with no domain, it may name any intent."""
        if not (payload := _PAYLOAD.match(text.strip())):
            return None
        intent = Intent(name=payload["intent"].strip(), confidence=0)
        with suppress(ValueError):
            intent.confidence = min(1.0, float(payload["confidence"] or 1))
        given: dict[str, object] = {}
        with suppress(ValueError):
            given = from_json(payload["entities"] or "{}")
        start, end = payload.span("entities")
        place = {"start": start, "end": end, "extractor": "RegexMessageHandler"}
        entities: list[dict[str, object]] = [
            {"entity": name, "value": value, **place}
            for name, values in given.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        return cls(text=payload.string, intent=intent, entities=entities, intent_ranking=[intent])

    @classmethod
    def empty(cls, text: str) -> Self:
        return cls(text=text, intent=Intent(name=None, confidence=0), intent_ranking=[])


class Status(BaseModel):
    """The loaded model. `model_id` changes whenever its files or its threshold do."""

    file: str = Field(serialization_alias="model_file")
    id: str = Field(serialization_alias="model_id")
    num_active_training_jobs: int = 0


class ErrorReply(BaseModel):
    """Why a request was not answered."""

    status: Literal["failure"] = "failure"
    reason: str
    message: str
    code: int


class Batcher:
    """Calls `work` with one batch at a time, in a thread, so that the server goes on listening."""

    def __init__(self, work: Callable[[list[str]], Sequence[Ranking]]) -> None:
        self._work = work
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[tuple[str, asyncio.Future[Ranking]]] = []
        self._worker: asyncio.Task[None] | None = None
        self._expected = 0
        self._is_full = asyncio.Event()

    async def ask(self, text: str) -> Ranking:
        future: asyncio.Future[Ranking] = asyncio.get_running_loop().create_future()
        self._waiting.append((text, future))
        if len(self._waiting) >= self._expected:
            self._is_full.set()
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work_while_asked())
        return await future

    async def _work_while_asked(self) -> None:
        while batch := self._waiting[:LARGEST_BATCH]:
            del self._waiting[:LARGEST_BATCH]
            started = time.monotonic()
            await self._answer(batch)
            self._expected = min(LARGEST_BATCH, len(batch) + len(self._waiting))
            if len(self._waiting) < self._expected:
                self._is_full.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(PATIENCE * (time.monotonic() - started)):
                        await self._is_full.wait()

    async def _answer(self, batch: list[tuple[str, asyncio.Future[Ranking]]]) -> None:
        texts, loop = [text for text, _ in batch], asyncio.get_running_loop()
        try:
            answers = await loop.run_in_executor(self._thread, self._work, texts)
        except Exception as error:
            if len(batch) > 1:
                # A text that breaks the model must not fail the others.
                for each in batch:
                    await self._answer([each])
            elif not batch[0][1].done():
                batch[0][1].set_exception(error)
            return
        for (_, future), answer in zip(batch, answers, strict=True):
            if not future.done():
                future.set_result(answer)


_FAILURES: dict[int | str, dict[str, Any]] = {
    code: {"model": ErrorReply} for code in (400, 401, 413, 500)
}
# Rasa takes JSON under any content type, so the body is read by hand and described here.
_BODY = {
    "required": True,
    "content": {"application/json": {"schema": ParseRequest.model_json_schema()}},
}


def build_app(
    model: TrainedModel, name: str, token: str, log_messages: bool, origins: Sequence[str] = ()
) -> FastAPI:
    """The FastAPI app that serves `model`.

    `name` is what `/status` calls the model. An empty `token` lets every request in.
    `origins` are the sites whose pages may call it.
    """
    app = FastAPI(
        title="intentbench",
        description="Finds a message's intent, and answers as a Rasa server does.",
        version=version("intentbench"),
        docs_url=None,
        redoc_url=None,
        # A redirect would repeat the token.
        redirect_slashes=False,
        exception_handlers={HTTPException: _as_rasa_fails},
    )
    if origins:
        app.add_middleware(
            CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"]
        )
    # Rasa tells a learnt refusal from a doubt, so the threshold is applied after the model answers.
    guesser = copy.copy(model)
    guesser.threshold = 0
    knows = any(row.intent is None for row in model.examples or ())
    batcher = Batcher(lambda texts: guesser.rankings(texts, RANKED_INTENTS))

    @app.post(
        "/model/parse",
        response_model=Parsed,
        responses=_FAILURES,
        openapi_extra={"requestBody": _BODY, "parameters": [_TOKEN_PARAMETER]},
    )
    async def parse(request: Request) -> Response:
        """Find the intent of one message."""
        body = await _read_body(request)
        _check_token(request, token, body)
        if request.query_params.get("emulation_mode"):
            raise HTTPException(
                400, "Only Rasa's own format is supported. Leave out emulation_mode."
            )
        text, cleaned = _read_text(body)
        if not cleaned:
            return _reply(Parsed.empty(text))
        if payload := Parsed.of_payload(text):
            return _reply(payload)
        try:
            ranking = await batcher.ask(cleaned)
        except Exception as error:
            announce(f"Error: {error if log_messages else _without_text(error)}")
            raise HTTPException(500, "The model failed. See the server's log.") from None
        if log_messages:
            answer = ranking.answer._replace(intent=answer_at(*ranking.answer, model.threshold))
            announce(json.dumps({"text": text} | answer._asdict(), ensure_ascii=False))
        return _reply(Parsed.of(text, ranking, model.threshold, knows_out_of_scope=knows))

    @app.get("/status", openapi_extra={"parameters": [_TOKEN_PARAMETER]})
    async def status(request: Request) -> Status:
        """Say which model is loaded."""
        _check_token(request, token)
        return Status(file=name, id=digest(model.checksum, model.threshold)[:32])

    @app.get("/version")
    async def rasa_version() -> dict[str, str]:
        """Say which release of Rasa the answers follow. It needs no token."""
        return dict.fromkeys(["version", "minimum_compatible_version"], RASA_VERSION)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        page = bytes(get_swagger_ui_html(openapi_url="openapi.json", title=app.title).body).decode()
        place = '<div id="swagger-ui">'
        return HTMLResponse(page.replace(place, place + _DOCS_WITHOUT_SCRIPTS))

    # Checks of a Rasa server look at the root, and many monitors send HEAD.
    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> dict[str, str]:
        """Say that the model is loaded and the server is listening. It needs no token."""
        return {"status": "ok"}

    return app


def _check_token(request: Request, token: str, body: bytes = b"") -> None:
    if not token:
        return
    scheme, _, credential = request.headers.get("authorization", "").partition(" ")
    given = [request.query_params.get("token", ""), credential * (scheme.lower() == "bearer")]
    # Rasa's own client, which asks another server for intents, puts it in the body.
    with suppress(ValueError, AttributeError):
        given.append(str(from_json(body).get("token") or ""))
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
    failure = ErrorReply(reason=reason, message=error.detail, code=code)
    return _reply(failure, status_code=code, headers=error.headers)


def _reply(content: BaseModel, **options: Any) -> Response:
    return Response(content.model_dump_json(), media_type="application/json", **options)


def read_token() -> str:
    token = optional_secret(TOKEN_VARIABLE)
    # A secret that failed to reach the variable must not leave the server open.
    if not token and TOKEN_VARIABLE in os.environ:
        raise InputError(f"{TOKEN_VARIABLE} is set, but empty. Give it a token, or unset it.")
    return token


def read_origins(origins: str | Sequence[str]) -> list[str]:
    """Origins as a browser sends them. Any other spelling would be refused in silence."""
    origins = [origins] if isinstance(origins, str) else origins
    for origin in origins:
        if not re.fullmatch(r"\*|[\w+.-]+://[^/*?#\s,]+/?", origin):
            raise InputError(
                f"--cors {origin} is not an origin. Give a scheme, a host and any port, such as "
                'http://localhost:3000, or "*" for every site.'
            )
    return [origin.lower().removesuffix("/") for origin in origins]


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= HIGHEST_PORT:
        raise InputError(f"The port is {port}. Give a number from 0 to {HIGHEST_PORT}.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} on {host} is in use. Stop what is using it, or give another --port."
            ) from error
        raise InputError(
            f'Cannot listen on port {port} of "{host}" ({error}). Check --host and --port.'
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket, *, has_token: bool) -> None:
    host, port = listener.getsockname()[:2]
    if not has_token and not ipaddress.ip_address(host).is_loopback:
        warn(
            f"Anyone who can reach port {port} can ask the model. Set {TOKEN_VARIABLE} to "
            "require a token."
        )
    config = uvicorn.Config(
        app,
        http=_Connection,
        ws="none",
        # The access log would show each URL, and so the token.
        access_log=False,
        log_level="warning",
        limit_concurrency=MOST_CONNECTIONS,
        timeout_keep_alive=SECONDS_KEPT_ALIVE,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
    )
    _Server(config).run([listener])


class _Connection(H11Protocol):
    """Uvicorn's connection by h11, which bounds the headers' size, with a deadline for a request.

    Uvicorn's own timeout covers only the silence that follows a reply.
    """

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch(is_arriving=True)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._watch(is_arriving=False)

    def handle_events(self) -> None:
        super().handle_events()
        is_answering = self.cycle and not (self.cycle.more_body or self.cycle.response_complete)
        self._watch(is_arriving=not (is_answering or self.timeout_keep_alive_task))

    def _watch(self, *, is_arriving: bool) -> None:
        if is_arriving:
            self._deadline = self._deadline or self.loop.call_later(
                SECONDS_TO_ARRIVE, self.transport.close
            )
        elif self._deadline:
            self._deadline.cancel()
            self._deadline = None


class _Server(uvicorn.Server):
    """Uvicorn's server, which says where it listens, and takes SIGTERM as a clean exit."""

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        host, port = self.servers[0].sockets[0].getsockname()[:2]
        announce(
            f"Listening on http://{f'[{host}]' if ':' in host else host}:{port}\nPOST a message to "
            "/model/parse to get its intent; /docs describes the API. Ctrl-C stops the server."
        )

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Uvicorn would raise the signal again after stopping, which looks like a failure.
        if sig == signal.SIGTERM:
            self.should_exit = True
        else:
            super().handle_exit(sig, frame)
