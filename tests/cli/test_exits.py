"""Status 1 means a verdict. Nothing else, in the command or around it, ends with it."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import tabulate

import intentbench

CHECKOUT = Path(__file__).resolve().parents[2]
CHINESE = "text,intent\n多少钱,价格\n价格是多少,价格\n我要退款,退款\n请退钱,退款\n"


def command(*arguments, env=None, **streams):
    """In a process of its own, which has real streams."""
    env = os.environ | {"PYTHONPATH": str(CHECKOUT)} | (env or {})
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    line = [sys.executable, "-m", "intentbench", *map(str, arguments)]
    return subprocess.run(line, env=env, check=False, **streams)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_the_version_and_the_public_names_can_be_asked_for(cli):
    outcome = cli("--version")

    assert (outcome.status, outcome.out) == (0, f"intentbench {version('intentbench')}\n")
    assert intentbench.__version__ == version("intentbench")
    assert {*intentbench.__all__, "__version__"} <= set(dir(intentbench))
    assert "import_module" not in dir(intentbench)


@pytest.mark.parametrize("fault", [KeyError, EOFError, BrokenPipeError, MemoryError])
def test_an_unexpected_error_is_called_ours_and_exits_with_4(cli, monkeypatch, fault):
    def fail(*_, **__):
        raise fault("boom")

    monkeypatch.setattr(tabulate, "_format_table", fail)
    brief = cli("table", "qi2020/8", "--format", "latex")
    monkeypatch.setenv("INTENTBENCH_TRACEBACK", "1")
    full = cli("table", "qi2020/8", "--format", "latex")

    assert (brief.status, full.status) == (4, 4)
    for words in (fault.__name__, "a fault in intentbench", "INTENTBENCH_TRACEBACK=1"):
        assert words in brief.err
    assert ("in fail" in brief.err, "in fail" in full.err) == (False, True)


class Quitter:
    def __init__(self, status):
        self.status = status

    def fit(self, texts, intents, *, seed):
        sys.exit(self.status)

    def predict(self, texts):
        return []


@pytest.mark.parametrize("status", [0, 1])
def test_a_model_that_ends_the_process_gives_no_verdict(cli, project, status):
    project('[models.quitter]\nclass = "tests.cli.test_exits:Quitter"')

    outcome = cli("run", "--model", "quitter", "--set", f"status={status}")

    assert outcome.status == 2
    assert "test_exits.py" in outcome.err


def test_what_is_redirected_is_utf_8_whatever_the_systems_encoding(tmp_path):
    (bot := tmp_path / "bot.csv").write_text(CHINESE, encoding="utf-8")
    intentbench.train(bot, tmp_path / "model", "tfidf")

    done = command("predict", tmp_path / "model", "--file", bot, env={"PYTHONIOENCODING": "cp1252"})

    assert done.returncode == 0
    assert "我要退款,退款" in done.stdout.decode()


@pytest.mark.parametrize("arguments", ["--help", "run --help", "list models"])
def test_a_closed_pipe_is_no_fault(closed_pipe, arguments):
    done = command(*arguments.split(), stdout=closed_pipe)

    assert (done.returncode, done.stderr) == (0, b"")


def test_a_closed_pipe_hides_no_verdict_and_no_error(closed_pipe, tmp_path):
    (bot := tmp_path / "bot.csv").write_text(f"{CHINESE}多少钱,退款\n", encoding="utf-8")
    exact = ("--ignore", "suspect-label", "--ignore", "overlap")

    assert command("audit", bot, *exact, stdout=closed_pipe).returncode == 1
    assert command("show", "missing.csv", stderr=closed_pipe).returncode == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_to_a_full_disk_is_an_error():
    with Path("/dev/full").open("w") as full:
        done = command("list", "models", stdout=full)

    assert done.returncode == 2
    assert b"cannot be written" in done.stderr
