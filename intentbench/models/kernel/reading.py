"""Notices text that an English encoder cannot read."""

import warnings
from collections.abc import Sequence

from intentbench.core.errors import DataWarning
from intentbench.encoders.encoder import Encoder
from intentbench.models.lexical import words_of

SAMPLED_TEXTS = 60
# A few misspelt words say nothing about the language.
WORDS_TO_JUDGE_SPELLING = 40
MOST_FOREIGN_LETTERS = 0.3
MOST_SPLIT_WORDS = 0.45
LAST_LATIN_LETTER = "\u024f"


def warn_if_unreadable(texts: Sequence[str], encoder: Encoder) -> None:
    """Warns of another script, by its letters, or language, by words that the encoder lacks."""
    sample = " ".join(texts[:: max(1, len(texts) // SAMPLED_TEXTS)])
    words = [word for word in words_of(sample) if not word.isdecimal()]
    letters = [char for word in words for char in word if char.isalpha()]
    if sum(char > LAST_LATIN_LETTER for char in letters) > MOST_FOREIGN_LETTERS * len(letters):
        _warn("much of it is not in the Latin script")
    elif len(words) >= WORDS_TO_JUDGE_SPELLING:
        encodings = encoder.tokenizer.encode_batch(words, add_special_tokens=False)
        if sum(len(each) > 1 for each in encodings) > MOST_SPLIT_WORDS * len(words):
            _warn("many of its words are not in the encoder's vocabulary")


def _warn(evidence: str) -> None:
    warnings.warn(
        f"The model's English encoder cannot read this text well: {evidence}. "
        "Use the model fast-multilingual.",
        DataWarning,
        stacklevel=4,
    )
