import csv
import os
import socket

import pytest
import tomlkit

from intentbench.models.services import calling
from intentbench.registry.loading import bundled_registry
from tests.models.services.loopback import SECRET

pytest.register_assert_rewrite("tests.models.services.behaviour")

SERVICES = ("AZURE_", "DIALOGFLOW_", "GOOGLE_", "OPENAI_", "RASA_", "WATSON_")


class Clock:
    """Time that passes only in sleep, and at once."""

    def __init__(self):
        self.now = 0.0

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(calling, "sleep", clock.sleep)
    monkeypatch.setattr(calling, "monotonic", lambda: clock.now)
    monkeypatch.setattr(calling, "_next_turns", {})
    return clock


@pytest.fixture
def offline(monkeypatch):
    """The developer's own accounts are out of sight, and no other host can be looked up."""
    for variable in [name for name in os.environ if name.startswith(SERVICES)]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("no_proxy", "*")
    look_up = socket.getaddrinfo

    def look_up_loopback(host, *arguments, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up_loopback)


@pytest.fixture
def server(request, clock, offline, monkeypatch):
    """The test class's `stand_in`, running, with its credential in the environment."""
    stand_in = request.cls.stand_in()
    monkeypatch.setenv(stand_in.variable, SECRET)
    yield stand_in
    stand_in.stop()


@pytest.fixture
def entry(server):
    return bundled_registry().model(server.model).with_settings(server.settings())


@pytest.fixture
def run(cli, server, tmp_path, monkeypatch):
    """`intentbench run` on some rows, against the server."""
    from tests.models.services.behaviour import TEST, TRAIN

    monkeypatch.chdir(tmp_path)

    def run(*options, train=TRAIN, test=TEST, **settings):
        for name, rows in {"train.csv": train, "test.csv": test or ()}.items():
            with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
                cells = [(row.text, row.intent or "out_of_scope") for row in rows]
                csv.writer(file).writerows([("text", "intent"), *cells])
        bot = {"base": server.model, "settings": server.settings() | settings}
        (tmp_path / "intentbench.toml").write_text(tomlkit.dumps({"models": {"bot": bot}}))
        tested = ["--test", "test.csv"] if test else []
        outcome = cli("run", "train.csv", *tested, "--model", "bot", "--json", *options)
        outcome.result = outcome.json["results"][0] if outcome.status == 0 else None
        return outcome

    return run
