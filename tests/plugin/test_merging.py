"""The verdict on a set of shards' files."""

import pytest

from intentbench import merge_shards
from intentbench.core.errors import InputError
from intentbench.engine.cache import Provenance
from intentbench.engine.recorded_runs import RecordedRun
from intentbench.jobs.shards import Case, ShardResult


@pytest.fixture
def shard(tmp_path):
    """Writes a shard whose cases have the given statuses, and gives its path."""

    def write(number, count=2, *, selection="abc", exit_status=0, runs=(), **statuses):
        cases = [Case(name=name, status=status) for name, status in statuses.items()]
        result = ShardResult(
            number=number,
            count=count,
            selection=selection,
            exit_status=exit_status,
            cases=cases,
            runs=runs,
        )
        path = tmp_path / f"job{len(list(tmp_path.iterdir()))}" / result.file_name
        result.write(path)
        return path

    return write


@pytest.mark.parametrize(
    ("status", "exit_status", "failed"),
    [
        ("passed", 0, []),
        ("skipped", 0, []),
        ("failed", 1, ["a"]),
        ("failed", 0, ["a"]),
        ("passed", 1, ["shard 2/2"]),
        ("passed", 2, ["shard 2/2"]),
    ],
)
def test_one_failed_case_or_one_bad_exit_fails_them_all(shard, status, exit_status, failed):
    merged = merge_shards(
        shard(1, b="passed"), shard(2, exit_status=exit_status, c="passed", a=status)
    )

    assert [case.name for case in merged.cases][:3] == ["a", "b", "c"]
    assert [case.name for case in merged.cases if case.failed] == failed
    assert merged.passed == (not failed)


def test_a_bad_exit_is_explained(shard):
    [case] = merge_shards(shard(1, 1, exit_status=3)).cases

    assert "pytest exited with 3" in case.message


@pytest.mark.parametrize(
    ("present", "missing"), [((2, 3), "1"), ((1, 3), "2"), ((1, 2), "3"), ((2,), "1, 3")]
)
def test_any_missing_shard_is_named(shard, present, missing):
    with pytest.raises(InputError, match=rf"Of 3 shards, these are missing: {missing}\."):
        merge_shards(*(shard(number, 3) for number in present))


@pytest.mark.parametrize(
    ("last", "problem"),
    [
        ({"number": 3, "count": 3, "selection": "xyz"}, "not from the same run as .*job0"),
        ({"number": 3, "count": 4}, "not from the same run as .*job0"),
        ({"number": 2, "count": 3}, "the same shard as .*job1"),
    ],
)
def test_a_shard_that_does_not_belong_is_named(shard, last, problem):
    with pytest.raises(InputError, match=f"job2.*{problem}"):
        merge_shards(shard(1, 3), shard(2, 3), shard(**last))


def recorded(model="m", split="a/full/full", seed=0, created="2026-01-01"):
    origin = {"model_class": "m:M", "settings_digest": "", "packages": {}, "details": {}}
    provenance = Provenance(model=model, seed=seed, created=created, **origin)
    answers = {"labels": [], "gold": [], "predicted": [], "confidence": []}
    return RecordedRun(split=split, n_train=1, fit_seconds=1, provenance=provenance, **answers)


def test_every_run_is_kept_and_of_two_alike_the_newer(shard):
    newer = recorded(created="2026-02-01")
    others = [recorded(model="n"), recorded(split="b/full/full"), recorded(seed=1)]

    merged = merge_shards(shard(1, runs=[newer]), shard(2, runs=[recorded(), *others]))

    assert len(merged.runs) == 4
    assert all(run in merged.runs for run in [newer, *others])
