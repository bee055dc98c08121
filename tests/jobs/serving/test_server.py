"""`intentbench serve`, as a real process on a free port of the loopback address."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import requests

import intentbench
from tests import toys
from tests.jobs.serving.conftest import ROWS
from tests.processes import wait_until

pytest.importorskip("fastapi", reason="it needs the `serve` extra")
pytest.importorskip("uvicorn", reason="it needs the `serve` extra")

TOKEN, THRESHOLD = "s3cret+/=token", 0.4
SITE = "http://localhost:3000"
SURE = "I forgot my password"
SLOW_MODEL = """
import pathlib, time

class Slow:
    def fit(self, texts, intents, *, seed): ...
    def save(self, folder): ...
    def predict(self, texts):
        if "crash on this" in texts:
            raise ValueError(texts)
        if "wait" in texts:
            pathlib.Path("began").touch()
            while not pathlib.Path("go").exists():
                time.sleep(0.02)
        return [("book", 0.9)] * len(texts)
"""
REFUSING_MODEL = """
class Refusing:
    def fit(self, texts, intents, *, seed): ...
    def save(self, folder): ...
    def predict(self, texts): ...
    def rank_intents(self, texts, top):
        guess = ("book", 0.25)
        return [((None, 0.25) if "love" in text else guess, [guess]) for text in texts]
