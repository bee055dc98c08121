import numpy as np
import pytest
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge

from intentbench.encoders.encoder import unit
from intentbench.models.kernel import head as head_module
from intentbench.models.kernel import ridge as ridge_module
from intentbench.models.kernel.head import Calibration, Head, Prototypes
from intentbench.models.kernel.ridge import Expert, Features, WholeRidge, kernel


def clusters(sizes, noise, seed=0, dimensions=48):
    """Rows scattered around one centre for each intent. The centres ignore the seed."""
    centres = np.random.default_rng(99).normal(size=(len(sizes), dimensions))
    generator = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    meaning = centres[labels] + noise * generator.normal(size=(len(labels), dimensions))
    wording = sparse.random_array(
        (len(labels), 400), density=0.02, random_state=generator, format="csr"
    )
    return Features(unit(meaning.astype("f4")), (wording / 8).astype("f4")), labels


def fit(features, labels, offset_scarcity=True):
    return Head.fit(
        features, labels, len(labels), use_prototypes=True, offset_scarcity=offset_scarcity
    )


@pytest.mark.parametrize("queries", [1, 30])
def test_the_kernel_is_an_rbf_of_meaning_plus_a_product_of_wording(queries):
    rows, _ = clusters([60, 60], noise=1)
    some = rows[np.arange(queries)]
    distances = ((some.meaning[:, None] - rows.meaning) ** 2).sum(axis=2)

    expected = np.exp(-distances) + some.wording.toarray() @ rows.wording.toarray().T

    assert kernel(some, rows) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("upper_only", [False, True])
def test_tiles_make_up_the_whole_kernel(upper_only, monkeypatch):
    rows, _ = clusters([60, 60], noise=1)
    whole = kernel(rows, rows)
    monkeypatch.setattr(ridge_module, "ROWS_PER_TILE", 50)

    tiled = kernel(rows, rows, upper_only=upper_only)

    wanted = np.triu if upper_only else np.asarray
    assert wanted(tiled) == pytest.approx(wanted(whole), abs=1e-5)


def test_both_regressions_give_the_same_left_out_scores():
    features, labels = clusters([8, 8, 8], noise=1)
    expert, scores = Expert.fit(features, labels, np.arange(24), held_out=np.arange(24))

    weights, left_out = WholeRidge(kernel(features, features)).solve(np.eye(3, dtype="f4")[labels])

    assert weights == pytest.approx(expert.weights, abs=1e-4)
    assert left_out == pytest.approx(scores, abs=1e-4)


def test_left_out_scores_are_those_of_a_model_trained_without_the_row():
    features, labels = clusters([8, 8, 8], noise=1)
    gram, everyone = kernel(features, features), np.arange(24)

    _, scores = Expert.fit(features, labels, everyone, held_out=np.array([3, 17]))

    for row, ours in zip([3, 17], scores, strict=True):
        rest = everyone != row
        ridge = KernelRidge(alpha=ridge_module.RIDGE, kernel="precomputed")
        ridge.fit(gram[rest][:, rest], np.eye(3)[labels[rest]])
        assert ours == pytest.approx(ridge.predict(gram[[row]][:, rest])[0], abs=1e-4)


def test_neighbourhoods_answer_nearly_as_the_exact_solution_does(monkeypatch, tmp_path):
    training, (queries, _) = clusters([40] * 15, 1.6), clusters([20] * 15, 1.6, seed=1)
    exact = fit(*training)
    for name, rows in {"FOR_ONE_EXPERT": 200, "PER_CELL": 100, "PER_EXPERT": 250}.items():
        monkeypatch.setattr(head_module, f"ROWS_{name}", rows)

    local = fit(*training)
    local.save(tmp_path)

    assert (len(exact.experts), len(local.experts)) == (1, 6)
    assert max(len(expert.rows) for expert in local.experts) == 250
    agree = exact.scores(queries).argmax(axis=1) == local.scores(queries).argmax(axis=1)
    assert agree.mean() > 0.95
    assert np.array_equal(Head.load(tmp_path).scores(queries), local.scores(queries))


def test_an_intent_with_two_examples_holds_its_own_beside_intents_with_a_hundred():
    training, (queries, gold) = clusters([2, 100, 100], 2), clusters([200] * 3, 2, seed=1)

    def recall(head):
        return (head.scores(queries).argmax(axis=1) == gold)[gold == 0].mean()

    assert recall(fit(*training)) > recall(fit(*training, offset_scarcity=False)) + 0.15


def test_scarcity_is_noise_over_signal():
    features, labels = clusters([400, 200], noise=2, dimensions=200)

    scarcity = Prototypes.fit(features.meaning, labels).scarcity()

    assert scarcity == pytest.approx([2**2 / 400, 2**2 / 200], rel=0.25)


@pytest.mark.parametrize("accuracy", [0.4, 0.9])
def test_confidence_follows_how_often_left_out_rows_were_right(accuracy):
    scores = np.tile(np.float32([0.6, 0.3, 0]), (2000, 1))
    labels = (np.arange(2000) >= 2000 * accuracy).astype(int)

    assert Calibration.fit(scores, labels).confidence(scores) == pytest.approx(accuracy, abs=0.02)
