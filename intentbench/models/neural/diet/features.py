"""Rasa's whitespace tokens and their sparse features: words, characters and lexical flags."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

MAX_TOKENS = 128
NUMBER = "__number__"
# Punctuation at a word's edge, or inside it unless a number, URL or address could hold it.
EDGE = re.compile(r"^[^\w#@&]+|[^\w#@&]+$")
INSIDE = re.compile(r"(?<=[^0-9])[^\w.~:/?#\[\]()@!$&*+,;=-]+(?=[^0-9])")
FLAGS = {"lower": str.islower, "title": str.istitle, "upper": str.isupper}


def tokens_of(text: str) -> list[str]:
    """Split a text as Rasa does. One that holds no word becomes a single token."""
    tokens = [token for chunk in text.split() for token in _split(chunk)]
    return tokens[:MAX_TOKENS] or [text.strip()]


def _split(chunk: str) -> Iterator[str]:
    # Python's \w leaves out combining marks, without which many scripts' words fall apart.
    masked = "".join("a" if _is_word_mark(chunk, at) else char for at, char in enumerate(chunk))
    masked = EDGE.sub(lambda match: " " * len(match[0]), masked)
    masked = " ".join(INSIDE.sub(lambda m: " " * len(m[0]), part) for part in masked.split(" "))
    return (chunk[match.start() : match.end()] for match in re.finditer(r"\S+", masked))


def _is_word_mark(chunk: str, at: int) -> bool:
    return unicodedata.category(chunk[at])[0] == "M" and at > 0 and chunk[at] != "\ufe0f"


def words_of(token: str) -> list[str]:
    return re.findall(r"\w\w+", _processed(token))


def features_of(tokens: Sequence[str], position: int) -> Counter[str]:
    token = tokens[position]
    features = Counter(f"word {word}" for word in words_of(token))
    edged = f" {_processed(token)} "
    for size in range(1, 5):
        features.update(f"chars {edged[at : at + size]}" for at in range(len(edged) - size + 1))
    for offset in (-1, 0, 1):
        if 0 <= position + offset < len(tokens):
            near = tokens[position + offset]
            features.update(f"flag {offset} {name} {test(near)}" for name, test in FLAGS.items())
    own = {"first": position == 0, "last": position == len(tokens) - 1, "digit": token.isdigit()}
    features.update(f"flag 0 {name} {value}" for name, value in own.items())
    return features


def text_features(text: str) -> list[Counter[str]]:
    """The sentence token, which is the sum of the others, and then each token."""
    tokens = tokens_of(text)
    each = [features_of(tokens, position) for position in range(len(tokens))]
    whole: Counter[str] = Counter()
    for features in each:
        whole.update(features)
    return [whole, *each]


def counts_matrix(rows: Sequence[Counter[str]], column_of: dict[str, int]) -> sparse.csr_array:
    """The feature counts as a sparse matrix. Features that have no column are ignored."""
    known = [[name for name in row if name in column_of] for row in rows]
    counts = [row[name] for row, names in zip(rows, known, strict=True) for name in names]
    columns = [column_of[name] for names in known for name in names]
    starts = np.cumsum([0, *map(len, known)])
    shape = len(rows), len(column_of)
    return sparse.csr_array((counts, columns, starts), shape=shape, dtype=np.float32)


def label_features(intents: Sequence[str]) -> np.ndarray:
    """The words of each name; one column per intent where words would not tell them apart."""
    rows = [Counter(words_of(intent)) for intent in intents]
    words = sorted({word for row in rows for word in row})
    counts = np.array([[row[word] for word in words] for row in rows], dtype=np.float32)
    is_telling = all(rows) and len(np.unique(counts, axis=0)) == len(intents)
    return counts if is_telling else np.eye(len(intents), dtype=np.float32)


def _processed(token: str) -> str:
    return re.sub(r"\b[0-9]+\b", NUMBER, token.lower())
