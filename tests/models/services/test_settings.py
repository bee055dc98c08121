"""`--set` gives a setting that takes text exactly what was typed."""

import json

import pytest

from tests.models.services.behaviour import TEST, is_perfect
from tests.models.services.test_http import InHouseBot

ECHO = """
import json, pathlib

class Echo:
    def __init__(self, tag: str | None = None, rate: float = 0, untyped=None):
        pathlib.Path("given.json").write_text(json.dumps([tag, rate, untyped]))
    def fit(self, texts, intents, *, seed): pass
    def predict(self, texts): return [("a", 1.0) for _ in texts]
    def save(self, folder): pass
    def load(self, folder): pass
"""
SPELLINGS = ["1", "1.10", "1.5", "007", "1e3", "1_000", "0x1F", "+1", "-0", "true", "inf", "nan"]
SPELLINGS += ["2026-01-31", "2026-01-31T10:00:00Z", "10:30:00", "12#3", "[1]", "{}", "1234e56"]


@pytest.fixture
def given(cli, tmp_path, monkeypatch):
    """What a project's own model is built with, last, by a command."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "echo_settings.py").write_text(ECHO)
    (tmp_path / "intentbench.toml").write_text('[models.echo]\nclass = "echo_settings:Echo"')
    (tmp_path / "bot.csv").write_text("text,intent\nhello there,a\ngood bye,b\n")

    def given(*arguments):
        outcome = cli(*arguments)
        assert outcome.status == 0, outcome.err
        return json.loads((tmp_path / "given.json").read_text())

    return given


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_keeps_its_spelling_also_in_a_trained_model(given, spelling):
    settings = [f"--set=tag={spelling}", "--set=rate=1e-3", "--set=untyped=0.50"]
    expected = [spelling, 0.001, 0.5]

    assert given("train", "bot.csv", "--model=echo", "--out=kept", *settings) == expected
    assert given("predict", "kept", "hello") == expected


class TestRevision:
    stand_in = InHouseBot

    def test_two_spellings_of_one_number_are_two_revisions(self, run, server):
        for revision in ("1.1", "1.10", '"1.10"'):
            assert is_perfect(run("--set", f"revision={revision}"))

        assert len(server.asked) == 2 * len(TEST)

    def test_an_entry_may_give_a_whole_number_but_must_quote_a_fraction(self, run):
        assert is_perfect(run(revision=7))
        assert "Put it in quotes" in run(revision=1.10).err
