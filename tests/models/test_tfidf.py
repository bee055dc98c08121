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
    monkeypatch.setattr(tfidf, "EXACT_UP_TO_INTENTS", 0)
    monkeypatch.setattr(tfidf, "EXACT_UP_TO_INTENTS_TIMES_ROWS", 0)


class TestTfidf(ModelContract):
    @pytest.fixture
    def entry(self):
        return bundled_registry().model("tfidf")


class TestTfidfWithManyIntents(ModelContract):
    @pytest.fixture
    def entry(self, monkeypatch):
        count_as_many_intents(monkeypatch)
        monkeypatch.setattr(tfidf, "RIVALS_PER_ROW", 1)
        monkeypatch.setattr(tfidf, "FEWEST_RIVALS", 1)
        monkeypatch.setattr(tfidf, "SAMPLED", 4)
        return bundled_registry().model("tfidf")


def test_with_every_row_as_a_rival_it_answers_as_the_exact_svm(monkeypatch):
    exact = trained().predict(TEXTS)
    count_as_many_intents(monkeypatch)

    answers = trained().predict(TEXTS)

    assert [each.intent for each in answers] == [each.intent for each in exact]
    assert [each.confidence for each in answers] == pytest.approx(
        [each.confidence for each in exact], abs=1e-3
    )


def test_with_many_intents_no_zero_weight_is_saved(monkeypatch, tmp_path):
    count_as_many_intents(monkeypatch)
    model, loaded = trained(), tfidf.Tfidf()

    model.save(tmp_path)
    loaded.load(tmp_path)

    with np.load(tmp_path / "weights.npz") as saved:
        assert saved["data"].all()
    assert loaded.predict(TEXTS) == model.predict(TEXTS)
