import numpy as np
import pytest

from intentbench.models import tfidf
from intentbench.registry.loading import bundled_registry
from tests.models.contract import ROWS, ModelContract

TEXTS, INTENTS = [row.text for row in ROWS], [row.intent for row in ROWS]


def trained():
    model = tfidf.Tfidf()
    model.fit(TEXTS, INTENTS, seed=0)
    return model


def count_as_many_intents(monkeypatch):
    monkeypatch.setattr(tfidf, "EXACT_UP_TO_INTENTS_TIMES_ROWS", 0)


def allow_few_rivals(monkeypatch):
    for name in ("RETRAINED_UP_TO_ROWS", "RIVALS_PER_ROW", "FEWEST_RIVALS", "RIVALS_PER_SAMPLED"):
        monkeypatch.setattr(tfidf, name, 1)


class TestTfidf(ModelContract):
    @pytest.fixture
    def entry(self):
        return bundled_registry().model("tfidf")


class TestTfidfWithManyIntents(ModelContract):
    @pytest.fixture
    def entry(self, monkeypatch):
        count_as_many_intents(monkeypatch)
        allow_few_rivals(monkeypatch)
        monkeypatch.setattr(tfidf, "RETRAINED_UP_TO_INTENTS", 0)
        return bundled_registry().model("tfidf")


def test_with_every_row_as_a_rival_it_answers_as_the_exact_svm(monkeypatch):
    exact = trained().predict(TEXTS)
    count_as_many_intents(monkeypatch)

    answers = trained().predict(TEXTS)

    assert [each.intent for each in answers] == [each.intent for each in exact]
    assert [each.confidence for each in answers] == pytest.approx(
        [each.confidence for each in exact], abs=1e-3
    )


def test_training_again_inside_the_margin_makes_up_for_few_rivals(monkeypatch):
    exact = [each.confidence for each in trained().predict(TEXTS)]
    count_as_many_intents(monkeypatch)
    allow_few_rivals(monkeypatch)

    retrained = [each.confidence for each in trained().predict(TEXTS)]
    monkeypatch.setattr(tfidf, "RETRAINED_UP_TO_INTENTS", 0)
    once = [each.confidence for each in trained().predict(TEXTS)]

    assert retrained == pytest.approx(exact, abs=1e-3)
    assert once != pytest.approx(exact, abs=1e-3)


def test_an_intent_that_no_other_row_comes_near_is_still_learnt(monkeypatch):
    count_as_many_intents(monkeypatch)
    allow_few_rivals(monkeypatch)
    texts, intents = (
        ["xyz", *["my card"] * 300, *["pay a bill"] * 300],
        ["odd", *"a" * 300, *"b" * 300],
    )
    model = tfidf.Tfidf(c=1000)

    model.fit(texts, intents, seed=0)

    assert [each.intent for each in model.predict(["xyz", "my card"])] == ["odd", "a"]


def test_with_many_intents_no_zero_weight_is_saved(monkeypatch, tmp_path):
    count_as_many_intents(monkeypatch)
    model, loaded = trained(), tfidf.Tfidf()

    model.save(tmp_path)
    loaded.load(tmp_path)

    with np.load(tmp_path / "weights.npz") as saved:
        assert saved["data"].all()
    assert loaded.predict(TEXTS) == model.predict(TEXTS)
