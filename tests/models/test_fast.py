from dataclasses import replace

import numpy as np
import pytest

import intentbench
from intentbench.core.errors import InputError
from intentbench.encoders.encoder import EmbeddingStore
from intentbench.models.handle import ModelHandle
from intentbench.registry.loading import bundled_registry

pytestmark = pytest.mark.usefixtures("encoder")


def trained(split, name="fast", **settings):
    model = ModelHandle(name, bundled_registry().model(name).with_settings(settings))
    model.fit(split, seed=0)
    return model


def test_out_of_scope_examples_are_used_and_gibberish_is_doubted():
    split = intentbench.load_split("example")
    texts = ["what's the weather today", "qzxv wrtp kkj", "I forgot my password"]

    weather, gibberish, password = trained(split).predict(texts)
    untaught, *_ = trained(replace(split, train=[r for r in split.train if r.intent])).predict(
        texts
    )

    assert weather.intent is None
    assert untaught.intent is not None
    assert weather.confidence < untaught.confidence
    assert gibberish.confidence < 0.5
    assert password.intent == "reset_password"
    assert password.confidence > 0.9


def test_retraining_encodes_only_the_texts_that_changed(encoder, monkeypatch):
    first = encoder.embed(["one text", "another, longer text"])
    batches, run = [], encoder.network.token_states
    monkeypatch.setattr(
        encoder.network, "token_states", lambda ids: batches.append(ids) or run(ids)
    )

    second = encoder.embed(["another, longer text", "new", "one text", "new"])

    assert [batch.shape for batch in batches] == [(1, 3)]
    assert np.array_equal(second[[2, 0]], first)


@pytest.mark.parametrize("damage", ["truncated", "overwritten", "altered"])
def test_damaged_embeddings_are_never_used(cache, damage):
    vector = np.arange(8, dtype=np.float32)
    with EmbeddingStore("encoder") as store:
        store.put({"text": vector})
    [file] = (cache / "embeddings").iterdir()
    whole = file.read_bytes()
    altered = whole.replace(vector.tobytes(), vector[::-1].tobytes())
    file.write_bytes({"truncated": whole[:5000], "overwritten": b"x" * 999}.get(damage, altered))

    with EmbeddingStore("encoder") as store:
        assert store.get(["text"]) == {}
        store.put({"text": vector})
    with EmbeddingStore("encoder") as store:
        assert np.array_equal(store.get(["text"])["text"], vector)


def test_a_folder_without_the_weights_is_named(tmp_path):
    with pytest.raises(InputError, match=r"has no tokenizer\.json"):
        intentbench.run(settings={"encoders": [str(tmp_path)]})


def test_a_typo_changes_no_answer_even_after_saving(tmp_path):
    texts = ["I forgot my password", "I frogot my pasword"]
    intentbench.train("example/5-shot", tmp_path / "model")

    clean, mistyped = intentbench.load_model(tmp_path / "model").predict(texts)

    assert mistyped == pytest.approx(clean)


def test_a_name_that_resembles_one_of_the_bots_words_gains_no_confidence():
    texts = ["low carb", "open a docx", "chai", "Lyft", "Bilal", "my name is caro", "Pryce", "hi"]
    split = intentbench.load_split("example")
    model = trained(split)

    repaired, as_typed = model.predict(texts), trained(split, repair_typos=False).predict(texts)

    assert model.model.read_as(texts)[:2] == ["low card", "open a dock"]
    assert None in [each.intent for each in as_typed]
    for after, before in zip(repaired, as_typed, strict=True):
        assert after.confidence <= before.confidence + 1e-5
        assert before.intent is not None or after.intent is None
    assert [each.answer for each in model.rankings(texts, 2)] == repaired


def test_a_doubtful_repair_still_corrects_the_intent():
    model = trained(intentbench.load_split("example/5-shot"))
    unrepaired = trained(intentbench.load_split("example/5-shot"), repair_typos=False)

    [meant, typed], [missed] = model.predict(["price", "prkce"]), unrepaired.predict(["prkce"])

    assert typed.intent == meant.intent != missed.intent


def test_an_explanation_shows_the_repair(tmp_path, cli):
    intentbench.train("example/5-shot", tmp_path / "model")

    shown = cli("predict", tmp_path / "model", "my pasword", "a bike", "--explain").out

    assert 'nearest to "my pasword" (read as "my password"):' in shown
    assert 'nearest to "a bike":' in shown


@pytest.mark.parametrize("settings", [{"name": "fast-v1"}, {"english_only": False}])
def test_the_first_release_and_other_languages_repair_nothing(settings):
    model = trained(intentbench.load_split("example/5-shot"), **settings)

    clean, mistyped = model.predict(["I forgot my password", "I frogot my pasword"])

    assert mistyped.confidence < clean.confidence - 0.01


def test_the_first_release_answers_as_it_did():
    """The confidences are those that commit 4bd3ec5 gives."""
    texts = ["I frogot my pasword", "where can I leave the bike", "is it raining"]

    answers = trained(intentbench.load_split("example"), "fast-v1").predict(texts)

    then = [("talk_to_person", 0.22227), ("find_dock", 0.99676), (None, 0.1004)]
    assert answers == [pytest.approx(each, abs=1e-4) for each in then]