"""


class Server:
    def __init__(self, process, log):
        self.process, self.log = process, log
        wait_until(lambda: "Listening" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        self.url, port = re.search(r"http://127\.0\.0\.1:(\d+)", log.read_text()).group(0, 1)
        self.address = "127.0.0.1", int(port)
        self.session = requests.Session()
        self.session.trust_env = False

    def send(self, method, path, **options):
        return self.session.request(method, self.url + path, timeout=60, **options)

    def post(self, **options):
        return self.send("POST", "/model/parse", **{"params": {"token": TOKEN}} | options)

    def parse(self, text):
        return self.post(json={"text": text}).json()

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(self.address) == 0


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def serving(folder, *flags, **environment):
    log = folder.parent / "server.log"
    with log.open("w") as file:
        process = subprocess.Popen(
            [sys.executable, "-m", "intentbench", "serve", folder, "--port=0", *flags],
            cwd=folder.parent,
            env=os.environ | environment,
            stdout=file,
            stderr=file,
            # A test run that was started in the background inherits an ignored Ctrl-C.
            preexec_fn=hear_ctrl_c if os.name == "posix" else None,
        )
    try:
        yield Server(process, log)
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "my-bot"
    intentbench.train("example", folder, "tfidf", threshold=THRESHOLD)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with serving(folder, f"--cors={SITE}/", INTENTBENCH_TOKEN=TOKEN) as server:
        yield server


class TestAnswers:
    def test_they_have_rasas_shape(self, server, folder):
        [ranking] = intentbench.load_model(folder).rank(SURE, 10)
        ranked = [{"name": name, "confidence": pytest.approx(share)} for name, share in ranking]

        assert ranked[0]["name"] == "reset_password"
        assert server.parse(SURE) == {
            "text": SURE,
            "intent": ranked[0],
            "entities": [],
            "intent_ranking": ranked,
        }

    def test_the_fallback_leads_the_ranking_with_the_threshold_as_its_confidence(self, server):
        parsed = server.parse("zzz")
        fallback, guess, *_ = parsed["intent_ranking"]

        assert parsed["intent"] == fallback == {"name": "nlu_fallback", "confidence": THRESHOLD}
        assert 0 < guess["confidence"] < THRESHOLD

    @pytest.mark.parametrize("text", ["", " \n"])
    def test_an_empty_text_has_no_intent(self, server, text):
        assert server.parse(text)["intent"] == {"name": None, "confidence": 0}

    @pytest.mark.parametrize(
        ("text", "name", "confidence"),
        [
            ("/restart", "restart", 1),
            (" /faq/hours@0.25 ", "faq/hours", 0.25),
            ("/greet@7", "greet", 1),
            ("/greet@1.2.3", "greet", 0),
            ("/greet{broken}", "greet", 1),
            ("/greet{%s}" % ('"a": {' * 1000), "greet", 1),
        ],
        ids=lambda value: str(value)[:20],
    )
    def test_a_payload_names_its_own_intent(self, server, text, name, confidence):
        intent = {"name": name, "confidence": confidence}

        assert server.parse(text) == {
            "text": text.strip(),
            "intent": intent,
            "entities": [],
            "intent_ranking": [intent],
        }

    def test_a_payload_gives_an_entity_for_each_value(self, server):
        place = {"start": 6, "end": 32, "extractor": "RegexMessageHandler"}

        assert server.parse('/order{"size": "L", "n": [1, 2]}')["entities"] == [
            {"entity": name, "value": value, **place}
            for name, value in [("size", "L"), ("n", 1), ("n", 2)]
        ]

    def test_a_learnt_refusal_is_not_the_fallback(self, project, tmp_path):
        Path("refusing_model.py").write_text(REFUSING_MODEL)
        project('[models.refusing]\nclass = "refusing_model:Refusing"')
        intentbench.train(toys.write_csv("bot.csv", ROWS), "kept", "refusing", threshold=0.5)

        with serving(tmp_path / "kept") as server:
            learnt, unsure = server.parse("what is love"), server.parse("hmm")

        assert learnt["intent_ranking"] == [
            {"name": "out_of_scope", "confidence": 0.75},
            {"name": "book", "confidence": 0.25},
        ]
        assert unsure["intent"] == {"name": "nlu_fallback", "confidence": 0.5}

    @pytest.mark.parametrize(("token", "status"), [(TOKEN, 200), ("wrong", 401), (None, 401)])
    def test_rasas_own_client_sends_the_token_in_the_body(self, server, token, status):
        body = {"token": token, "text": SURE, "message_id": "1"}

        assert server.post(json=body, params={}).status_code == status

    def test_json_is_taken_as_curl_sends_it_and_in_chunks(self, server):
        body = json.dumps({"text": SURE, "message_id": "1"}).encode()
        form = {"Content-Type": "application/x-www-form-urlencoded"}

        assert server.post(data=body, headers=form).json() == server.parse(SURE)
        assert server.post(data=iter([body[:5], body[5:]])).json() == server.parse(SURE)

    def test_the_longest_text_fits_however_it_is_spelt(self, server):
        assert server.parse("😀" * 10_000)["text"] == "😀" * 10_000

    def test_concurrent_clients_each_get_their_own(self, server, folder):
        texts = [row.text for row in intentbench.load_split("example").test]

        with ThreadPoolExecutor(8) as clients:
            names = [each["intent"]["name"] for each in clients.map(server.parse, texts)]

        expected = intentbench.predict(folder, texts)
        assert names == [each.intent or "nlu_fallback" for each in expected]

    def test_our_rasa_adapter_gives_the_score_of_run(self, server, monkeypatch):
        monkeypatch.setenv("RASA_URL", server.url)
        monkeypatch.setenv("RASA_TOKEN", TOKEN)
        at_threshold = "in_scope_accuracy", "oos_recall", "mcc"

        [direct] = intentbench.run("example", "tfidf", threshold=THRESHOLD)
        [served] = intentbench.run("example", "rasa-server", settings={"existing": True})

        assert 0 < direct.metrics["oos_recall"] < 1
        for metric in at_threshold:
            assert served.metrics[metric] == direct.metrics[metric]

    def test_with_no_threshold_every_score_is_that_of_run(self, folder, tmp_path, monkeypatch):
        monkeypatch.delenv("INTENTBENCH_TOKEN", raising=False)
        (tmp_path / "bot").symlink_to(folder)
        [direct] = intentbench.run("example", "tfidf")

        with serving(tmp_path / "bot", "--threshold=0", "--log-messages") as server:
            monkeypatch.setenv("RASA_URL", server.url)
            [served] = intentbench.run("example", "rasa-server", settings={"existing": True})
            server.parse("my\x1b name")

        assert served.metrics == pytest.approx(direct.metrics)
        assert json.loads(server.log.read_text().splitlines()[-1])["text"] == "my\x1b name"


class TestRefusals:
    @pytest.mark.parametrize(
        "body",
        [
            b"",
            b"hello",
            b"[]",
            b"{}",
            b'{"text": null}',
            b'{"text": 5}',
            b'{"text": "caf\xe9"}',
            b'{"text": "\\ud83d"}',
            b'{"text": "a\\u0000"}',
            b'{"text": "%s"}' % (b"a" * 10_001),
            b'{"text": "a", "deep": %s}' % (b"[" * 50_000),
        ],
        ids=lambda body: repr(body[:20]),
    )
    def test_a_malformed_body_gets_400(self, server, body):
        reply = server.post(data=body)

        assert (reply.status_code, reply.json()["status"]) == (400, "failure")

    @pytest.mark.parametrize("send", [b"".join, iter], ids=["whole", "chunked"])
    def test_an_oversized_body_gets_413(self, server, send):
        chunks = [b'{"text": "hi", "more": "', *[b"a" * 100_000] * 20, b'"}']

        assert server.post(data=send(chunks)).status_code == 413

    def test_a_declared_size_is_refused_before_the_body_comes(self, server):
        with socket.create_connection(server.address, timeout=60) as client:
            client.sendall(
                b"POST /model/parse HTTP/1.1\r\nHost: x\r\nContent-Length: 999999999\r\n"
                b"Authorization: Bearer %s\r\n\r\n" % TOKEN.encode()
            )

            assert client.recv(12) == b"HTTP/1.1 413"

    def test_another_vendors_format_is_not_pretended(self, server):
        query = {"token": TOKEN, "emulation_mode": "luis"}

        assert server.post(json={"text": SURE}, params=query).status_code == 400

    @pytest.mark.parametrize("token", [None, "", "wrong", TOKEN[:-1], "pässword"])
    def test_a_wrong_token_gets_401(self, server, token):
        assert server.post(json={"text": SURE}, params={"token": token}).status_code == 401
        assert server.send("GET", "/status", params={"token": token}).status_code == 401


def test_health_and_the_description_need_no_token(server):
    described = server.send("GET", "/openapi.json").json()

    assert [server.send("GET", path).status_code for path in ("/", "/health", "/docs")] == [200] * 3
    assert server.send("HEAD", "/health").status_code == 200
    assert set(described["paths"]) == {"/model/parse", "/status", "/version", "/health"}
    assert described["info"]["version"] == intentbench.__version__


def test_the_version_is_rasas(server):
    assert server.send("GET", "/version").json() == {
        "version": "3.6.21",
        "minimum_compatible_version": "3.6.21",
    }


def test_the_page_of_docs_explains_itself_until_its_scripts_load(server):
    page = server.send("GET", "/docs").text

    assert re.search(r'<div id="swagger-ui">[^<]+not loaded[^<]+<a href="openapi.json"', page)


class TestBrowsers:
    def allowed(self, server, origin):
        asking = {
            "Origin": origin,
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization,content-type",
        }
        replies = [
            server.send("OPTIONS", "/model/parse", headers=asking),
            server.post(json={"text": SURE}, headers={"Origin": origin}),
            server.post(data=b"broken", headers={"Origin": origin}),
        ]
        return [each.headers.get("Access-Control-Allow-Origin") for each in replies]

    def test_only_the_named_site_may_call(self, server):
        assert self.allowed(server, SITE) == [SITE] * 3
        assert self.allowed(server, "http://localhost:4000") == [None] * 3

    def test_by_default_none_may(self, folder, tmp_path):
        with serving(shutil.copytree(folder, tmp_path / "kept")) as server:
            assert self.allowed(server, SITE) == [None] * 3


def test_requests_that_never_arrive_are_dropped_and_idle_clients_are_kept(server):
    head = b"POST /model/parse HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n"
    health = b"HEAD /health HTTP/1.1\r\nHost: x\r\n\r\n"
    with ExitStack() as stack:
        idle, second, *stalled = (
            stack.enter_context(socket.create_connection(server.address, timeout=30))
            for _ in range(5)
        )
        for client in (idle, second):
            client.sendall(health)
            assert client.recv(1000).startswith(b"HTTP/1.1 200")
        stalled.append(second)
        for client, start in zip(stalled, [b"", head[:9], head + b"{", head[:9]], strict=True):
            client.sendall(start)

        assert [client.recv(1) for client in stalled] == [b""] * 4
        idle.sendall(health)
        assert idle.recv(1000).startswith(b"HTTP/1.1 200")


def test_the_log_holds_no_message_token_or_traceback(server):
    server.parse(SURE)
    server.post(data=b'{"text": ["password"]}')
    server.send("GET", "/absent", params={"token": TOKEN})
    with socket.create_connection(server.address) as client:
        client.sendall(
            b"POST /model/parse HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n"
            b'Authorization: Bearer %s\r\n\r\n{"text": "password' % TOKEN.encode()
        )
    server.parse(SURE)

    assert not re.search("password|s3cret|Traceback", server.log.read_text())


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals")
def test_it_outlives_a_crash_and_finishes_its_requests_on_sigterm(project, tmp_path):
    Path("slow_model.py").write_text(SLOW_MODEL)
    project('[models.slow]\nclass = "slow_model:Slow"')
    intentbench.train(toys.write_csv("bot.csv", ROWS), "kept", "slow")

    with serving(tmp_path / "kept") as server, ThreadPoolExecutor() as clients:
        crashed = server.post(json={"text": "crash on this"})
        waiting = clients.submit(server.parse, "wait")
        wait_until(Path("began").exists)
        health = server.send("GET", "/health")
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: not server.is_listening())
        Path("go").touch()

        assert waiting.result()["intent_ranking"] == [{"name": "book", "confidence": 0.9}]
        assert server.process.wait(60) == 0
    assert (crashed.status_code, health.status_code) == (500, 200)
    assert "ValueError at" in server.log.read_text()
    assert "crash on this" not in server.log.read_text()


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals")
def test_ctrl_c_says_that_the_server_stopped_and_promises_no_resuming(folder, tmp_path):
    with serving(shutil.copytree(folder, tmp_path / "kept")) as server:
        assert server.send("GET", "/health").ok
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 130

    assert server.log.read_text().splitlines()[-1] == "The server has stopped."
    assert "Interrupted" not in server.log.read_text()


class TestStarting:
    def test_a_port_in_use_is_named(self, server, folder, cli):
        outcome = cli("serve", folder, "--port", server.address[1])

        assert (outcome.status, f"Port {server.address[1]}" in outcome.err) == (2, True)

    def test_an_empty_token_does_not_leave_it_open(self, cli, monkeypatch):
        monkeypatch.setenv("INTENTBENCH_TOKEN", "")

        assert "is set, but empty" in cli("serve", "absent", "--port=0").err

    @pytest.mark.parametrize(
        ("flag", "problem"),
        [
            ("--port=70000", "from 0 to 65535"),
            ("--port=0", "no model.json"),
            ("--cors=localhost:3000", "is not an origin"),
        ],
    )
    def test_a_wrong_port_or_folder_is_an_error(self, cli, flag, problem):
        outcome = cli("serve", "absent", flag)

        assert (outcome.status, problem in outcome.err) == (2, True)

    def test_a_missing_extra_is_named(self, cli, monkeypatch):
        monkeypatch.setitem(sys.modules, "uvicorn", None)

        assert "needs the `serve` extra" in cli("serve", "absent", "--port=0").err
