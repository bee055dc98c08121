"""Tiny pretrained models with random weights, in the files that transformers writes."""

import json

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tests.models.contract import TOPICS

WORDS = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "unused", *TOPICS]
WORDS += [word for words in TOPICS.values() for word in words]
WIDTH = 32
COMMON = {"vocab_size": len(WORDS), "pad_token_id": 1, "initializer_range": 0.15}
BERT = {
    "hidden_size": WIDTH,
    "intermediate_size": 2 * WIDTH,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
}
DISTILBERT = {"dim": WIDTH, "hidden_dim": 2 * WIDTH, "n_layers": 2, "n_heads": 2}
DISTILBERT |= {"dropout": 0.0, "attention_dropout": 0.0, "seq_classif_dropout": 0.0}
NLI_LABELS = {0: "contradiction", 1: "neutral", 2: "entailment"}
KINDS = {
    "bert": ("bert", BERT),
    "dropping": ("bert", BERT | {"hidden_dropout_prob": 0.1, "attention_probs_dropout_prob": 0.1}),
    "distilbert": ("distilbert", DISTILBERT),
    "sentence": ("distilbert", DISTILBERT),
    "roberta": ("roberta", BERT | {"type_vocab_size": 1, "layer_norm_eps": 1e-5}),
    "nli": ("roberta", BERT | {"type_vocab_size": 1, "id2label": NLI_LABELS}),
}


def write_model(kind, folder):
    family, settings = KINDS[kind]
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **COMMON, **settings)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / "tokenizer.json"))
    if kind == "sentence":
        modules = [{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}]
        (folder / "modules.json").write_text(json.dumps(modules))
        (folder / "2_Dense").mkdir()
        dense = {"linear.weight": torch.randn(24, WIDTH) / 4, "linear.bias": torch.randn(24) / 4}
        save_file(dense, folder / "2_Dense" / "model.safetensors")
