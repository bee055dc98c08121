"""Runs an exported transformer with ONNX Runtime, which needs no torch."""

import os
import re
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intentbench.core.errors import InputError
from intentbench.encoders.vectors import Vectors
from intentbench.encoders.weights import reading
from intentbench.support.digest import file_stamps
from intentbench.support.hardware import usable_cores

ONNX_FILE = "onnx/model.onnx"
THREADS_FOR_A_LONE_QUERY = 2
# How torch's exporter names the nodes that end each layer of a BERT.
END_OF_LAYER = re.compile(r"layer\.(\d+)/output/LayerNorm")


class OnnxNetwork:
    """Always in float32: a dynamically quantised vector would depend on the rest of its batch."""

    runtime = "onnx float32 on cpu"
    tokens_per_batch = 384

    def __init__(self, model: str) -> None:
        self.model = model
        # A batch for each core is faster than sharing each small matrix product among them.
        self.parallel_batches = usable_cores()

    @property
    def identity(self) -> str:
        return f"{self.runtime} {self.model} {file_stamps(self.model)}"

    def load(self) -> None:
        self._session  # noqa: B018

    def token_states(
        self, token_ids: NDArray[np.int64], mask: NDArray[np.int64] | None = None
    ) -> list[Vectors]:
        inputs = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids) if mask is None else mask,
            "token_type_ids": np.zeros_like(token_ids),
        }
        wanted = {each.name: inputs[each.name] for each in self._session.get_inputs()}
        outputs = self._session.run(None, wanted)
        return [outputs[-1], outputs[0]]

    @cached_property
    def _session(self) -> Any:
        # It reports its use to Microsoft unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(usable_cores(), THREADS_FOR_A_LONE_QUERY)
        # Spinning threads would take the cores from the head, and from other processes.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        graph = self._graph_with_middle_layer()
        with reading(self.model, ONNX_FILE):
            return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def _graph_with_middle_layer(self) -> bytes:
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
        return bytes(model.SerializeToString())
