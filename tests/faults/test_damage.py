"""Every kind of cached file, cut short or altered in one bit, is noticed and never used."""

import json

import numpy as np
import pytest

import intentbench
from intentbench.core.errors import DataWarning
from intentbench.encoders.encoder import EmbeddingStore
from intentbench.engine.recorded_runs import own_runs
from intentbench.jobs.papers.measuring import train_and_record
from intentbench.models.services.service import Reply, ReplyStore, TimedReply
from tests.encoders.hub import TOKENIZER, WEIGHTS, tiny_network, tiny_tokenizer


@pytest.fixture(params=["truncated", "altered"])
def damage(request):
    """Damages a file where it holds `landmark`, so that it often still parses."""

    def damage(file, landmark):
        content = bytearray(file.read_bytes())
        at = content.index(landmark) + len(landmark) - 1
        content[at] ^= 1
        file.write_bytes(content[:at] if request.param == "truncated" else content)

    return damage


def test_a_result(cache, damage):
    [first] = intentbench.run("example/1-shot", "tfidf")
    for file in cache.glob("results/*"):
        damage(file, b'"confidence":[0.')

    [second] = intentbench.run("example/1-shot", "tfidf")

    assert (second.cached, second.metrics) == (False, first.metrics)


def test_an_embedding(cache, damage):
    vector = np.arange(8, dtype="<f4")
    with EmbeddingStore("encoder") as store:
        store.put({"text": vector})
    damage(*cache.glob("embeddings/*"), vector.tobytes())

    with EmbeddingStore("encoder") as store:
        assert store.get(["text"]) == {}
        store.put({"text": vector})
    with EmbeddingStore("encoder") as store:
        assert store.get(["text"])["text"].tolist() == vector.tolist()


def test_a_reply(cache, damage):
    store = ReplyStore("abc", lasting=True)
    store.begin(["hello", "bye"])
    for text, intent in (("hello", "greet"), ("bye", "leave")):
        store.add(TimedReply(text=text, reply=Reply(intent=intent), seconds=0.1))
    damage(*cache.glob("replies/*.jsonl"), b"leave")

    assert list(store.begin(["hello", "bye"])) == ["hello"]


def test_a_recorded_run(cache, damage):
    registry = intentbench.load_registry()
    split = registry.split_name("example/1-shot")
    train_and_record(registry, "tfidf", split, seeds=1)
    damage(*cache.glob("runs/*/*"), b'"n_train":15')

    with pytest.warns(DataWarning, match="Make it again"):
        assert list(own_runs()) == []
    train_and_record(registry, "tfidf", split, seeds=1)
    assert [run.n_train for run in own_runs()] == [15]


def test_a_checkpoint(damage):
    torch = pytest.importorskip("torch", reason="it needs the torch extra")
    from intentbench.models.neural.training import Checkpoint

    checkpoint, weight = Checkpoint("a" * 32), torch.arange(8.0)
    checkpoint.write({"network": {"weight": weight}})
    assert checkpoint.read()["network"]["weight"].equal(weight)

    damage(checkpoint.path, weight.numpy().tobytes())

    assert checkpoint.read() == {}


@pytest.mark.parametrize("name", [WEIGHTS, TOKENIZER])
@pytest.mark.parametrize(
    "spoil",
    [lambda whole: whole[: len(whole) // 2], lambda _: b"", lambda _: b"<html>Sign in</html>"],
    ids=["truncated", "empty", "a-proxy's-page"],
)
def test_an_encoder_in_a_folder(cli, tmp_path, name, spoil):
    (tmp_path / "onnx").mkdir()
    for each, content in {WEIGHTS: tiny_network(), TOKENIZER: tiny_tokenizer()}.items():
        (tmp_path / each).write_bytes(spoil(content) if each == name else content)

    outcome = cli("run", "example/1-shot", "--set", f"encoders={json.dumps([str(tmp_path)])}")

    assert outcome.status == 2
    assert f"{tmp_path / name}: is damaged" in outcome.err
    assert "Download or copy it again." in outcome.err
