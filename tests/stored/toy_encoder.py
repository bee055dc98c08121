import numpy as np
from tokenizers import Tokenizer, models


class ToyEncoder:
    """Counts letters. The stored `fast` was trained on it, which keeps that fixture tiny."""

    def __init__(self, *_):
        self.tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))

    def embed_layers(self, texts):
        counts = [[text.count(letter) for letter in "bokrefun"] for text in texts]
        return np.array(counts, dtype=np.float32).reshape(-1, 2, 4)
