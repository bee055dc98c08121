"""`IntentClassifier` among scikit-learn's tools."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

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


class Wary(toys.Words):
    """It refuses by itself, and still ranks a guess."""

    def rank_intents(self, texts, top):
        return [((None, 0.6), [("book", 0.6)]) for _ in texts]


@pytest.mark.parametrize("model", ["tfidf", Wary])
@pytest.mark.parametrize("threshold", [0, 0.4, 0.9])
@pytest.mark.parametrize("others", [[], [None], ["oos", "nlu_fallback"]])
def test_the_likeliest_class_is_the_predicted_one(model, threshold, others):
    classifier = IntentClassifier(model, threshold=threshold)
    classifier.fit([*TEXTS, *["blah"] * len(others)], [*INTENTS, *others])
    texts = [
        *TEXTS,
        "blah",
        *(f"{one} {other}" for one, other in zip(TEXTS, TEXTS[::-1], strict=True)),
    ]

    shares = classifier.predict_proba(texts)

    assert list(classifier.classes_[shares.argmax(axis=1)]) == list(classifier.predict(texts))
    assert shares.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, "oos"])
def test_the_score_counts_a_refusal_of_an_out_of_scope_text(missing):
    classifier = IntentClassifier("tfidf", threshold=0.6).fit(TEXTS, INTENTS)
    texts, labels = [TEXTS[0], "zzz", TEXTS[0]], [INTENTS[0], missing, missing]

    assert classifier.score(texts, labels) == pytest.approx(2 / 3)
    assert classifier.score(texts, labels, sample_weight=[1, 3, 4]) == 0.5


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


class OnNumbers(IntentClassifier):
    """scikit-learn's checks give only numbers, so this spells each row of them as a text."""

    def spelt(self, rows):
        rounded = np.round(2 * np.asarray(rows, dtype=float)).astype(int)
        return [" ".join(f"f{at}v{n}".replace("-", "m") for at, n in enumerate(r)) for r in rounded]

    def fit(self, X, y):  # noqa: N803
        return super().fit(self.spelt(X), y)

    def predict(self, X):  # noqa: N803
        return super().predict(self.spelt(X))

    def predict_proba(self, X):  # noqa: N803
        return super().predict_proba(self.spelt(X))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = False
        tags.input_tags.two_d_array = tags.no_validation = True
        return tags


def test_it_passes_scikit_learns_own_checks():
    results = check_estimator(OnNumbers("tfidf"), on_fail=None, on_skip=None)

    failed = {each["check_name"] for each in results if each["status"] == "failed"}
    # Texts are never sparse, and one class alone raises an InputError, which is no ValueError.
    expected = "sparse|one_label|1sample"
    assert len(results) > 30
    assert [name for name in failed if not re.search(expected, name)] == []
