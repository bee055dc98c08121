"""Every kind of cached file, cut short or altered in one bit, is noticed and never used."""

import hashlib

import numpy as np
import pytest

import intentbench
from intentbench.encoders import weights
from intentbench.encoders.store import EmbeddingStore
from intentbench.errors import ChecksumError, DataWarning
from intentbench.models.services.replies import Reply, ReplyStore, TimedReply
from intentbench.results.recorded_runs import own_runs
from intentbench.tables.judging import train_and_record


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
    from intentbench.models.neural.engine.checkpoints import Checkpoint

    checkpoint, weight = Checkpoint("a" * 32), torch.arange(8.0)
    checkpoint.write({"network": {"weight": weight}})
    assert checkpoint.read()["network"]["weight"].equal(weight)

    damage(checkpoint.path, weight.numpy().tobytes())

    assert checkpoint.read() == {}


@pytest.mark.parametrize("is_whole_on_the_hub", [True, False])
def test_downloaded_weights(tmp_path, monkeypatch, damage, is_whole_on_the_hub):
    content = b"the weights of a model"
    blob = tmp_path / hashlib.sha256(content).hexdigest()
    blob.write_bytes(content)
    damage(blob, b"weights")

    def download(*_, force_download, **__):
        if force_download and is_whole_on_the_hub:
            blob.write_bytes(content)
        return str(blob)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)

    if is_whole_on_the_hub:
        assert weights.weights_file("owner/model", "model.onnx").read_bytes() == content
    else:
        with pytest.raises(ChecksumError, match="not used"):
            weights.weights_file("owner/model", "model.onnx")
