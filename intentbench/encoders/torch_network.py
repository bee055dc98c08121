"""Runs a Hugging Face transformer with torch."""

import json
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from intentbench.encoders.devices import attention_for_any_shape, choose_device, choose_dtype
from intentbench.encoders.encoder import Vectors
from intentbench.encoders.weights import WEIGHTS_FILE, files_digest, reading


class TorchNetwork:
    # Torch spreads one batch over the cores itself, and lays the weights out again for each.
    parallel_batches = 1
    tokens_per_batch = 1536

    def __init__(self, model: str) -> None:
        self.model = model
        self._device = choose_device()
        self._dtype = choose_dtype(self._device)
        self.runtime = f"{self._dtype} on {self._device.type}"

    @property
    def identity(self) -> str:
        return f"{self.runtime} {self.model} {files_digest(self.model)}"

    def load(self) -> None:
        self._transformer  # noqa: B018

    def token_states(
        self, token_ids: NDArray[np.int64], mask: NDArray[np.int64] | None = None
    ) -> list[Vectors]:
        with torch.inference_mode(), attention_for_any_shape():
            inputs = torch.from_numpy(token_ids).to(self._device)
            seen = None if mask is None else torch.from_numpy(mask).to(self._device)
            outputs = self._transformer(inputs, attention_mask=seen, output_hidden_states=True)
            layers = outputs.hidden_states
            return [layers[depth].float().cpu().numpy() for depth in (len(layers) // 2, -1)]

    @cached_property
    def _transformer(self) -> Any:
        from safetensors import safe_open
        from transformers import AutoModel
        from transformers.utils import logging

        logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        # Each file is tried alone, so that an error names the damaged one.
        with reading(self.model, "config.json") as path:
            json.loads(path.read_bytes())
        with reading(self.model, WEIGHTS_FILE) as path, safe_open(path, "pt"):
            folder = path.parent
        return AutoModel.from_pretrained(folder, dtype=self._dtype).to(self._device).eval()
