"""The one suite that every model passes.

Subclass `ModelContract`, and give it an `entry` fixture: the model's registry entry, with
settings that make it quick (tiny weights, a loopback server).
"""

import pytest

from intentbench.core.rows import Row
from intentbench.models.handle import ModelHandle
from intentbench.splits.split import Split

# The intents are in no sorted order, so a model that sorts its classes must map them back.
TOPICS = {
    "zoo": ["lions", "tigers", "zebras", "monkeys", "penguins", "giraffes"],
    "bank": ["balance", "loan", "savings", "account", "transfer", "deposit"],
    "music": ["songs", "jazz", "album", "playlist", "guitar", "piano"],
    "weather": ["rain", "snow", "sun", "wind", "storm", "forecast"],
}
ROWS = [Row(f"{intent} {word}", intent) for intent, words in TOPICS.items() for word in words]
ODD_TEXTS = ["?", "😀", "привет", "a\ttab and\na newline", "long " * 400, "<b>=1+1</b>", " "]


def without(rows, *intents):
    return [row for row in rows if row.intent not in intents]


class ModelContract:
    # Set to False where an unseeded service, or a model with no training, makes it untrue.
    repeats_exactly = True
    learns = True

    @pytest.fixture
    def train(self, entry):
        handles = []

        def train(split, seed=0):
            handles.append(ModelHandle("under-test", entry))
            handles[-1].fit(split, seed)
            return handles[-1]

        yield train
        for handle in handles:
            handle.call("close")

    def test_it_answers_each_text_with_a_trained_intent(self, train):
        model = train(Split("bot", [*ROWS, Row("what is love", None)]))
        texts = [row.text for row in ROWS]

        predictions = model.predict(texts + ODD_TEXTS)

        assert len(predictions) == len(texts + ODD_TEXTS)
        assert {each.intent for each in predictions} <= {*TOPICS, None}
        assert model.model.predict([]) == []
        if self.learns:
            right = [
                each.intent == row.intent for each, row in zip(predictions, ROWS, strict=False)
            ]
            assert sum(right) >= 0.75 * len(ROWS)

    def test_an_answer_does_not_depend_on_the_other_texts(self, train):
        model = train(Split("bot", ROWS))
        texts = [row.text for row in ROWS[::5]] + ["a much longer text about the zoo and lions"]

        together = model.predict(texts)
        alone = [model.predict([text])[0] for text in reversed(texts)][::-1]

        assert [each.intent for each in alone] == [each.intent for each in together]
        assert [each.confidence for each in alone] == pytest.approx(
            [each.confidence for each in together], abs=0.02
        )

    def test_a_ranking_starts_with_the_answer_and_never_rises(self, train):
        model = train(Split("bot", [*ROWS, Row("what is love", None)]))
        if not model.can_rank:
            pytest.skip("this model does not rank")
        texts = ["zoo lions", "bank loan", "jazz in the rain", "what is love", "?"]

        rankings = model.rankings(texts)

        assert [each.answer for each in rankings] == model.predict(texts)
        assert any(each.answer.intent for each in rankings)
        assert model.rank(texts, 2) == [each.intents[:2] for each in rankings]
        for answer, intents in rankings:
            confidences = [each.confidence for each in intents]
            assert sorted(each.intent for each in intents) == sorted(TOPICS)
            assert answer.intent is None or intents[0] == answer
            assert confidences == sorted(confidences, reverse=True)
            assert sum(confidences) <= 1 + 1e-9

    def test_a_seed_repeats_whatever_the_row_order(self, train):
        if not self.repeats_exactly:
            pytest.skip("this model does not promise it")
        texts = [row.text for row in ROWS]
        first = train(Split("bot", ROWS), seed=3)
        expected = first.predict(texts)
        first.call("close")

        assert train(Split("bot", ROWS[::-1]), seed=3).predict(texts) == expected

    def test_it_trains_on_two_intents_one_of_them_with_one_example(self, train):
        rows = [*without(ROWS, "bank", "music", "weather"), Row("bank loan", "bank")]

        predictions = train(Split("bot", rows)).predict(["zoo lions", "bank loan"])

        assert {each.intent for each in predictions} <= {"zoo", "bank", None}

    def test_it_answers_only_with_the_candidates_of_a_seen_novel_split(self, train):
        novel = ("music", "weather")
        supports = [row for row in ROWS if row.text.split()[1] in TOPICS[row.intent][:3]]
        split = Split(
            "bot",
            train=[*without(ROWS, *novel), *without(supports, "zoo", "bank")],
            novel=novel,
            supports=without(supports, *novel),
            candidates=novel,
        )

        predictions = train(split).predict([row.text for row in ROWS], novel)

        assert {each.intent for each in predictions} <= {*novel, None}

    def test_it_predicts_the_same_after_saving_and_loading(self, entry, train, tmp_path):
        loaded = ModelHandle("under-test", entry)
        if not hasattr(loaded.model, "save"):
            pytest.skip("this model cannot be saved")
        model = train(Split("bot", ROWS))
        texts = [row.text for row in ROWS] + ODD_TEXTS

        model.call("save", tmp_path)
        loaded.call("load", tmp_path)

        assert loaded.predict(texts) == model.predict(texts)
        suffixes = {path.suffix for path in tmp_path.rglob("*") if path.is_file()}
        assert suffixes <= {".json", ".npz", ".safetensors", ".parquet", ".txt"}
