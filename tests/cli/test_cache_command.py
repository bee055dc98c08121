import os
import time

import pytest

DAY = 86_400
OLD, NEW = (f"results/{letter * 64}.v1.json" for letter in "ab")
REPLIES = "replies/abc.v1.jsonl"
SCRATCH = f"results/.{'c' * 32}.{'c' * 64}.v1.json"
STRANGER = "results/thesis.json"
DAYS_UNUSED = {OLD: 40, NEW: 2, REPLIES: 99, SCRATCH: 1, STRANGER: 99}


@pytest.fixture
def remaining(cache):
    for name, days in DAYS_UNUSED.items():
        (cache / name).parent.mkdir(exist_ok=True)
        (cache / name).write_bytes(b"x" * 1000)
        os.utime(cache / name, (time.time() - days * DAY,) * 2)
    return lambda: {name for name in DAYS_UNUSED if (cache / name).exists()}


def test_it_shows_the_size_of_each_kind(cli, remaining, cache):
    usage = cli("cache", "--json").json

    assert {each["kind"]: each["bytes"] for each in usage["kinds"] if each["files"]} == {
        "results": 3000,
        "replies": 1000,
    }
    assert cli("cache").out.startswith(f"The cache holds 4.0 kB in {cache}")


@pytest.mark.parametrize(
    ("flags", "removed"),
    [
        ("", {OLD, SCRATCH}),
        ("--unused-days 1.5", {OLD, NEW, SCRATCH}),
        ("--max-size 3kb", {OLD, SCRATCH}),
        ("--max-size 1G", {SCRATCH}),
        ("--all", {OLD, NEW, SCRATCH}),
        ("--all --kind replies", {REPLIES, SCRATCH}),
        ("--all --dry-run", set()),
    ],
)
def test_pruning_spares_what_was_paid_for_and_what_is_not_ours(cli, remaining, flags, removed):
    assert cli("cache", "prune", *flags.split()).status == 0

    assert remaining() == DAYS_UNUSED.keys() - removed


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--max-size 1,5GB", "is not a size"),
        ("--unused-days -1", "cannot be negative"),
        ("--kind result", 'Did you mean "results"?'),
    ],
)
def test_a_bad_flag_removes_nothing(cli, remaining, flags, message):
    outcome = cli("cache", "prune", *flags.split())

    assert (outcome.status, message in outcome.err) == (2, True)
    assert remaining() == DAYS_UNUSED.keys()


def test_a_result_that_is_used_counts_as_new(cli, cache):
    cli("run", "example/1-shot", "--model", "tfidf")
    for file in cache.glob("results/*"):
        os.utime(file, (0, 0))
    cli("run", "example/1-shot", "--model", "tfidf")

    cli("cache", "prune")

    assert "(cached)" in cli("run", "example/1-shot", "--model", "tfidf").out
    cli("cache", "prune", "--all")
    assert "(cached)" not in cli("run", "example/1-shot", "--model", "tfidf").out
