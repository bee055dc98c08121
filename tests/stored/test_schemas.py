"""A stored format has a schema of its own, which no change to another class can alter."""

import json
import typing
from pathlib import Path

import pytest

from intentbench.engine.evaluation import SavedRun
from intentbench.engine.recorded_runs import RecordedRun
from intentbench.jobs.gate.baseline import Baseline
from intentbench.jobs.shards import ShardResult
from intentbench.models.trained import Manifest, TrainingExamples
from intentbench.support.documents import Record
from tests.stored.surface import key_paths, types_in

FORMATS = [Baseline, Manifest, RecordedRun, SavedRun, ShardResult, TrainingExamples]
STORED = {
    file: json.loads(file.read_bytes()) for file in Path(__file__).parent.glob("v*/**/*.json")
}


def fixtures_of(kind):
    return {file: each for file, each in STORED.items() if each.get("format") == kind.KIND}


def parts_of(kind):
    for hint in typing.get_type_hints(kind).values():
        for part in types_in(hint):
            yield from (part, *parts_of(part))


@pytest.mark.parametrize("kind", FORMATS)
def test_every_version_has_a_fixture(kind):
    versions = {each["format_version"] for each in fixtures_of(kind).values()}

    assert versions == set(range(1, kind.VERSION + 1))


@pytest.mark.parametrize("kind", FORMATS)
def test_a_schema_borrows_no_class_that_does_other_work(kind):
    assert [part for part in parts_of(kind) if not issubclass(part, Record)] == []


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_is_written_again_with_every_key_that_it_had(kind):
    for file, stored in fixtures_of(kind).items():
        assert key_paths(stored) <= key_paths(json.loads(kind.read(file).text()))
