"""Runs a transformer with ONNX Runtime, which needs no torch."""

import json
import os
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from intentbench.core.errors import InputError
from intentbench.encoders.encoder import OnnxPrecision, Vectors
from intentbench.encoders.weights import (
    TOKEN_VECTORS,
    WEIGHTS_FILE,
    files_digest,
    read_tokenizer,
    reading,
    weights_file,
)
from intentbench.support.cache import cache_root, mark_used
from intentbench.support.digest import digest
from intentbench.support.hardware import usable_cores
from intentbench.support.replacing import replacing

if TYPE_CHECKING:
    from onnx import ModelProto


ONNX_FILE = "onnx/model.onnx"
# How torch's exporter names the nodes that end each layer of a BERT.
END_OF_LAYER = re.compile(r"layer\.(\d+)/output/LayerNorm")
# Raise this when the int8 network is made in another way.
INT8_RECIPE = 1

CHECKSUM_BYTES = 4
FLOATS = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


class OnnxNetwork:
    """An ONNX export of a BERT-like encoder, run as it is (`float32`) or converted to `int8`."""

    tokens_per_batch = 384
    source = ONNX_FILE

    def __init__(self, model: str, precision: OnnxPrecision = "float32") -> None:
        self.model = model
        self.runtime = f"onnx {precision} on cpu"
        self.parallel_batches = usable_cores()
        self._is_int8 = precision == "int8"

    @property
    def identity(self) -> str:
        recipe = f" recipe {INT8_RECIPE}" * self._is_int8
        return f"{self.runtime}{recipe} {self.model} {files_digest(self.model)}"

    def load(self) -> None:
        self._session  # noqa: B018

    def token_states(
        self, token_ids: NDArray[np.int64], mask: NDArray[np.int64] | None = None
    ) -> list[Vectors]:
        outputs = self._run(self._session, token_ids, mask)
        return [outputs[-1], outputs[0]]

    @cached_property
    def _session(self) -> Any:
        if self._is_int8:
            source = files_digest(str(weights_file(self.model, self.source)))
            return self._open(converted_graph(digest(self.identity, source), self._int8_graph))
        return self._open(self._with_middle_layer().SerializeToString())

    def _open(self, graph: bytes) -> Any:
        # It reports its use to Microsoft unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # Each core has a batch of its own, and waking a second thread costs what it would save.
        options.intra_op_num_threads = 1
        with reading(self.model, self.source):
            return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def _with_middle_layer(self) -> "ModelProto":
        """The export gives only the last layer, so the middle one is added to its outputs."""
        import onnx

        with reading(self.model, ONNX_FILE) as path:
            model = onnx.load(path)
            if not model.graph.node:
                raise ValueError("it holds no network")
        ends = {
            int(found[1]): node.output[0]
            for node in model.graph.node
            if (found := END_OF_LAYER.search(node.name))
        }
        if len(ends) < 2:
            raise InputError(f'{path}: is not a BERT-like export. Set runtime = "torch" for it.')
        model.graph.output.add(name=ends[len(ends) // 2 - 1])
        return model

    def _int8_graph(self) -> bytes:
        from intentbench.encoders.quantising import quantise

        model = self._with_middle_layer()
        quantise(model, self._observe)
        return bytes(model.SerializeToString())

    def _observe(self, model: "ModelProto", names: list[str]) -> dict[str, Vectors]:
        """The named tensors on the sample texts, with a line for each token."""
        from intentbench.encoders.quantising import sample_batches

        outputs = model.graph.output
        own = len(outputs)
        for name in sorted(set(names) - {each.name for each in outputs}):
            outputs.add(name=name)
        session = self._open(model.SerializeToString())
        del outputs[own:]
        batches = sample_batches(read_tokenizer(self.model))
        runs = [self._run(session, batch, wanted=names) for batch in batches]
        return {
            name: np.vstack([each.reshape(-1, each.shape[-1]) for each in tensors])
            for name, *tensors in zip(names, *runs, strict=True)
        }

    def _run(
        self,
        session: Any,
        token_ids: NDArray[np.int64],
        mask: NDArray[np.int64] | None = None,
        wanted: list[str] | None = None,
    ) -> list[Vectors]:
        inputs = self._inputs(token_ids)
        inputs["attention_mask"] = np.ones_like(token_ids) if mask is None else mask
        return list(
            session.run(wanted, {each.name: inputs[each.name] for each in session.get_inputs()})
        )

    def _inputs(self, token_ids: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
        return {"input_ids": token_ids, "token_type_ids": np.zeros_like(token_ids)}


class SafetensorsNetwork(OnnxNetwork):
    """A plain BERT that needs no export, since its graph is written from its weights."""

    source = WEIGHTS_FILE

    @property
    def identity(self) -> str:
        return f"{super().identity} from {self.source}"

    def load(self) -> None:
        super().load()
        self._token_vectors  # noqa: B018

    def _with_middle_layer(self) -> "ModelProto":
        from intentbench.encoders.bert_graph import bert_graph

        return bert_graph(self.model)

    def _inputs(self, token_ids: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
        return {"tokens": self._token_vectors[token_ids].astype(np.float32, copy=False)}

    @cached_property
    def _token_vectors(self) -> NDArray[Any]:
        """Mapped from the file, since a bot uses few of a multilingual model's 250,000 tokens."""
        with (
            reading(self.model, self.source) as path,
            safe_open(path, "np"),  # It refuses a damaged header before that is read here.
            path.open("rb") as file,
        ):
            table = json.loads(file.read(int.from_bytes(file.read(8), "little")))[TOKEN_VECTORS]
            kind, start = FLOATS[table["dtype"]], file.tell() + table["data_offsets"][0]
            return np.asarray(np.memmap(file, kind, "r", start, tuple(table["shape"])))


def converted_graph(key: str, convert: Callable[[], bytes]) -> bytes:
    """What `convert` gives, from the cache if possible, since it outlasts a small training."""
    path = cache_root() / "encoders" / f"{key[:32]}.graph"
    with suppress(OSError), path.open("rb", buffering=0) as file:
        checksum, graph = file.read(CHECKSUM_BYTES), file.read()
        if graph and checksum == _checksum(graph):
            mark_used(path)
            return graph
    graph = convert()
    # A server often has nowhere to write, and then converts at each start.
    with suppress(InputError), replacing(path) as scratch:
        scratch.write_bytes(_checksum(graph) + graph)
    return graph


def _checksum(graph: bytes) -> bytes:
    return zlib.crc32(graph).to_bytes(CHECKSUM_BYTES)
