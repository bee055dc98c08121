"""A server on 127.0.0.1 that the stand-ins for each service are built on."""

import json
import re
import sys
import threading
from collections import Counter
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

# It has characters that URLs and JSON escape.
SECRET = "s3cr3t/Zq7+Kx9=Wv"


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body)

    def __str__(self):
        return f"{self.method} {self.path} {self.query} {self.body.decode()}"


class RefusalError(Exception):
    def __init__(self, status, message, headers=None, body=None):
        self.status, self.headers = status, headers or {}
        self.body = body or {"error": {"code": status, "message": message}}


@dataclass
class Fault:
    """Fails `times` requests that match `pattern`. With `after`, their work is done first."""

    pattern: str
    status: int
    times: float = float("inf")
    headers: dict | None = None
    after: bool = False
    body: dict | None = None


def require(condition, message, status=400):
    if not condition:
        raise RefusalError(status, message)


def route(method, pattern):
    def mark(function):
        function.route = (method, pattern)
        return function

    return mark


def best_match(examples, text):
    """The intent that shares most words with `text`, and their share. It may be `None`."""
    words = text.lower().split()
    shared = Counter()
    for intent, texts in examples.items():
        shared[intent] = len(set(words) & set(" ".join(texts).lower().split()))
    intent, count = shared.most_common(1)[0]
    return (intent, count / len(words)) if count else (None, 0.0)


class Loopback:
    """A subclass marks its routes, and notes each text that it classifies in `asked`."""

    wrong_credential_status = 401

    def __init__(self):
        self.requests = []
        self.faults = []
        self.asked = []
        self.before_each_request = lambda request: None
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.002], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, *arguments, **options):
        self.faults.append(Fault(*arguments, **options))

    def sent(self, pattern):
        return [request for request in self.requests if re.search(pattern, str(request))]

    def authorise(self, request):
        require(request.headers["Authorization"] == f"Bearer {SECRET}", "Unauthorised", 401)

    def answer(self, request):
        self.requests.append(request)
        self.before_each_request(request)
        try:
            self._inject(request, after=False)
            self.authorise(request)
            reply = self._dispatch(request)
            self._inject(request, after=True)
        except RefusalError as refusal:
            return refusal.status, refusal.body, refusal.headers
        return reply if isinstance(reply, tuple) else (200, reply, {})

    def _dispatch(self, request):
        for name in dir(type(self)):
            method, pattern = getattr(getattr(type(self), name), "route", ("", ""))
            if method == request.method and (match := re.fullmatch(pattern, request.path)):
                return getattr(self, name)(request, *match.groups())
        raise RefusalError(404, f"No route for {request.method} {request.path}")

    def _inject(self, request, after):
        for fault in self.faults:
            if fault.after == after and fault.times and re.search(fault.pattern, str(request)):
                fault.times -= 1
                # Like a careless gateway, it repeats the request with its credentials.
                keys = [value for name, value in request.headers.items() if name[-3:] in "ionKey"]
                said = f"{keys} {request.target}"
                raise RefusalError(fault.status, said, fault.headers, fault.body)


class _Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """A client may hang up, as ours does at its deadline."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        status, reply, headers = self.server.service.answer(request)
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815

    def log_message(self, *_):
        pass
