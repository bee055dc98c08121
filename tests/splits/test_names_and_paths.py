"""The rows that `load_split` gives for a split's name or a path."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from intentbench import ReadOptions, Row, load_split
from intentbench.core.errors import DataWarning, InputError
from tests.parrot import OUT_OF_SCOPE, dataset, write

pytestmark = pytest.mark.filterwarnings("error::intentbench.core.errors.DataWarning")


def lines(part, count, intents="abc"):
    return [(f"{part} {intent}{n}", intent) for intent in intents for n in range(count)]


def pairs(rows):
    return [(row.text, row.intent or OUT_OF_SCOPE) for row in rows]


def sizes_of(rows):
    return Counter(row.intent for row in rows)


TRAIN = [*lines("train", 6), ("hello", OUT_OF_SCOPE)]
VALIDATION = lines("validation", 2)
TEST = [*lines("test", 7), ("goodbye", OUT_OF_SCOPE)]


@pytest.fixture
def bot(project):
    """Registers the dataset `bot`, with any further entries."""

    def register(entries="", train=TRAIN, test=TEST, validation=VALIDATION):
        project(dataset("bot", test, train, validation=validation) + entries)

    return register


def released(name, kind, rows):
    return f'[splits."bot/{name}"]\nkind = "{kind}"\nfiles = "{write(f"{name}.csv", rows)}"\n'


def test_a_datasets_parts_stay_apart(bot):
    bot("threshold = 0.25")

    split = load_split("bot")

    assert list(map(pairs, [split.train, split.validation, split.test])) == [
        TRAIN,
        VALIDATION,
        TEST,
    ]
    assert (split.name, split.threshold, split.intents) == ("bot/full/full", 0.25, list("abc"))
    assert (split.novel, split.supports, split.candidates) == ((), (), None)


def test_a_few_shot_draw_follows_the_seed_and_leaves_the_test_set_whole(bot):
    bot()

    splits = [load_split("bot/2-shot", seed=seed) for seed in range(4)]

    assert len({frozenset(split.train) for split in splits}) == 4
    for split in splits:
        assert set(pairs(split.train)) < set(TRAIN)
        assert (sizes_of(split.train), pairs(split.test)) == (dict.fromkeys("abc", 2), TEST)


def test_a_draw_gives_all_of_a_small_intent_and_says_so(bot):
    bot(train=lines("train", 3, "a") + lines("train", 2, "bc"))

    with pytest.warns(DataWarning, match=r"bot/3-shot: .*fewer than 3 rows.*: b \(2\), c \(2\)\."):
        assert sizes_of(load_split("bot/3-shot").train) == {"a": 3, "b": 2, "c": 2}


def test_a_released_part_takes_the_place_of_a_built_one_of_its_kind(bot):
    few, hard = lines("few", 1), lines("hard", 1)
    bot(released("2-shot", "train", few) + released("difficult", "test", hard))

    split = load_split("bot/2-shot/difficult")

    assert (split.name, pairs(split.train), pairs(split.test)) == (
        "bot/2-shot/difficult",
        few,
        hard,
    )


def test_a_released_test_set_is_never_trained_on(bot):
    bot(released("2-shot", "test", lines("hard", 1)))

    assert set(pairs(load_split("bot/2-shot").train)) < set(TRAIN)


@pytest.mark.parametrize("train", ["full", "1-shot"])
def test_a_difficult_set_is_far_from_all_training_and_validation_rows(bot, train):
    far = lines("strange", 5, "a")
    near = [("lions", "a"), ("tigers", "a"), ("bears", "a")]
    bot(train=[*near[:2], ("loan", "b")], validation=near[2:], test=near + far)

    assert pairs(load_split(f"bot/{train}/difficult").test) == far


def test_a_subset_thins_the_training_rows_alone(bot, monkeypatch):
    class AllAlike:
        def embed(self, texts):
            return np.ones((len(texts), 1))

    monkeypatch.setattr("intentbench.encoders.encoder.load_encoder", AllAlike)
    bot()

    split = load_split("bot/subset")

    assert (pairs(split.train), pairs(split.test)) == (TRAIN[::6], TEST)


@pytest.mark.parametrize(("pool", "parts"), [("", 3), ("pool = ['train', 'test']", 2)])
def test_a_recipe_pools_the_parts_that_it_names(bot, pool, parts):
    bot(f'[splits."bot/kumar"]\nkind = "seen-novel"\n{pool}')

    split = load_split("bot/kumar-2-shot")

    assert sizes_of(split.test) == dict.fromkeys("abc", 5)
    assert sorted(sizes_of(split.train).values()) == [2, 2, {3: 10, 2: 8}[parts]]


def test_with_no_recipe_the_draw_is_free_of_row_order_and_of_the_seed(bot):
    bot()
    first = load_split("bot/kumar-2-shot")
    bot(train=TRAIN[::-1], test=TEST[::-1])

    assert load_split("bot/kumar-2-shot", seed=1) == first


@pytest.mark.parametrize(("shots", "needed"), [(1, 8), (5, 8), (6, 9), (7, 11)])
def test_with_no_recipe_an_intent_too_small_for_five_supports_is_left_out(bot, shots, needed):
    bot(train=lines("train", needed) + lines("train", needed - 1, "d"), test=[], validation=[])

    with pytest.warns(DataWarning, match=rf"left out: d \({needed - 1}\)"):
        split = load_split(f"bot/kumar-{shots}-shot")

    assert split.candidates == ("a", "b", "c")


@pytest.fixture
def released_seen_novel(bot):
    """Its training file holds rows of the novel intents too, as the one of SNIPS does."""
    bot(f"""[splits."bot/kumar"]
        kind = "released-seen-novel"
        train = "{write("seen.csv", lines("seen", 3, "abcde"))}"
        test = "{write("joint.csv", lines("joint", 2, "abcde"))}"
        supports.1 = "{write("one.csv", lines("one", 1, "abcde"))}"
        supports.2 = "{write("two.csv", lines("two", 2, "abcde"))}"
        novel = ["e", "c", "d"]""")


@pytest.mark.usefixtures("released_seen_novel")
@pytest.mark.parametrize(
    ("name", "novel", "candidates"),
    [
        ("bot/kumar-2-shot/gfsid", "ecd", "abcde"),
        ("bot/kumar-2-shot/fsid", "ecd", "cde"),
        ("bot/kumar-2-shot-novel-2/gfsid", "ec", "abce"),
        ("bot/kumar-2-shot-novel-2/fsid", "ec", "ce"),
    ],
)
def test_a_novel_intent_is_trained_on_its_supports_alone(name, novel, candidates):
    split = load_split(name)

    assert (split.name, split.novel, split.candidates) == (name, tuple(novel), tuple(candidates))
    assert pairs(split.train) == lines("seen", 3, "ab") + lines("two", 2, sorted(novel))
    assert pairs(split.supports) == lines("two", 2, "ab")
    assert pairs(split.test) == lines("joint", 2, candidates)


@pytest.mark.usefixtures("released_seen_novel")
def test_supports_that_were_not_released_are_not_made_up():
    with pytest.raises(InputError, match=r"never released\. Use kumar-1-shot or kumar-2-shot"):
        load_split("bot/kumar-3-shot")


def test_a_dataset_dict_has_the_parts_that_hold_rows(bot):
    bot()

    for name, third in (("bot", "validation"), ("bot/kumar-1-shot", "supports")):
        split = load_split(name)
        assert {
            part: list(map(Row, table["text"], table["intent"]))
            for part, table in split.to_dataset_dict().items()
        } == {part: getattr(split, part) for part in ("train", "test", third)}


def test_a_string_is_a_name_if_it_can_be_and_a_path_never_is(bot):
    bot()
    write("bot/rows.csv", VALIDATION)

    assert pairs(load_split("bot").train) == TRAIN
    for path in (Path("bot"), "bot/rows.csv"):
        split = load_split(path)
        assert (split.name, pairs(split.train), list(split.test)) == (str(path), VALIDATION, [])


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("bott", r'bott is neither a path nor a split.*Did you mean "bot"'),
        ("bot.csv", "bot.csv: no such file or folder"),
        ("{folder}/absent", "absent: no such file or folder"),
    ],
)
def test_what_is_not_found_is_explained_as_what_it_looks_like(bot, tmp_path, source, problem):
    bot()

    with pytest.raises(InputError, match=problem):
        load_split(source.format(folder=tmp_path))


@pytest.mark.parametrize("source", ["bot", "own.csv"])
def test_a_test_file_replaces_the_test_set_and_is_read_with_the_same_options(bot, source):
    bot()
    write("own.csv", [*TRAIN[:-1], ("hello", "junk")])
    test = write("other.csv", [("new", "a"), ("hm", "junk")])

    split = load_split(source, test=test, options=ReadOptions(out_of_scope=["junk"]))

    assert (pairs(split.train), split.test) == (TRAIN, [Row("new", "a"), Row("hm", None)])


@pytest.mark.parametrize("test", ["data/held/test.csv", "data/held", "data/../data/held"])
def test_a_test_set_inside_the_training_folder_is_held_out(bot, test):
    write("data/train.csv", VALIDATION)
    write("data/held/test.csv", lines("test", 1))

    split = load_split("data", test=test)

    assert (pairs(split.train), pairs(split.test)) == (VALIDATION, lines("test", 1))


def test_a_folder_that_holds_only_its_test_set_is_an_error(bot):
    with pytest.raises(InputError, match="data: holds no training data"):
        load_split("data", test=write("data/test.csv", VALIDATION))


def test_test_intents_that_were_never_trained_on_are_kept_and_named(bot):
    test = [("q", "refund"), ("r", "refunds"), ("s", "refunds"), ("t", "zoo")]
    bot(train=[("a", "refund"), ("b", "track")], test=test)

    with pytest.warns(DataWarning, match="bot/full/full: .* count as wrong") as caught:
        assert pairs(load_split("bot").test) == test

    named = '"refunds" (bot-test.csv:3). Did you mean "refund"? "zoo" (bot-test.csv:5).'
    assert str(caught[0].message).endswith(f": {named}")
