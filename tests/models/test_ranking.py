"""Rankings, beyond what every model's contract checks."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from intentbench.core.errors import InputError, ModelError
from intentbench.engine.resolving import open_model
from intentbench.models.protocol import Prediction, most_probable, ranked
from intentbench.registry.loading import load_registry
from intentbench.splits.split import Split
from tests.models.contract import ROWS


def trained(model):
    handle = open_model(load_registry(), model, None)
    handle.fit(Split("bot", ROWS), 0)
    return handle


def test_a_softmax_is_ranked_by_its_own_probabilities():
    logits = np.array([[0.0, 2.0, -np.inf, 1.0]])

    [ranking] = ranked(most_probable(logits, "abcd"), logits, "abcd", None)

    assert [each.intent for each in ranking.intents] == list("bdac")
    assert dict(ranking.intents) == pytest.approx(
        dict(zip("abcd", softmax(logits[0]), strict=True))
    )


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Prediction("a", 0.9), [("a", 0.9), ("b", 0.05), ("c", 0.05)]),
        (Prediction(None, 0.1), [("a", 0.1), ("b", 0.05), ("c", 0.05)]),
        (Prediction("c", 0.3), [("c", 0.3), ("a", 0.3), ("b", 0.3)]),
    ],
)
def test_runners_up_neither_pass_the_leader_nor_take_more_than_it_leaves(answer, expected):
    [ranking] = ranked([answer], np.log([[2.0, 1.0, 1.0]]), "abc", None)

    assert ranking == (answer, [(intent, pytest.approx(share)) for intent, share in expected])


def test_an_estimator_is_ranked_by_its_probabilities():
    handle = trained(make_pipeline(TfidfVectorizer(), LogisticRegression()))
    pipeline = handle.model.estimator

    [ranking] = handle.rank(["jazz in the zoo"])

    shares = zip(pipeline.classes_, pipeline.predict_proba(["jazz in the zoo"])[0], strict=True)
    assert dict(ranking) == pytest.approx(dict(shares))
    assert ranking[:1] == handle.predict(["jazz in the zoo"])


def test_a_model_that_cannot_rank_gives_its_one_prediction():
    handle = trained(lambda text: ("zoo", 0.7))

    assert (handle.can_rank, handle.rank(["lions"], 3)) == (False, [[("zoo", 0.7)]])
    with pytest.raises(InputError, match="Give 1 or more"):
        handle.rank(["lions"], 0)


@pytest.mark.parametrize(
    "rankings",
    [[], [(("zoo", 0.5), [("bank", 0.5)])], [(("zoo", 0.8), [("zoo", 0.8), ("bank", 0.8)])]],
)
def test_a_ranking_that_contradicts_itself_is_an_error(rankings):
    handle = trained("tfidf")
    handle.model.rank_intents = lambda texts, top: rankings

    with pytest.raises(ModelError, match="Correct its `rank_intents`"):
        handle.rank(["lions"])
