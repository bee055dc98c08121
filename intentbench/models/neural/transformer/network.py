"""The BERT encoder and its head, on packed tokens, and how Hugging Face's files load into it."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from intentbench.core.errors import InputError
from intentbench.encoders.devices import require_memory
from intentbench.encoders.weights import WEIGHTS_FILE, reading, weights_file
from intentbench.models.neural.layers import Dropout, Linear, Packing, Vocabulary, lower_precision

Pooling = Literal["first", "mean"]
FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta")

# From their names for the weights to ours, applied in order.
RENAMES = {
    r"^(bert|distilbert|roberta)\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^embeddings\.word_embeddings": "words",
    r"^embeddings\.position_embeddings": "positions",
    r"^embeddings\.token_type_embeddings": "segments",
    r"^embeddings\.LayerNorm": "input_norm",
    r"^(encoder|transformer)\.layer": "layers",
    r"attention\.(self\.query|q_lin)": "query",
    r"attention\.(self\.key|k_lin)": "key",
    r"attention\.(self\.value|v_lin)": "value",
    r"attention\.(output\.dense|out_lin)": "merge",
    r"attention\.output\.LayerNorm|sa_layer_norm": "attention_norm",
    r"intermediate\.dense|ffn\.lin1": "widen",
    r"output\.dense|ffn\.lin2": "narrow",
    r"output\.LayerNorm|output_layer_norm": "output_norm",
    r"^(pre_classifier|classifier\.dense|linear)\.": "dense.",
    r"^classifier\.out_proj": "classifier",
}


@dataclass(frozen=True)
class Architecture:
    """The sizes and choices in which BERT, DistilBERT and RoBERTa differ."""

    words: int
    positions: int
    first_position: int
    segments: int
    width: int
    inner_width: int
    layers: int
    heads: int
    epsilon: float
    dropout: float
    attention_dropout: float
    # The head: pool, drop, a dense layer, its activation, drop, and the classes.
    pooling: Pooling
    pooled_dropout: float
    dense_width: int
    activation: Literal["tanh", "relu"]
    dense_dropout: float
    classes: int


class Layer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self._shape = shape
        self.query, self.key, self.value, self.merge = (
            Linear(shape.width, shape.width) for _ in range(4)
        )
        self.attention_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.widen = Linear(shape.width, shape.inner_width)
        self.narrow = Linear(shape.inner_width, shape.width)
        self.output_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.drop = Dropout(shape.dropout)

    def forward(
        self, states: Tensor, packing: Packing, dtype: torch.dtype, *, firsts_only: bool
    ) -> Tensor:
        """Apply the layer. Matrix products use `dtype`; the states keep their own precision."""
        tokens = states.to(dtype)
        states, asking = packing.askers(states, tokens, firsts_only=firsts_only)
        drop = self._shape.attention_dropout if self.training else 0.0
        mixed = packing.attend(
            self.query(asking), self.key(tokens), self.value(tokens), self._shape.heads, drop
        )
        states = self.attention_norm(states + self.drop(self.merge(mixed)))
        inner = self.widen(states.to(dtype), gelu=True)
        output: Tensor = self.output_norm(states + self.drop(self.narrow(inner)))
        return output


class Bert(nn.Module):
    """An encoder, whose weights must be loaded, under a head initialised as transformers does."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        self.words = Vocabulary(torch.empty(shape.words, shape.width))
        self.positions = Vocabulary(torch.empty(shape.positions, shape.width))
        if shape.segments:
            self.segments = Vocabulary(torch.empty(shape.segments, shape.width))
        self.input_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.dense = nn.Linear(shape.width, shape.dense_width)
        self.classifier = nn.Linear(shape.dense_width, shape.classes)
        for layer in (self.dense, self.classifier):
            nn.init.normal_(layer.weight, std=0.02)
            nn.init.zeros_(layer.bias)
        self.drop_input, self.drop_pooled, self.drop_dense = (
            Dropout(share) for share in (shape.dropout, shape.pooled_dropout, shape.dense_dropout)
        )

    def pooled(self, ids: Tensor, segments: Tensor, packing: Packing, dtype: torch.dtype) -> Tensor:
        """The last layer's state at each sequence's first token, or the mean of its states."""
        shape = self.shape
        states: Tensor = self.words(ids)
        states = states + self.positions(packing.positions + shape.first_position)
        if shape.segments:
            states = states + self.segments(segments.clamp(max=shape.segments - 1))
        states = self.drop_input(self.input_norm(states))
        for number, layer in enumerate(self.layers, start=1):
            # Nothing reads the last layer's other tokens, so it does not compute them.
            firsts_only = number == shape.layers and shape.pooling == "first"
            states = layer(states, packing, dtype, firsts_only=firsts_only)
        pooled: Tensor = states
        if shape.pooling == "mean":
            pooled = packing.pad(states).sum(1) / packing.present.sum(1, keepdim=True)
        return pooled

    def logits(self, pooled: Tensor) -> Tensor:
        """The head's output, always in float32, since bfloat16 would tie close scores."""
        dense = self.dense(self.drop_pooled(pooled))
        activated = dense.tanh() if self.shape.activation == "tanh" else dense.relu()
        logits: Tensor = self.classifier(self.drop_dense(activated))
        return logits

    def freeze(self, dtype: torch.dtype) -> None:
        self.eval().requires_grad_(False)
        lower_precision(self, dtype)
        for module in self.modules():
            if isinstance(module, Linear):
                module.freeze()


