"""What every reader yields, before it is cleaned into a row."""

import re
import unicodedata
from typing import NamedTuple

from intentbench.core.errors import InputError
from intentbench.data.formats import limits

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_LOCALE = re.compile(r"[a-z]{2}[-_](?:[a-z]{2}|\d{3})", re.IGNORECASE)

SEVERAL_LABELS = "left out a row with several labels, since an utterance has one intent. Keep one."


class Utterance(NamedTuple):
    text: str
    intent: str | None  # None when out of scope, and empty when nobody has labelled it
    line: int
    language: str = ""
    annotations: int = 0  # entities and slots, which a row does not keep
    file: str = ""  # if it is not the file that is being read


def clean(text: str, file: str, line: int) -> str:
    """Trimmed, with one spelling for each accent, line end and no-break space."""
    # Files that are joined end to end keep their byte-order marks.
    text = text.strip().lstrip("\ufeff").lstrip()
    if len(text) > limits.LENGTH.most:
        raise limits.LENGTH.exceeded(f"{file}:{line}")
    if text.isascii() and text.isprintable():  # most texts, for which the rest changes nothing
        return text
    if stray := _NOT_TEXT.search(text):
        raise InputError(
            f"{file}:{line}: holds U+{ord(stray[0]):04X}, which is a NUL or half of an emoji, "
            "not a character. Remove it."
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", text)


def locale_among(*names: str) -> str:
    """The first of `names` that is a locale, such as `de-DE` or `en_US`, or nothing."""
    return next((name for name in names if _LOCALE.fullmatch(name)), "")
