"""A baseline of version 2, with repeated rows, slips and answers to traffic, keeps opening."""

import shutil
from pathlib import Path

import intentbench


def test_it_passes_on_unchanged_rows_and_is_written_again_whole(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "v2", tmp_path, dirs_exist_ok=True)
    (tmp_path / "project.toml").rename(tmp_path / "intentbench.toml")
    monkeypatch.chdir(tmp_path)

    verdict = intentbench.gate(update=True)

    assert (verdict.passed, verdict.accepted, verdict.comparison.overall.paired) == (True, [], 11)
    assert verdict.notes[0].endswith("no training utterance changed.")
    assert '{"intent": "book", "answers": 2, "examples": 1}' in (
        (tmp_path / "intentbench-baseline-bot.json").read_text()
    )
