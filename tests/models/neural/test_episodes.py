"""The episode protocol, and the word vectors under it."""

import pytest

pytest.importorskip("torch")

import torch
from sklearn.decomposition import PCA

from intentbench.core.errors import InputError
from intentbench.core.rows import Row
from intentbench.models.neural.episodic import model
from intentbench.models.neural.episodic.hatt import Hatt
from intentbench.models.neural.episodic.mlman import Mlman
from intentbench.models.neural.episodic.model import load_word_vectors
from intentbench.models.neural.episodic.sman import Sman
from intentbench.splits.seen_novel import SeenNovel
from intentbench.splits.split import Split
from tests.models.contract import ROWS

GLOVE = "zoo 3 4\nnull 0 2\nBank 1 0\nbank -1 0\n"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "vectors.txt").write_text(GLOVE)
    return tmp_path / "vectors.txt"


def vectors_of(text, file, rules):
    tokenizer, table = load_word_vectors(str(file), rules)
    return table[tokenizer.encode(text).ids]


@pytest.mark.parametrize(("novel_only", "ways"), [(True, 2), (False, 4)])
def test_episodes_hold_seen_intents_with_their_fixed_supports(
    novel_only, ways, fitted, monkeypatch
):
    episodes = []
    monkeypatch.setattr(model, "train", lambda _, batches, *rest: episodes.extend(batches))
    novel = [Row("jazz", "new"), Row("rain", "newer")]
    whole = SeenNovel(ROWS, [*ROWS[::6], *novel], [], ("new", "newer"))

    fitted("hatt", whole.split("bot", novel_only=novel_only))

    assert len(episodes) == 1000
    fixed = {row.text: row.intent for row in ROWS[::6]}
    for supports, queries in episodes:
        assert len({text for [text] in supports}) == ways
        for [support], own in zip(supports, queries, strict=True):
            assert len(own) == 20
            assert set(own) == {row.text for row in ROWS if row.intent == fixed[support]}


@pytest.mark.parametrize("header", ["", "4 2\n"], ids=["glove", "fasttext"])
def test_each_architecture_reads_words_its_own_way(header, file):
    file.write_text(header + GLOVE)
    text = "Bank zoo zoo!"

    mlman, hatt, sman = (vectors_of(text, file, each.RULES) for each in (Mlman, Hatt, Sman))

    torch.testing.assert_close(mlman, torch.tensor([[-1, 0], [0.6, 0.8], [0, 0]]))
    assert hatt[:2].equal(mlman[:2])
    assert hatt[2].all()
    assert sman.tolist() == [[1, 0], [3, 4], [0, 2]]


def test_only_the_first_vectors_and_words_are_read(file, monkeypatch):
    monkeypatch.setattr(model, "VOCABULARY_SIZE", 3)

    assert vectors_of("bank " * 50, file, Mlman.RULES).tolist() == [[0, 0]] * 40


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "holds no vectors"),
        (b"a 1 2\n\nb 1\n", ":3: is not a word and 2 numbers"),
        (b"a 1 2\nb 1 nan\n", ":2: is not"),
        (b"just some words\n", ":1: is not"),
        (b"\xff\xfe 1 2\n", ":1: is not"),
    ],
)
def test_a_bad_file_is_refused_at_its_line(content, problem, file):
    file.write_bytes(content)

    with pytest.raises(InputError, match=problem):
        load_word_vectors(str(file), Sman.RULES)


@pytest.mark.parametrize(("name", "moves"), [("mlman", False), ("sman", True)])
def test_a_files_vectors_are_trained_unless_frozen(name, moves, fitted, file):
    handle = fitted(name, Split("bot", ROWS), vectors=str(file), episodes=2, queries=2, shots=2)

    _, before = load_word_vectors(str(file), handle.model.RULES)
    assert handle.model._matcher.words.weight.equal(before) != moves
    assert handle.call("details")["word_vectors"] == "file"


def test_a_stand_in_keeps_its_principal_components_at_a_mean_square_of_one(tiny):
    _, raw = load_word_vectors(tiny("bert"), Sman.RULES)
    components = torch.from_numpy(PCA(3, svd_solver="full").fit_transform(raw.numpy()))

    _, table = load_word_vectors(tiny("bert"), Mlman.RULES, stand_in_width=3)

    # An axis may point either way, which changes no angle between two words.
    directions = components / components.norm(dim=1, keepdim=True)
    torch.testing.assert_close(table @ table.T / 3, directions @ directions.T, atol=1e-3, rtol=0)


def test_a_stand_in_is_never_widened(tiny):
    _, raw = load_word_vectors(tiny("bert"), Sman.RULES)

    _, table = load_word_vectors(tiny("bert"), Sman.RULES, stand_in_width=raw.shape[1] + 1)

    torch.testing.assert_close(table.square().mean(dim=1), torch.ones(len(raw)))
    assert table.shape == raw.shape


def test_a_file_is_not_reduced_like_a_stand_in(file):
    _, table = load_word_vectors(str(file), Sman.RULES, stand_in_width=1)

    assert table[0].tolist() == [3, 4]
