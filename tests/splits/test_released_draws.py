"""Draws that baselines and recorded runs rest on. Each value here is what version 0.1.0 gives.

If one fails, mend the code: a new draw needs a new name.
"""

import pytest

from intentbench import Row, load_split
from intentbench.splits.folds import assign_folds
from intentbench.splits.pairs import entailment_pairs
from tests.parrot import dataset

LINES = [(f"{intent}{number}", intent) for intent in "dbac" for number in range(9)]
RECIPE = '[splits."bot/kumar"]\nkind = "seen-novel"\n'


def texts(rows):
    return " ".join(row.text for row in rows)


@pytest.mark.parametrize(
    ("seed", "train"), [(0, "a8 a5 b0 b4 c3 c1 d2 d4"), (1, "a5 a4 b6 b2 c6 c3 d7 d1")]
)
def test_few_shot_draws(project, seed, train):
    project(dataset("bot", [], LINES))

    assert texts(load_split("bot/2-shot", seed=seed).train) == train


@pytest.mark.parametrize(
    ("entry", "novel", "train", "supports", "test"),
    [
        (
            RECIPE,
            "cd",
            "a8 a4 a7 a0 a6 a1 b8 b4 b7 b0 b6 b1 c6 c7 d6 d7",
            "a6 a7 b6 b7",
            "a3 a5 a2 b3 b5 b2 c3 c5 c2 d3 d5 d2",
        ),
        (
            RECIPE + "seed = 1",
            "bc",
            "a2 a1 a8 a0 a3 a4 d2 d1 d8 d0 d3 d4 b1 b3 c1 c3",
            "a1 a3 d1 d3",
            "a7 a6 a5 b7 b6 b5 c7 c6 c5 d7 d6 d5",
        ),
        (
            "",
            "cd",
            "a3 a0 a1 a2 a5 a6 b8 b1 b5 b0 b3 b4 c6 c2 d2 d0",
            "a5 a1 b3 b5",
            "a8 a7 a4 b2 b6 b7 c3 c4 c0 d5 d7 d8",
        ),
    ],
    ids=["the authors' seed", "another seed", "no recipe"],
)
def test_seen_novel_draws(project, entry, novel, train, supports, test):
    project(dataset("bot", [], LINES) + entry)

    split = load_split("bot/kumar-2-shot")

    assert "".join(split.novel) == novel
    assert [texts(split.train), texts(split.supports), texts(split.test)] == [train, supports, test]


@pytest.mark.parametrize(
    ("options", "folds"),
    [
        ({}, "134203410140233240032041314212434310"),
        ({"count": 3, "seed": 1}, "200011212201100221010120212002211021"),
    ],
)
def test_folds(options, folds):
    fold_of = assign_folds([Row(*line) for line in LINES], **options).fold_of

    assert "".join(str(fold_of[text]) for text, _ in LINES) == folds


def test_entailment_pairs():
    pairs = entailment_pairs(list("dbaczyx"), "xyz", ratio=1)

    assert (
        " ".join(f"{pair.row}{pair.label}" for pair in pairs)
        == "0d 1b 2a 3c 2b 3d 0a 1c 4z 5y 6x 6y 5z 6z"
    )
