"""The plugin is loaded into other people's test suites, and must leave them alone."""

import json
import os
import signal
import sys
import time

import pytest

from intentbench.plugin.selection import asks_for
from tests.processes import wait_until

GATE_WITH_NO_DATA = '[gates.bot]\ndata = "absent.csv"\nmodel = "probe"\n'
THEIR_TESTS = """
import pytest

@pytest.mark.unit
@pytest.mark.benchmark_io
def test_theirs(): pass
"""
# Loaded before any installed plugin, so it sees all that they do.
SPY = """
import json, signal, sys

opened = []
sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
set_handler, handled = signal.signal, []
signal.signal = lambda number, handler: handled.append(int(number)) or set_handler(number, handler)

def pytest_unconfigure():
    with open("seen.json", "w") as file:
        json.dump({"modules": list(sys.modules), "opened": opened, "handled": handled}, file)
"""
DEAF_TESTS = """
import contextlib, pathlib, sqlite3, pytest
from intentbench.plugin.cases import case_marks

@pytest.fixture(autouse=True)
def their_database():
    yield
    pathlib.Path("torn-down").touch()

def wait_in_native_code():
    holder, waiter = sqlite3.connect("lock"), sqlite3.connect("lock", timeout=3)
    holder.execute("BEGIN EXCLUSIVE")
    pathlib.Path("began").touch()
    with contextlib.suppress(sqlite3.OperationalError):
        waiter.execute("BEGIN EXCLUSIVE")

@pytest.mark.parametrize("_", [pytest.param(0, marks=case_marks())])
def test_a_case(_):
    wait_in_native_code()
"""


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("benchmark", True),
        ("  (benchmark)", True),
        ("benchmark and not slow", True),
        ("unit or benchmark", True),
        ("benchmark or not slow", True),
        ("not not benchmark", True),
        ("not(not benchmark or slow)", True),
        ("not (benchmark and slow)", True),
        ("benchmark and nightly", True),
        ("benchmark and not class and not 3d and not a-b.c:d", True),
        ("benchmark and ib_case(tier='quick')", True),
        ("notes or android or order or benchmark", True),
        ("", False),
        ("not benchmark", False),
        ("not(benchmark)", False),
        ("not (slow or benchmark)", False),
        ("unit or not benchmark", False),
        ("not benchmark and not slow", False),
        ("not (benchmark and ib_case)", False),
        ("not slow", False),
        ("benchmark_io", False),
        ("microbenchmark or benchmark-io or not.benchmark", False),
        ("Benchmark", False),
        ("suite(name='benchmark')", False),
        ('suite(name=") or benchmark or (")', False),
        ("benchmark and", False),
    ],
)
def test_which_marker_expressions_ask_for_benchmarks(expression, expected):
    assert asks_for(expression, "benchmark", ["ib_case"]) is expected


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["-m", "not benchmark"], 0),
        (["-m", "benchmark_io"], 0),
        (["-m", "not slow"], 0),
        (["-m", "unit or benchmark", "-k", "theirs"], 0),
        (["-m", "unit or benchmark", "--deselect", "intentbench.toml::gate[bot]"], 0),
        (["-m", "unit or benchmark and slow"], 0),
        (["-m", "unit or benchmark"], 2),
        (["-m", "benchmark and not slow"], 2),
        (["-m", "benchmark", "--ib-dry-run"], 2),
    ],
    ids=str,
)
def test_a_gate_is_opened_only_when_it_is_selected(lab, monkeypatch, capsys, flags, status):
    lab.configure(GATE_WITH_NO_DATA)
    (lab.folder / "test_theirs.py").write_text(THEIR_TESTS)
    monkeypatch.chdir(lab.folder)

    assert pytest.main([*flags, "--import-mode=importlib", "--assert=plain"]) == status
    assert ("absent.csv" in "".join(capsys.readouterr())) == bool(status)
    sys.modules.pop("test_theirs", None)


@pytest.mark.parametrize("flags", [[], ["-m", "not benchmark"]], ids=str)
def test_an_ordinary_run_reads_no_project_file_handles_no_signal_and_stays_light(lab, flags):
    lab.configure(GATE_WITH_NO_DATA)
    (lab.folder / "test_theirs.py").write_text(THEIR_TESTS)
    (lab.folder / "spy.py").write_text(SPY)

    def seen(*more):
        assert lab.finish("pytest", "-p", "spy", *flags, *more).ret == 0
        return json.loads((lab.folder / "seen.json").read_text())

    without, loaded = seen("-p", "no:intentbench"), seen()

    added = set(loaded["modules"]) - set(without["modules"])
    assert "intentbench.plugin.hooks" in added
    packages = {name.partition(".")[0] for name in added if not name.startswith("__")}
    assert packages - sys.stdlib_module_names == {"intentbench"}
    assert [path for path in loaded["opened"] if path.endswith(("intentbench.toml", ".csv"))] == []
    assert loaded["handled"] == without["handled"]


def test_ctrl_c_in_native_code_lets_their_teardown_run(lab):
    (lab.folder / "test_deaf.py").write_text(DEAF_TESTS)
    run = lab.start("pytest", "test_deaf.py")
    wait_until((lab.folder / "began").exists)
    time.sleep(0.3)

    os.killpg(run.pid, signal.SIGINT)

    assert run.wait(timeout=120) == pytest.ExitCode.INTERRUPTED
    assert (lab.folder / "torn-down").exists()
