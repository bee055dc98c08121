"""Makes up for what an encoder misreads: other languages, unknown symbols, and long messages.

An encoder gives a vector for any text, and the head would take each at its word.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from itertools import pairwise
from textwrap import wrap

import numpy as np
from tokenizers import Tokenizer

from intentbench.core.errors import warn
from intentbench.encoders.encoder import Vectors, unit
from intentbench.models.language import is_english
from intentbench.models.lexical import words_of
from intentbench.models.protocol import Prediction

UNKNOWN_TOKENS = {"[UNK]", "<unk>"}
# A request is lost in the mean of more tokens than this, even before the encoder cuts the text.
LONG_MESSAGE_TOKENS = 96
SENTENCE_END = re.compile(r"(?<=[.!?؟])\s+|(?<=[。።])|\n+")
# In characters. A longer sentence is read in overlapping passages of half this length.
LONGEST_SENTENCE = 160
# In bytes, which compare across scripts. A shorter passage, such as "Thanks.", counts for less.
FULL_PASSAGE = 20

NEGATIONS = frozenset(
    {"no", "not", "never", "dont", "doesnt", "didnt", "cant", "cannot", "wont", "isnt", "hasnt"}
    | {"havent", "wasnt", "arent", "couldnt"}
)
# "I don't want it" and "don't cancel it", but not "it doesn't work", which asks for help.
DECLINING = re.compile(r"\b(dont|do not|no longer) (want|wanna|wish|need)\b|\bno need\b")
FORBIDDING = re.compile(
    r"(?:no |please |pls )*(?:dont|do not) "
    r"(?!(?:know|have|see|get|understand|remember|forget|let)\b)(\S+)"
)
# An example as short as "no" or "not now" is a refusal of anything.
WORDS_OF_A_BARE_REFUSAL = 3


def warn_unless_english(texts: Sequence[str]) -> None:
    if not is_english(texts):
        warn(
            "The model's encoder reads only English, and much of this text is in another language. "
            "Use the model fast-multilingual."
        )


def with_unknown_tokens(meaning: Vectors, texts: Sequence[str], tokenizer: Tokenizer) -> Vectors:
    """Gives each thing that the encoder has no token for a meaning of its own, in place.

    The encoder reads 👍 and 👎 as the same token. Here each gets a direction that is like nothing
    but itself, in proportion to its share of the text.
    """
    # Texts share most of their words, so each word is looked at once.
    words = list({word for text in texts if not text.isascii() for word in text.split(" ")})
    unknown_ids = set(map(tokenizer.token_to_id, UNKNOWN_TOKENS))
    encodings = tokenizer.encode_batch_fast(words, add_special_tokens=False) if words else []
    odd = {word for word, each in zip(words, encodings, strict=True) if unknown_ids & {*each.ids}}
    for vector, text in zip(meaning, texts, strict=True):
        if text.isascii() or odd.isdisjoint(text.split(" ")):
            continue
        encoding = tokenizer.encode(text, add_special_tokens=False)
        tokens = list(map(tokenizer.id_to_token, encoding.ids))
        # Repeating a symbol does not make it another.
        unknown = {
            "".join(dict.fromkeys(text[start:end].strip()))
            for token, (start, end) in zip(tokens, encoding.offsets, strict=True)
            if token in UNKNOWN_TOKENS
        }
        if unknown:
            # A token that only marks the start of a word says nothing.
            known = sum(token not in {*UNKNOWN_TOKENS, "▁"} for token in tokens)
            own = sum(_direction(piece, len(vector)) for piece in sorted(unknown))
            vector[:] = unit(known * vector + own)
    return meaning


def _direction(piece: str, width: int) -> Vectors:
    # The legacy generator is the one that numpy promises never to change.
    random = np.random.RandomState(zlib.crc32(piece.encode()))
    return unit(random.standard_normal(width).astype(np.float32))


def passages(text: str, tokenizer: Tokenizer) -> list[str]:
    """The distinct sentences or stretches of a long message. A short one has none."""
    if len(text) <= LONG_MESSAGE_TOKENS or len(tokenizer.encode(text)) <= LONG_MESSAGE_TOKENS:
        return []
    parts: list[str] = []
    for sentence in filter(None, map(str.strip, SENTENCE_END.split(text))):
        if len(sentence) <= LONGEST_SENTENCE:
            parts.append(sentence)
        else:
            parts += map(" ".join, pairwise([*wrap(sentence, LONGEST_SENTENCE // 4), ""]))
    return list(dict.fromkeys(map(str.strip, parts)))


def surest(answers: Sequence[Prediction], parts: Sequence[str]) -> tuple[int, Prediction]:
    """The position and answer of the surest reading: the whole message's, or then a part's.

    Among many parts one will suit some intent by chance, so a part's odds are discounted.
    """
    best, sureness = (0, answers[0]), answers[0].confidence
    for at, (part, (intent, raw)) in enumerate(zip(parts, answers[1:], strict=True), 1):
        confidence = raw / (raw + (1 - raw) * len(parts) ** 0.5)
        weighted = confidence * min(1, len(part.encode()) / FULL_PASSAGE)
        if intent is not None and weighted > sureness:
            best, sureness = (at, Prediction(intent, confidence)), weighted
    return best


def kinds_of_message(text: str) -> set[str]:
    """What sets a message apart while hardly moving its vector: a negation, or being a number.

    An intent is prepared for the message if it has an example of any one of these kinds.
    """
    words = words_of(text)
    if DECLINING.search(" ".join(words)):
        return {"negation"}
    if forbidden := FORBIDDING.match(" ".join(words)):
        return {"bare refusal", f"dont {forbidden[1]}", f"not {forbidden[1]}"}
    return _number(words)


def kinds_of_example(phrases: Sequence[str]) -> set[str]:
    """The kinds of message that an example with these words and word pairs is like."""
    words = {phrase for phrase in phrases if " " not in phrase}
    if words.isdisjoint(NEGATIONS):
        return _number(words)
    pairs = {phrase for phrase in phrases if phrase.startswith(("dont ", "not "))}
    return {"negation", *pairs, *["bare refusal"] * (len(words) <= WORDS_OF_A_BARE_REFUSAL)}


def _number(words: Iterable[str]) -> set[str]:
    joined = "".join(words)
    is_number = any(map(str.isdigit, joined)) and not any(map(str.isalpha, joined))
    return {"number"} if is_number else set()