class Pretrained:
    """A pretrained model's files, from a folder or from `OWNER/NAME[@REVISION]` on the hub."""

    def __init__(self, model: str) -> None:
        self.model = model
        self._config = self._json("config.json")
        self._family = self._config.get("model_type")

    @property
    def entailment_class(self) -> int | None:
        """Which output means entailment, if the model was trained for NLI."""
        labels = self._config.get("id2label", {}).items()
        return next((int(index) for index, name in labels if name.lower() == "entailment"), None)

    def tensors(self, name: str = WEIGHTS_FILE) -> dict[str, Tensor]:
        """The file's weights, under our names."""
        size = weights_file(self.model, name).stat().st_size
        require_memory(size, torch.device("cpu"), f"load {self.model}")
        with reading(self.model, name) as path:
            theirs = load_file(path)
        # RoBERTa's own classifier does not use its pooler.
        pooler = "dense." if self._family == "bert" else "pooler."
        return {our_name(key).replace("pooler.dense.", pooler): theirs[key] for key in theirs}

    def network(self, classes: int | None, *, sentence_vector: bool = False) -> Bert:
        """The loaded network, with a new head of `classes` outputs, or its own head for `None`.

        With `sentence_vector`, the head sits on what sentence-transformers would give.
        """
        shape = self._architecture(classes or len(self._config.get("id2label", ())) or 2)
        tensors = self.tensors()
        new = ("dense.", "classifier.") if classes else ()
        tensors = {k: v for k, v in tensors.items() if not (classes and "classifier." in k)}
        if sentence_vector:
            tensors = {k: v for k, v in tensors.items() if not k.startswith("dense.")}
            for module in self._json("modules.json"):
                if module["type"].endswith("Dense"):
                    tensors |= self.tensors(f"{module['path']}/model.safetensors")
            width = len(tensors["dense.bias"]) if "dense.bias" in tensors else shape.width
            shape = replace(shape, pooling="mean", dense_width=width, activation="tanh")
            shape = replace(shape, pooled_dropout=0.0, dense_dropout=0.0)
        network = Bert(shape)
        for name, weight in network.state_dict().items():
            if name in tensors and tensors[name].shape == weight.shape:
                weight.copy_(tensors[name])
            elif not name.startswith(new):
                raise InputError(
                    f"{self.model}: its weights do not fit its config.json (at {name}). "
                    "Name a folder that holds one whole model."
                )
        return network

    def _architecture(self, classes: int) -> Architecture:
        config = self._config
        is_distilled, is_roberta = self._family == "distilbert", "roberta" in str(self._family)
        is_plain = config.get("position_embedding_type", "absolute") == "absolute"
        has_gelu = config.get("hidden_act", config.get("activation")) == "gelu"
        if self._family not in FAMILIES or not is_plain or not has_gelu:
            raise InputError(
                f'{self.model}: is a "{self._family}" model that cannot be trained here. Choose '
                f"one with GELU and absolute positions, of these types: {', '.join(FAMILIES)}."
            )

        def setting(bert: str, distilbert: str) -> Any:
            return config[distilbert if is_distilled else bert]

        dropout = setting("hidden_dropout_prob", "dropout")
        head_dropout = config.get("seq_classif_dropout", config.get("classifier_dropout"))
        head_dropout = dropout if head_dropout is None else head_dropout
        return Architecture(
            words=config["vocab_size"],
            positions=config["max_position_embeddings"],
            first_position=config["pad_token_id"] + 1 if is_roberta else 0,
            segments=0 if is_distilled else config["type_vocab_size"],
            width=setting("hidden_size", "dim"),
            inner_width=setting("intermediate_size", "hidden_dim"),
            layers=setting("num_hidden_layers", "n_layers"),
            heads=setting("num_attention_heads", "n_heads"),
            epsilon=config.get("layer_norm_eps", 1e-12),
            dropout=dropout,
            attention_dropout=setting("attention_probs_dropout_prob", "attention_dropout"),
            pooling="first",
            pooled_dropout=head_dropout if is_roberta else 0.0,
            dense_width=setting("hidden_size", "dim"),
            activation="relu" if is_distilled else "tanh",
            dense_dropout=head_dropout,
            classes=classes,
        )

    def _json(self, name: str) -> Any:
        with reading(self.model, name) as path:
            return json.loads(path.read_bytes())


def our_name(theirs: str) -> str:
    for pattern, replacement in RENAMES.items():
        theirs = re.sub(pattern, replacement, theirs)
    return theirs
