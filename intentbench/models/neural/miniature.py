"""Shrinks a neural model until it trains in about a second, for its canary.

A change to this file moves every canary, and so makes every recorded run stale.
"""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.linalg import hadamard
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from intentbench.models.neural.diet.model import Diet
from intentbench.models.neural.episodic.model import EpisodicModel
from intentbench.models.neural.episodic.sman import Sman
from intentbench.models.neural.training import write_tensors
from intentbench.models.neural.transformer.dnnc import Dnnc
from intentbench.models.neural.transformer.fine_tuned import FineTuned, epochs_for
from intentbench.models.neural.transformer.model import TransformerModel
from intentbench.models.neural.transformer.nli_fsl import NliFsl

VOCABULARY, POSITIONS, WIDTH, LAYERS = 64, 32, 16, 2
SPECIAL_TOKENS = ("[UNK]", "[PAD]", "[CLS]", "[SEP]")
# BERT's names for the settings of an encoder, and then DistilBERT's.
CONFIG = {
    "vocab_size": VOCABULARY,
    "max_position_embeddings": POSITIONS,
    "pad_token_id": 1,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 2,
    "type_vocab_size": 2,
    "hidden_act": "gelu",
    "hidden_dropout_prob": 0.1,
    "attention_probs_dropout_prob": 0.1,
    "dim": WIDTH,
    "hidden_dim": WIDTH,
    "n_layers": LAYERS,
    "n_heads": 2,
    "dropout": 0.1,
    "attention_dropout": 0.1,
}
NLI_LABELS = {0: "contradiction", 1: "entailment", 2: "neutral"}


def small_settings(model: object, folder: Path, words: Sequence[str]) -> dict[str, Any]:
    """Settings for a short training in float32, on tiny weights that are written to `folder`.

    Rates and penalties are raised, so that each leaves a mark within a few steps.
    """
    small: dict[str, Any] = {"device": "cpu", "precision": "float32"}
    if isinstance(model, Diet):
        small |= {"epochs": 4}
    if isinstance(model, EpisodicModel):
        _write_encoder(folder, words, "bert", for_nli=False)
        small |= {"vectors": str(folder), "episodes": 6, "queries": 3, "learning_rate": 2e-4}
        small |= {"stand_in_width": WIDTH // 2} if model.stand_in_width else {}
    if isinstance(model, Sman):
        small |= {"overlap_weight": 0.01, "unevenness_weight": 400, "divergence_weight": 0.3}
    if isinstance(model, TransformerModel):
        # The real weights are not downloaded, so their name has to tell their kind.
        name = model.weights.lower()
        for_nli = "nli" in name or (isinstance(model, NliFsl) and model.train_on == "nothing")
        family = "distilbert" if "distil" in name else "bert"
        family = "roberta" if for_nli or "roberta" in name else family
        _write_encoder(folder, words, family, for_nli=for_nli)
        small |= {"weights": str(folder), "epochs": 6}
        small |= {"batch_size": 370 if isinstance(model, Dnnc) else 12}
        small |= {"learning_rate": 0.02 if model.optimiser == "adamw" else 1.0}
        small |= {} if model.bias_correction else {"learning_rate": 0.005}
        small |= {"warmup_steps": 3} if model.warmup_steps else {}
    if isinstance(model, NliFsl):
        small |= {"least_steps": 0}
    return small


def full_size_recipe(model: object, small: dict[str, Any]) -> dict[str, float]:
    """The numbers that `small` replaces. Some are defaults in the code, which no entry holds."""
    own = {name: getattr(model, name) for name in small}
    if isinstance(model, FineTuned) and model.epochs is None:
        own |= {f"epochs for {size} examples": epochs_for(size) for size in (5, 30, 100)}
    return {name: value for name, value in own.items() if isinstance(value, int | float)}


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums then run in the same order on every machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _write_encoder(folder: Path, words: Sequence[str], family: str, *, for_nli: bool) -> None:
    """A random model in Hugging Face's files, the same on every machine."""
    config = CONFIG | {"model_type": family} | ({"id2label": NLI_LABELS} if for_nli else {})
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    (folder / "modules.json").write_text("[]", encoding="utf-8")
    ids = {word: index for index, word in enumerate([*SPECIAL_TOKENS, *words][:VOCABULARY])}
    tokenizer = Tokenizer(models.WordLevel(ids, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / "tokenizer.json"))

    arrays = {"embeddings.word_embeddings.weight": _word_table()}
    for name, rows in (("position", POSITIONS), ("token_type", 2)):
        arrays[f"embeddings.{name}_embeddings.weight"] = _drawn(name, rows, WIDTH)
    norms, outputs = ["embeddings.LayerNorm"], {"pooler.dense": WIDTH}
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
        parts = [f"attention.self.{part}" for part in ("query", "key", "value")]
        parts += ["attention.output.dense", "intermediate.dense", "output.dense"]
        outputs |= {f"{layer}.{part}": WIDTH for part in parts}
    if for_nli:
        outputs |= {"classifier.dense": WIDTH, "classifier.out_proj": len(NLI_LABELS)}
    for name, size in outputs.items():
        arrays[f"{name}.weight"] = _drawn(name, size, WIDTH)
        arrays[f"{name}.bias"] = _drawn(f"{name}.bias", size)
    for name in norms:
        arrays[f"{name}.weight"] = 1 + _drawn(name, WIDTH)
        arrays[f"{name}.bias"] = _drawn(f"{name}.bias", WIDTH)
    tensors = {name: torch.tensor(each, dtype=torch.float32) for name, each in arrays.items()}
    write_tensors(tensors, folder / "model.safetensors")


def _word_table() -> np.ndarray:
    """A table whose columns are exactly orthogonal, and of different lengths.

    Its principal components are then its columns. Those of a random table could come with
    either sign, depending on the machine's linear algebra library.
    """
    # The first column is constant. These others give every word a vector of its own.
    chosen = np.random.RandomState(0).permutation(np.arange(1, VOCABULARY))[:WIDTH]
    columns = hadamard(VOCABULARY)[:, chosen]
    table: np.ndarray = columns * np.arange(WIDTH, 2 * WIDTH) / 32
    return table


def _drawn(name: str, *shape: int) -> np.ndarray:
    # NumPy promises never to change what `RandomState` draws.
    return np.random.RandomState(zlib.crc32(name.encode())).uniform(-0.4, 0.4, shape)
