import shutil

import numpy as np
import onnx
import pytest

import intentbench
from intentbench.encoders import weights
from intentbench.encoders.encoder import live_queries, load_encoder
from intentbench.encoders.onnx_network import OnnxNetwork, converted_graph
from intentbench.encoders.quantising import quantise


@pytest.fixture(scope="module")
def texts():
    odd = ["?", "ok!!!", "😀", "1234567", "где моя карта", "where is my card " * 50]
    return [row.text for row in intentbench.load_split("example").test[::3]] + odd


@pytest.fixture
def int8(encoder):
    return load_encoder(precision="int8")


def test_its_vectors_are_near_the_originals_but_not_the_same(encoder, int8, texts):
    cosines = (encoder.embed_layers(texts) * int8.embed_layers(texts)).sum(axis=-1)

    assert 0.998 < np.median(cosines) < 0.9999
    assert cosines.min() > 0.98


def test_a_vector_does_not_depend_on_its_batch(int8, texts):
    alone = np.vstack([int8.embed_layers([text]) for text in texts])
    with live_queries():
        padded = int8.embed_layers(texts)

    assert np.allclose(int8.embed_layers(texts), alone, atol=1e-6)
    assert np.allclose(padded, alone, atol=1e-6)


def test_two_products_cannot_overflow_sixteen_bits():
    """AVX2 adds neighbouring products in 16 bits, and saturates without a word."""
    random = np.random.default_rng(0)
    stored = {"w": random.normal(size=(4, 4)) ** 3, "b": np.zeros(4)}
    nodes = [
        onnx.helper.make_node("MatMul", ["x", "w"], ["product"], "dense"),
        onnx.helper.make_node("Add", ["b", "product"], ["y"]),
    ]
    tensors = [onnx.numpy_helper.from_array(v.astype("f"), name) for name, v in stored.items()]
    model = onnx.helper.make_model(onnx.helper.make_graph(nodes, "dense", [], [], tensors))

    quantise(model, lambda *_: {"x": random.normal(size=(50, 4)).astype("f")})

    [weights] = (each for each in model.graph.initializer if each.data_type == each.INT8)
    assert 2**14 < 2 * 255 * np.abs(onnx.numpy_helper.to_array(weights).astype(int)).max() < 2**15


def test_a_conversion_is_kept_and_a_damaged_one_is_made_again(cache):
    key = "a" * 64
    assert converted_graph(key, lambda: b"first") == b"first"
    assert converted_graph(key, lambda: b"second") == b"first"

    [file] = cache.glob("encoders/*")
    for damaged in (file.read_bytes().replace(b"first", b"firsu"), b"", bytes(4)):
        file.write_bytes(damaged)
        assert converted_graph(key, lambda: b"third") == b"third"


def test_a_conversion_needs_no_cache(cache):
    (cache / "encoders").write_text("in the way")

    assert converted_graph("a" * 64, lambda: b"graph") == b"graph"


def test_a_conversion_outlasts_restoring_the_weights_from_an_archive(cache, tmp_path, monkeypatch):
    """A CI job's cache comes back with new inodes and times, and with the same bytes."""
    hub, conversions = tmp_path / "hub", []
    hub.mkdir()
    (hub / "model.onnx").write_bytes(b"weights")
    monkeypatch.setattr(weights, "_download", lambda model, name: hub / "model.onnx")
    monkeypatch.setattr(OnnxNetwork, "_open", lambda self, graph: graph)
    monkeypatch.setattr(OnnxNetwork, "_int8_graph", lambda self: conversions.append(1) or b"int8")
    OnnxNetwork("some/encoder", "int8").load()

    for folder in (hub, cache):
        archive = shutil.make_archive(tmp_path / "saved", "tar", folder)
        shutil.rmtree(folder)
        shutil.unpack_archive(archive, folder, filter="data")
    OnnxNetwork("some/encoder", "int8").load()
    assert (len(conversions), len(list(cache.glob("encoders/*")))) == (1, 1)

    (hub / "model.onnx").write_bytes(b"Weights")
    OnnxNetwork("some/encoder", "int8").load()
    assert len(conversions) == 2
