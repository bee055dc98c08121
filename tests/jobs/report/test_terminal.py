import subprocess
import sys

import pytest
from rich.cells import cell_len

from intentbench.cli.app import app
from intentbench.render.tables import TableFormat, render
from intentbench.support import progress


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def widest(text):
    return max(map(cell_len, text.splitlines()))


def test_long_text_wraps_and_loses_nothing():
    table = render(["text", "intent", "score"], [["字" * 90 + " word" * 30, "名" * 40, 0.5]])

    assert widest(table) <= 80
    assert [table.count(each) for each in ("字", "word", "名", "0.50")] == [90, 30, 40, 1]


def test_wide_characters_keep_the_columns_in_line():
    lines = render(["intent", "rows"], [["价格", "1"], ["price", "22"]]).splitlines()

    assert len(set(map(cell_len, lines))) == 1


def test_too_many_columns_go_on_below_beside_the_first():
    models = [f"a-long-model-name-{number}" for number in range(6)]
    table = render(["", *models], [["accuracy", *map(float, range(6))]])

    assert widest(table) <= 80
    assert table.count("accuracy") == 2
    assert all(f"{number}.00" in table for number in range(6))


def test_markup_and_reordering_marks_have_no_effect():
    table = render(["text"], [["[bold]a[/bold] :smile: \u202eb " * 9]])

    assert table.count("[bold]a[/bold]") == 9
    assert "\u202e" not in table


def test_a_latex_row_cannot_open_with_an_argument():
    assert "{}[x]" in render(["text"], [["a"], ["[x]"]], TableFormat.LATEX)


@pytest.mark.parametrize(
    "command",
    ["table qi2020/A3", "table kumar2022/1", "show example --rows", "list models", "list tables"],
)
def test_commands_fit_and_a_pipe_gets_no_escapes(cli, command):
    outcome = cli(*command.split())

    assert outcome.status == 0
    assert widest(outcome.out) <= 80
    assert "\x1b" not in outcome.out + outcome.err


@pytest.mark.parametrize("command", app.registered_commands, ids=lambda c: c.callback.__name__)
def test_help_has_an_example(cli, command):
    name = command.name or command.callback.__name__

    assert f"Example: intentbench {name}" in cli(name, "--help").out


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "intentbench", "report", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}

    assert "typer" in imported
    assert not imported & {"jinja2", "matplotlib", "numpy", "sklearn"}


def test_a_log_gets_lines_with_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOG_LINES", 0)
    list(progress.track("ab", "Working", 2))

    assert capsys.readouterr().err.startswith("Working: 50%, 0:00:")


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_nested_bars_in_colour_unless_asked(
    monkeypatch, capsys, no_color, coloured
):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "NO_COLOR": no_color}.items():
        monkeypatch.setenv(name, value)
    for _ in progress.track("ab", "[outer]", 2):
        list(progress.track("ab", "inner", 2))
    shown = capsys.readouterr().err

    assert "[outer]" in shown
    assert ("\x1b[35m" in shown) is coloured
