"""`IntentClassifier` among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import intentbench
from intentbench import IntentClassifier
from intentbench.core.errors import InputError
from tests import toys

TEXTS, INTENTS = zip(*((row.text, row.intent) for row in toys.bot(count=9)), strict=True)


@pytest.mark.parametrize("model", ["tfidf", "fast"])
def test_it_answers_as_run_does(model, request):
    if model == "fast":
        request.getfixturevalue("encoder")
    split = intentbench.load_split("example")
    [summary] = intentbench.run("example", model, threshold=0.3)
    classifier = IntentClassifier(model, threshold=0.3)

    classifier.fit([row.text for row in split.train], [row.intent for row in split.train])
    said = pickle.loads(pickle.dumps(classifier)).predict([row.text for row in split.test])

    assert list(said) == [
        each.predicted if each.predicted and each.confidence >= 0.3 else "out_of_scope"
        for each in summary.evaluation.trials[0].answers
    ]


def test_it_works_in_a_pipeline_under_cross_validation():
    pipeline = make_pipeline(FunctionTransformer(lambda x: x[["text"]]), IntentClassifier("tfidf"))
    table = pd.DataFrame({"text": TEXTS, "other": 1}, index=range(100, 154))

    assert min(cross_val_score(pipeline, table, pd.Series(INTENTS), cv=3)) == 1
    assert max(-cross_val_score(pipeline, table, INTENTS, cv=3, scoring="neg_log_loss")) < 0.5


def test_a_search_chooses_among_its_parameters():
    grid = {"threshold": [1.0, 0.0], "settings": [{"c": 1e-3}, {"c": 1.0}]}

    search = GridSearchCV(IntentClassifier("tfidf"), grid, cv=3).fit(TEXTS, INTENTS)

    assert (search.best_params_["threshold"], search.best_score_) == (0, 1)
    assert min(search.cv_results_["mean_test_score"]) == 0


def test_numbers_come_back_as_numbers_in_the_order_of_the_classes():
    numbers = np.array([10 ** toys.INTENTS.index(each) + 1 for each in INTENTS])
    classifier = IntentClassifier("tfidf").fit(np.array(TEXTS), numbers)

    shares = classifier.predict_proba(TEXTS)

    assert np.array_equal(classifier.predict(TEXTS), numbers)
    assert np.array_equal(classifier.classes_[shares.argmax(axis=1)], numbers)
    assert shares.sum(axis=1) == pytest.approx(1)
    assert list(classifier.set_params(threshold=1).predict(["what"])) == [-1]


def test_minus_one_may_be_a_class():
    signs = [1 if each == "book" else -1 for each in INTENTS]

    assert list(IntentClassifier("tfidf").fit(TEXTS, signs).predict(TEXTS)) == signs


def test_a_refusal_gets_the_label_that_the_data_has_for_it():
    classifier = IntentClassifier(toys.Words).fit([*TEXTS, "blah"], [*INTENTS, "oos"])

    assert list(classifier.predict(["blah", "bookg"])) == ["oos", "book"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (np.zeros((54, 3)), "one text for each sample"),
        (range(54), "takes texts"),
        ("one text", "one text for each sample"),
        (TEXTS[1:], "53 texts and y 54 labels"),
    ],
)
def test_wrong_samples_say_what_was_expected(texts, message):
    with pytest.raises(InputError, match=message):
        IntentClassifier("tfidf").fit(texts, INTENTS)


def test_it_must_be_fitted_first():
    with pytest.raises(NotFittedError):
        IntentClassifier().predict(["hello"])
