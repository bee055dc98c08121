"""Small changes to a message that leave its intent alone, after CheckList (Ribeiro et al. 2020).

Each is a pure function of the text and a seed, so it is the same on every machine.
"""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import TypeVar

from intentbench.core.errors import InputError, suggest
from intentbench.core.rows import Row, normalise
from intentbench.registry.datasets import PERTURBATIONS, ROBUSTNESS
from intentbench.support.digest import digest

Option = TypeVar("Option")

LETTERS_IN_A_LONGER_WORD = 4
TYPOS_IN_TEN_WORDS = 3
ENDINGS = ("", ".", "?", "!", "...", "??", "!!")

# Marks that end a clause, and apostrophes within a word. Those of 1.50, C# and a.com stay.
_SENTENCE_MARK = re.compile(r"[.,;:!?…؟،।]+(?=\s|$)|[。，、！？]|(?<=[^\W\d])['’](?=[^\W\d])")
# A whole number, time or date, unless it is part of a name (mp3) or an ordinal (1st).
_NUMBER = re.compile(r"(?<![A-Za-z\d])(\d++)(?!(?i:st|nd|rd|th)\b)((?:[.,:/-]\d+)*)")

# Greetings, fillers and courtesies, in one language for each script.
_JAPANESE = ("こんにちは、{}", "すみません、{}", "えーと、{}", "{} お願いします")
# By the first word of a letter's Unicode name. `{}` stands for the message.
_BY_SCRIPT = {
    "LATIN": (
        *("hi, {}", "hello, {}", "hey there, {}", "good morning, {}"),
        *("um, {}", "so, {}", "well, {}", "excuse me, {}"),
        *("{} please", "{} thanks"),
    ),
    "CYRILLIC": ("привет, {}", "здравствуйте, {}", "ну, {}", "извините, {}", "{} пожалуйста"),
    "GREEK": ("γεια σας, {}", "καλημέρα, {}", "λοιπόν, {}", "{} παρακαλώ"),
    "ARABIC": ("مرحبا، {}", "السلام عليكم، {}", "يعني {}", "{} من فضلك"),
    "HEBREW": ("שלום, {}", "היי, {}", "סליחה, {}", "{} בבקשה"),
    "DEVANAGARI": ("नमस्ते, {}", "सुनिए, {}", "अच्छा, {}", "{} धन्यवाद"),
    "THAI": ("สวัสดี {}", "ขอโทษนะ {}", "เอ่อ {}", "{} ขอบคุณ"),
    "HANGUL": ("안녕하세요, {}", "저기요, {}", "음, {}", "{} 감사합니다"),
    "CJK": ("你好，{}", "请问，{}", "那个，{}", "{} 谢谢"),
}


def perturbed(row: Row, kind: str, seed: int = 0) -> Row:
    """The row with its text perturbed. It keeps its intent and place, and remembers its text."""
    text = perturb(row.text, kind, seed)
    return row if text == row.text else Row(text, row.intent, row.file, row.line, row.text)


# A run asks for each text when it plans, and again when it scores.
@lru_cache(maxsize=2**16)
def perturb(text: str, kind: str, seed: int = 0) -> str:
    """`text` with one kind of change, or with every kind at once if `kind` is `robustness`.

    The text comes back as it was if the kind finds nothing to change, such as a number.
    """
    check_kind(kind)
    # Duplicates that differ only in case or punctuation draw alike, and so stay duplicates.
    form = normalise(text)
    for name, change in _CHANGES.items():
        if kind in {name, ROBUSTNESS}:
            text = change(text, _Dice(digest(seed, name, form)))
    return text


def check_kind(kind: str) -> None:
    """Raise an `InputError` unless `kind` names a robustness test."""
    if kind not in PERTURBATIONS:
        raise InputError(
            f'There is no robustness test "{kind}".{suggest(kind, PERTURBATIONS)} '
            f"Choose from: {', '.join(PERTURBATIONS)}."
        )


@dataclass(frozen=True)
class _Dice:
    """Random choices that come from a hash. Each is named, so none depends on an earlier one."""

    key: str

    def roll(self, *name: object) -> int:
        return int(digest(self.key, *name)[:12], 16)

    def pick(self, options: Sequence[Option], *name: object) -> Option:
        return options[self.roll(*name) % len(options)]


