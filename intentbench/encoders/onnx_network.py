"""Runs an exported transformer with ONNX Runtime, which needs no torch."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intentbench.encoders.weights import weights_file
from intentbench.support.digest import file_stamps
from intentbench.support.hardware import usable_cores

ONNX_FILE = "onnx/model.onnx"


class OnnxNetwork:
    """Always in float32: a dynamically quantised vector would depend on the rest of its batch."""

    parallel_batches = 1

    def __init__(self, model: str) -> None:
        self.model = model

    @property
    def identity(self) -> str:
        return f"onnx float32 {self.model} {file_stamps(self.model)}"

    def load(self) -> None:
        self._session  # noqa: B018

    def token_states(self, token_ids: NDArray[np.int64]) -> NDArray[np.float32]:
        inputs = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids),
            "token_type_ids": np.zeros_like(token_ids),
        }
        wanted = {each.name: inputs[each.name] for each in self._session.get_inputs()}
        states: NDArray[np.float32] = self._session.run(None, wanted)[0]
        return states

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cores()
        # Spinning threads would take the cores from the head, and from other processes.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(
            str(weights_file(self.model, ONNX_FILE)), options, providers=["CPUExecutionProvider"]
        )
