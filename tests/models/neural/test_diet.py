import math

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from intentbench.core.rows import Row
from intentbench.models.neural.diet import model as diet
from intentbench.models.neural.diet.model import similarity_loss
from intentbench.splits.split import Split


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hello, (world)! 😀", ["Hello", "world"]),
        ("#tag @me R&D", ["#tag", "@me", "R&D"]),
        ("pay 1,000.50 at https://a.io/x?y=1.", ["pay", "1,000.50", "at", "https://a.io/x?y=1"]),
        ("what's up", ["what", "s", "up"]),
        ("नमस्ते दुनिया!", ["नमस्ते", "दुनिया"]),
        ("?", ["?"]),
    ],
)
def test_tokens(text, tokens):
    assert diet.tokens_of(text) == tokens


def test_a_tokens_features():
    _, first, second = diet.text_features("Hi 42")

    grams = [" ", " ", "h", "i", " h", "hi", "i ", " hi", "hi ", " hi "]
    flags = ["0 lower False", "0 title True", "0 upper False", "0 first True", "0 last False"]
    flags += ["0 digit False", "1 lower False", "1 title False", "1 upper False"]
    expected = ["word hi", *(f"chars {each}" for each in grams), *(f"flag {f}" for f in flags)]
    assert sorted(first.elements()) == sorted(expected)
    assert {"word __number__", "flag 0 digit True", "flag -1 title True"} <= set(second)


def test_the_sentence_token_is_the_sum_and_unknown_features_are_ignored():
    rows = diet.text_features("go go a")

    matrix = diet.counts_matrix(rows, {"word go": 0, "chars a": 1, "word a": 2})

    assert matrix.toarray().tolist() == [[2, 1, 0], [1, 0, 0], [1, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("intents", "expected"),
    [
        (["card_arrival", "card_lost"], [[1, 0], [0, 1]]),
        (["play music", "stop music"], [[1, 1, 0], [1, 0, 1]]),
        (["Book", "book"], [[1, 0], [0, 1]]),
        (["a", "play music"], [[1, 0], [0, 1]]),
    ],
)
def test_label_features(intents, expected):
    assert diet.label_features(intents).tolist() == expected


def test_batches_grow_from_64_to_256():
    assert [diet.batch_size(epoch, 100) for epoch in (0, 1, 50, 99)] == [64, 65, 160, 256]
    assert diet.batch_size(0, 1) == 64


def test_a_class_that_is_used_up_joins_every_other_round():
    class InTurn:
        permutation = staticmethod(np.arange)

    # Of a batch of 2, the shares give 1 and 2 rows a round.
    order = diet.balanced_order([np.array([9]), np.arange(8)], 2, InTurn)

    assert order == [9, 0, 1, 2, 3, 9, 4, 5, 6, 7]


def test_the_loss_sets_the_true_pair_against_four_kinds_of_negative():
    torch.manual_seed(0)
    texts, labels, classes = torch.randn(4, 3), torch.randn(3, 3), [0, 2, 0, 1]
    expected = 0
    for x, own in zip(texts, classes, strict=True):
        y = labels[own]
        wrong = [label for index, label in enumerate(labels) if index != own]
        wrong += [text for text, other in zip(texts, classes, strict=True) if other != own]
        rivals = sum(math.exp(x @ each) + math.exp(y @ each) for each in wrong)
        expected += math.log(1 + rivals / math.exp(x @ y)) / len(texts)

    assert similarity_loss(texts, labels, torch.tensor(classes)).item() == pytest.approx(expected)


def test_at_most_twenty_negatives_of_each_kind_are_drawn():
    loss = similarity_loss(torch.zeros(2000, 2), torch.zeros(2000, 2), torch.arange(2000))

    assert loss.item() == pytest.approx(math.log(81), abs=0.002)


def test_the_l2_gradient_is_added_only_where_the_tasks_is_positive():
    total = diet.with_l2(torch.tensor([10.0, 10.0, 10.0]), torch.tensor([1.0, 0.0, -1.0]))

    assert total.tolist() == pytest.approx([1.04, 0, -1])


def test_sinusoids():
    [row] = diet.sinusoids(4, torch.tensor([3])).tolist()

    slower = 3 / 10_000 ** (2 / 256)
    expected = [math.sin(3), math.cos(3), math.sin(slower), math.cos(slower)]
    assert row[:4] == pytest.approx(expected, abs=1e-6)


def test_four_fifths_of_a_sparse_kernel_have_no_effect():
    torch.manual_seed(0)
    effects = diet.KerasDense(200, 200, diet.WEIGHT_SPARSITY)(torch.eye(200))

    assert (effects == 0).float().mean().item() == pytest.approx(0.8, abs=0.01)


def test_the_confidence_is_shared_among_the_ten_best_intents(fitted):
    rows = [Row(f"word{number}", f"intent{number}") for number in range(30)]
    handle = fitted("diet", Split("bot", rows), epochs=1)
    torch.nn.init.zeros_(handle.model._network.label_embedding.kernel)

    assert handle.predict(["word1"])[0].confidence == pytest.approx(0.1)
