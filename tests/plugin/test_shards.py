import pytest
from hypothesis import given
from hypothesis import strategies as st

import intentbench
from intentbench.engine.recorded_runs import own_runs
from intentbench.jobs.papers.measuring import train_and_record
from intentbench.jobs.shards import Case, ShardResult
from intentbench.plugin.work import MINUTES_FOR_ANY_CASE, divide

FLOORS = """
[floors]
costly = { model = "probe", split = "example", seeds = 3, minimum = 0.0 }
same-training = { model = "probe", split = "example/full/difficult", minimum = 0.0 }
cheap = { model = "probe", split = "example/1-shot", minimum = 0.0 }
red = { model = "probe", split = "example/2-shot", minimum = 0.9 }
"""


@given(st.lists(st.floats(0.1, 100), max_size=30), st.integers(1, 6))
def test_each_case_is_in_one_shard_and_no_shard_is_more_than_a_case_ahead(minutes, count):
    cases = {f"case {number}": {number: each} for number, each in enumerate(minutes)}

    shards = divide(cases, count)

    assert sorted(name for shard in shards for name in shard) == sorted(cases)
    assert divide(dict(reversed(cases.items())), count) == shards
    loads = [sum(sum(cases[n].values()) + MINUTES_FOR_ANY_CASE for n in each) for each in shards]
    assert max(loads) - min(loads) <= max(minutes, default=0) + 2 * MINUTES_FOR_ANY_CASE


def test_shards_divide_by_cost_and_merge_into_the_whole_runs_verdict(lab, cli, tmp_path_factory):
    lab.configure(FLOORS)
    caches = [{"INTENTBENCH_CACHE": str(tmp_path_factory.mktemp("job"))} for _ in range(2)]

    first = lab.pytest("--ib-shard", "1/2", **caches[0])
    second = lab.pytest("--ib-shard", "2/2", "-n", 1, **caches[1])
    merged = cli("merge", lab.folder)

    first.assert_outcomes(passed=2, deselected=2)
    second.assert_outcomes(passed=1, failed=1)
    assert lab.seeds() == [0, 0, 0, 1, 2]
    assert merged.status == 1
    assert "FAILED red\nprobe on example/2-shot: accuracy" in merged.out
    assert merged.out.endswith("1 failed, 3 passed\n")


def test_a_shard_with_no_case_passes(lab, cli):
    lab.configure(FLOORS)

    statuses = [lab.pytest("-k", "cheap", f"--ib-shard={number}/2").ret for number in (1, 2)]

    assert statuses == [0, 0]
    assert [each["name"] for each in cli("merge", lab.folder, "--json").json["cases"]] == ["cheap"]


def test_a_case_that_a_shard_never_reached_fails_the_merge(lab):
    lab.configure(FLOORS + 'after = { model = "probe", split = "example/2-shot", minimum = 0.0 }')

    lab.pytest("-k", "red or after", "-x", "--ib-shard=1/1")

    messages = [case.message for case in intentbench.merge_shards(lab.folder).cases if case.failed]
    assert "It was not run." in messages


def write_shard(folder, number, **changes):
    fields = {"count": 2, "selection": "abc", "exit_status": 0, "runs": []}
    cases = [Case(name=f"case {number}", status="passed")]
    shard = ShardResult(number=number, cases=cases, **fields | changes)
    shard.write(folder / shard.file_name)


@pytest.mark.parametrize(
    ("others", "status", "message"),
    [
        ([(2, {})], 0, "2 passed"),
        ([], 2, "these are missing: 2"),
        ([(1, {}), (2, {})], 2, "is the same shard as"),
        ([(2, {"selection": "xyz"})], 2, "not from the same run"),
        ([(2, {"count": 3})], 2, "not from the same run"),
        ([(2, {"exit_status": 2})], 1, "pytest exited with 2"),
    ],
)
def test_only_a_whole_set_of_shards_can_pass(cli, tmp_path, others, status, message):
    write_shard(tmp_path / "first", 1)
    for number, changes in others:
        write_shard(tmp_path / "others", number, **changes)

    outcome = cli("merge", tmp_path)

    assert (outcome.status, message in outcome.out + outcome.err) == (status, True)


def test_merging_brings_the_shards_runs_to_this_machine(tmp_path, monkeypatch):
    registry = intentbench.load_registry()
    train_and_record(registry, "tfidf", registry.split_name("example/1-shot"), seeds=1)
    runs = list(own_runs())
    write_shard(tmp_path, 1, count=1, runs=runs)
    monkeypatch.setenv("INTENTBENCH_CACHE", str(tmp_path / "cache"))

    intentbench.merge_shards(tmp_path, record_to=tmp_path / "results")

    assert list(own_runs()) == runs
    assert (tmp_path / "results/tfidf/example.1-shot.full.seed-0.json").is_file()


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b", "1/99999"])
def test_a_bad_shard_is_explained(pytester, shard):
    result = pytester.runpytest_subprocess(f"--ib-shard={shard}")

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*Count K from 1 to N*"])
