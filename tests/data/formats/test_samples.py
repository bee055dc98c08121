"""Real exports, with counts that were made apart from these readers."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from intentbench.data.formats.catalogue import FORMATS
from intentbench.data.formats.reader import read_rows
from intentbench.data.formats.writers import write_rows
from intentbench.registry.base import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")


@pytest.fixture(autouse=True)
def _no_unexpected_warning():
    """Real exports have quirks that earn warnings."""


@pytest.fixture(scope="module")
def expected(shared):
    counts = json.loads((shared / "formats/expected.json").read_text())
    assert counts
    return {shared / "formats" / name: count for name, count in counts.items()}


@pytest.fixture(scope="module")
def samples(expected):
    return {path: read_rows(path) for path in expected}


def counts(rows):
    in_scope = [row for row in rows if row.intent is not None]
    return {
        "intents": len({row.intent for row in in_scope}),
        "utterances": len(in_scope),
        "out_of_scope": len(rows) - len(in_scope),
    }


def test_each_sample_gives_its_counts(samples, expected):
    assert {path: counts(rows) for path, rows in samples.items()} == expected


def test_naming_the_format_changes_nothing(samples):
    for path, rows in samples.items():
        assert path.parent.name in FORMATS
        assert read_rows(path, ReadOptions(format=path.parent.name)) == rows, path


def test_the_format_shows_in_the_content_alone(samples, tmp_path):
    for path, rows in samples.items():
        if path.is_file():
            assert read_rows(Path(shutil.copy(path, tmp_path / "export"))) == rows, path


def test_a_zip_reads_as_its_folder(samples, tmp_path):
    for path, rows in samples.items():
        if path.is_dir():
            archive = shutil.make_archive(tmp_path / path.name, "zip", path.parent, path.name)
            assert read_rows(Path(archive)) == rows, path


def test_each_row_points_at_the_line_it_was_read_from(samples):
    files = {row.file for rows in samples.values() for row in rows}
    lines = {file: Path(file).read_text(encoding="utf-8").split("\n") for file in files}
    for rows in samples.values():
        for row in rows:
            first_word = re.match(r"[A-Za-z]*", row.text)[0]
            assert first_word in lines[row.file][row.line - 1], row.place


def test_no_entity_markup_is_left(samples):
    texts = [row.text for rows in samples.values() for row in rows]
    assert [text for text in texts if re.search(r"\][({]|[{}]", text)] == []


@pytest.mark.parametrize("suffix", [".yml", ".csv", ".jsonl"])
def test_each_sample_converts_and_reads_back(samples, tmp_path, suffix):
    converted = tmp_path / f"converted{suffix}"
    for path, rows in samples.items():
        write_rows(rows, converted)
        assert Counter(read_rows(converted)) == Counter(rows), path