def _with_typos(text: str, dice: _Dice) -> str:
    """Three in ten of the longer words get one typo each."""
    runs = [list(run) for _, run in groupby(_characters(text), lambda each: each[0].isalpha())]
    longer = [run for run in runs if run[0][0].isalpha() and len(run) >= LETTERS_IN_A_LONGER_WORD]
    # Rounding at random keeps the rate at three in ten for short messages too.
    count = (TYPOS_IN_TEN_WORDS * len(longer) + dice.roll("rounding") % 10) // 10
    for number in sorted(range(len(longer)), key=lambda each: dice.roll("word", each))[:count]:
        _mistype(longer[number], _Dice(digest(dice.key, number)))
    return "".join(character for run in runs for character in run)


def _characters(text: str) -> list[str]:
    """The text's characters, each with the accents and vowel signs that follow it."""
    characters: list[str] = []
    for each in text:
        if characters and unicodedata.category(each)[0] == "M":
            characters[-1] += each
        else:
            characters.append(each)
    return characters


def _mistype(word: list[str], dice: _Dice) -> None:
    """Drop, double, swap or replace one letter, in place."""
    letters = [each.lower() for each in word]
    at = dice.pick(range(len(word)), "letter")
    # Outside a to z, the word's own letters stand in for its alphabet.
    alphabet = string.ascii_lowercase if word[at].isascii() else sorted(set(letters))
    others = [each for each in alphabet if each != letters[at]]
    unlike_pairs = [left for left in range(len(word) - 1) if letters[left] != letters[left + 1]]
    slips = ["drop", "double", *["swap"] * bool(unlike_pairs), *["replace"] * bool(others)]
    match dice.pick(slips, "slip"):
        case "drop":
            del word[at]
        case "double":
            word.insert(at, word[at])
        case "swap":
            left = dice.pick(unlike_pairs, "pair")
            word[left], word[left + 1] = word[left + 1], word[left]
        case _:
            other = dice.pick(others, "other")
            word[at] = other.upper() if word[at].isupper() and other != "ß" else other


def _with_other_numbers(text: str, dice: _Dice) -> str:
    """One digit of each number changes, so that a time or a year still looks like one."""

    def changed(number: re.Match[str]) -> str:
        kept, last = number[1][:-1], number[1][-1]
        value = unicodedata.decimal(last)
        # Never 0 or 1, which can change the meaning, or the grammar around it.
        other = dice.pick([each for each in range(2, 10) if each != value], number[0])
        return kept + chr(ord(last) - value + other) + number[2]

    return _NUMBER.sub(changed, text)


def _with_other_punctuation(text: str, dice: _Dice) -> str:
    """The sentence's own marks go, and it gets another ending or none."""
    if not any(map(str.isalnum, text)):
        return text
    bare = _SENTENCE_MARK.sub("", text).rstrip()
    return dice.pick([bare + ending for ending in ENDINGS if bare + ending != text.rstrip()])


def _with_filler(text: str, dice: _Dice) -> str:
    """A greeting or a filler goes before the message, or a courtesy after it."""
    fillers = fillers_for(text)
    return dice.pick(fillers).format(text) if fillers else text


def fillers_for(text: str) -> tuple[str, ...]:
    """The templates for the script of most of the text's letters, or none if it has no list."""
    scripts = Counter(unicodedata.name(each, "").split(" ")[0] for each in text if each.isalpha())
    # Japanese also uses Chinese characters, and often more of them than of its own.
    if scripts.keys() & {"HIRAGANA", "KATAKANA"}:
        return _JAPANESE
    return _BY_SCRIPT.get(scripts.most_common(1)[0][0], ()) if scripts else ()


def _with_other_case(text: str, dice: _Dice) -> str:
    """The message is put in capitals, in small letters, or with a capital to each word."""
    titled = re.sub(r"\S+", lambda word: word[0].capitalize(), text)
    others = [each for each in (text.upper(), text.lower(), titled) if each != text]
    return dice.pick(others) if others else text


# In the order in which `robustness` applies them.
_CHANGES: dict[str, Callable[[str, _Dice], str]] = {
    "typos": _with_typos,
    "numbers": _with_other_numbers,
    "punctuation": _with_other_punctuation,
    "fillers": _with_filler,
    "case": _with_other_case,
}
