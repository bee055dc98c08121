"""Splits that a project names and describes itself."""

from collections import Counter

import pytest

import intentbench
from intentbench import load_split
from intentbench.core.errors import DataWarning, InputError
from tests.parrot import dataset, write

ROWS = [(f"{intent} {n}", intent) for intent in ("bank", "zoo", "cafe", "park") for n in range(9)]
LISTED = "kind = 'seen-novel'\nnovel = ['zoo', 'bank', 'park']\n"


@pytest.fixture
def register(project):
    def register(entry, name="mine", train=ROWS):
        test = [("a test", "zoo")]
        return project(f"{dataset('bot', test, train)}[splits.'bot/{name}']\n{entry}\n")

    return register


def listed():
    return {each["name"] for each in intentbench.list_entries("splits")}


@pytest.mark.parametrize("name", ["mine", "kumar", "2-shot", "kumar-2-shot"])
def test_a_few_shot_entry_draws_by_its_own_seed_whatever_the_runs(register, name):
    register("kind = 'few-shot'\nshots = 3\nseed = 4", name)

    draws = [load_split(f"bot/{name}", seed=seed).train for seed in (0, 1)]

    assert draws == [load_split("bot/3-shot", seed=4).train] * 2
    assert draws[0] != load_split("bot/3-shot").train
    assert f"bot/{name}/full" in listed()


def test_too_few_rows_for_a_draw_are_refused_unless_allowed(register):
    entry, train = "kind = 'few-shot'\nshots = 9\n", [*ROWS, ("x", "rare"), ("y", "odd")]
    register(entry, train=train)
    with pytest.raises(InputError, match=r"bot/mine: .* 9 rows: \w+ \(1\), \w+ \(1\)\. In .*allow"):
        load_split("bot/mine")

    register(entry + "allow_fewer = true", train=train)
    with pytest.warns(DataWarning, match="rare"):
        assert len(load_split("bot/mine").train) == len(train)


@pytest.mark.parametrize("name", ["mine", "kumar", "mine-7-shot", "kumar-new", "v1.0 (new)"])
def test_a_seen_novel_entry_has_any_name_and_lists_its_novel_intents(register, name):
    register(LISTED + "shots = 2", name)

    split = load_split(f"bot/{name}/fsid")

    assert split.novel == ("zoo", "bank", "park")
    assert Counter(row.intent for row in split.train) == {"cafe": 6, "zoo": 2, "bank": 2, "park": 2}
    assert {row.intent for row in split.test} == set(split.novel)
    assert split.train == load_split(f"bot/{name}-2-shot").train
    assert load_split(f"bot/{name}-1-shot-novel-2/fsid").candidates == ("bank", "zoo")
    assert {f"bot/{name}/fsid", f"bot/{name}/gfsid"} <= listed()


def test_an_entry_of_another_name_leaves_the_usual_split_as_it_was(register):
    register("kind = 'few-shot'\nshots = 1")
    usual = load_split("bot/kumar-1-shot")

    register(LISTED)

    assert load_split("bot/kumar-1-shot") == usual
    assert {name for name in listed() if name.startswith("bot/") and "/fsid" in name} == {
        "bot/mine-1-shot/fsid",
        "bot/mine-5-shot/fsid",
    }


@pytest.mark.parametrize(
    ("entry", "split", "message"),
    [
        ("novel = ['zoo', 'bnak']", "mine-1-shot", r'toml: .* "bnak" is not in .* mean "bank"'),
        ("novel = 'qqq'", "mine-1-shot", '"qqq" is not in the data. `intentbench show`'),
        ("novel = ['zoo', 'zoo']", "mine-1-shot", "each of them once"),
        ("novel = []", "mine-1-shot", "one intent or more"),
        ("novel = ['bank']\nsmallest_intent = 10", "mine-1-shot", '"bank" has fewer distinct'),
        ("novel = ['zoo', 'bank', 'park', 'cafe']", "mine-1-shot", "at least 5 intents"),
        ("novel = ['zoo']\nshots = 7", "mine", "too few for 7 examples"),
        ("novel = ['zoo']", "mine", "It has: .*mine-1-shot"),
    ],
)
def test_a_mistake_in_a_seen_novel_entry_is_named(register, entry, split, message):
    def load():
        register(f"kind = 'seen-novel'\n{entry}")
        load_split(f"bot/{split}")

    with pytest.raises(InputError, match=message):
        load()


def test_a_released_split_must_hold_what_its_entry_says(register):
    file = write("rows.csv", ROWS)
    files = f"train = '{file}'\ntest = '{file}'\nsupports.9 = '{file}'\n"
    register(f"kind = 'released-seen-novel'\n{files}novel = ['zoo', 'bnak']")
    with pytest.raises(InputError, match=r'"bnak" has no rows in rows\.csv\. Did you mean "bank"'):
        load_split("bot/mine-9-shot")

    register(f"kind = 'train'\nfiles = '{file}'\nshots = 8")
    with pytest.raises(InputError, match="has 9 rows, and the entry says shots = 8"):
        load_split("bot/mine")


def test_a_draw_cannot_take_the_name_of_all_the_rows(register):
    with pytest.raises(InputError, match="Choose another name"):
        register("kind = 'few-shot'\nshots = 1", "full")
