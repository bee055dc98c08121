"""A team's folder, to work in as they would."""

import json
from pathlib import Path

import pytest

import intentbench
from tests import toys

CHECKOUT = Path(__file__).resolve().parents[1]
EXACT_ONLY = ("--ignore", "suspect-label", "--ignore", "overlap")


class Project:
    def __init__(self, folder, capsys):
        self._capsys = capsys
        self.folder = folder
        self.config = self.folder / "intentbench.toml"
        self.baseline = self.folder / "intentbench-baseline-bot.json"
        self.config.write_text(toys.MODELS)

    def write(self, rows, name="bot.csv"):
        toys.write_csv(self.folder / name, rows)
        return name

    def answer(self, rows, wrong=(), *, guess="other"):
        """Set the `remote` model right on `rows`, but for those that are `wrong`."""
        self.script({row.text: (guess if row in wrong else row.intent, 0.9) for row in rows})

    def script(self, answers):
        (self.folder / "answers.json").write_text(json.dumps(answers))

    def configure(self, toml):
        """Add to the gate, which is last in the file."""
        self.config.write_text(f"{self.config.read_text('utf-8')}\n{toml}\n", "utf-8")

    def init(self, rows, model="words", **arguments):
        return intentbench.init(self.write(rows), model=model, **arguments)

    def gate(self, rows, **arguments):
        self.write(rows)
        return intentbench.gate(**arguments)

    def pytest(self, *arguments, marks="benchmark"):
        """Without pytester, which would unload the modules that a test imports."""
        self._capsys.readouterr()
        status = pytest.main(["-m", marks, "--assert=plain", *arguments])
        out, err = self._capsys.readouterr()
        return pytest.RunResult(status, out.splitlines(), err.splitlines(), duration=0)


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # For the processes that a test starts, which need the toy models.
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    return Project(tmp_path, capsys)


def kinds(verdict):
    return [alarm.kind for alarm in verdict.alarms]
