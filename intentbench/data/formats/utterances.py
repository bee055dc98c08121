"""What every reader yields, and how it is cleaned and checked into rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from intentbench.core.errors import InputError, listing, quoted, suggest, warn, warn_at
from intentbench.core.rows import Description, Row
from intentbench.data.formats import limits
from intentbench.registry.base import ReadOptions

LONGEST_NAME = 200

# What `convert` calls out of scope, and what Watson takes for an ordinary intent.
OUT_OF_SCOPE = "out_of_scope"
RASA_FALLBACK = "nlu_fallback"
LUIS_NONE = "None"
FASTTEXT_PREFIX = "__label__"

_OUT_OF_SCOPE_SPELLINGS = frozenset(
    {"outofscope", "oos", "outofdomain", "ood", "nonodesdetected", "nlufallback"}
)
_WHOLE_NUMBER = re.compile(r"(-?)0*(\d{1,20})(?:[.,]0+)?")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_LOCALE = re.compile(r"[a-z]{2}[-_](?:[a-z]{2}|\d{3})", re.IGNORECASE)
SEVERAL_LABELS = "left out a row with several labels, since an utterance has one intent. Keep one."
_EMPTY_CELLS = ("nan", "NaN", "<NA>", "#N/A", "#REF!", "#NAME?", "#VALUE!")
_VENDORS_FALLBACKS = (LUIS_NONE, "unresolvedIntent", "AMAZON.FallbackIntent")


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without its case, spaces and punctuation: `Intent Name` is `intent_name`."""
    folded = unicodedata.normalize("NFKC", name[:LONGEST_NAME]).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] in "LMN")


def spells_out_of_scope(label: str) -> bool:
    """Whether a table's label is one of the usual ways to write out of scope."""
    return fold(label) in _OUT_OF_SCOPE_SPELLINGS


def is_among(name: str, patterns: Iterable[str]) -> bool:
    """Whether `name` matches one of `patterns`. A pattern that ends in `*` matches any ending."""
    name = name.strip()
    return any(
        name.startswith(each[:-1]) if each.endswith("*") else name == each for each in patterns
    )


def plain_number(name: str) -> str:
    """A whole number in its shortest spelling, so `4.0` and `04` give `4`. Other names stay."""
    number = _WHOLE_NUMBER.fullmatch(name)
    return number[1] + number[2] if number else name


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


class Collector:
    """Gathers the rows of one file, folder or zip."""

    def __init__(self, name: str, options: ReadOptions) -> None:
        self._name = name
        self._language = _language_tag(options.language or "")
        self._out_of_scope = {clean(label, name, 0) for label in options.out_of_scope}
        self._rows: list[Row] = []
        self._languages: set[str] = set()
        self._first_places: dict[str, str] = {}
        self.annotations = 0
        self.descriptions: dict[str, Description] = {}

    def add(
        self, file: str, found: Iterable[Utterance | Description], *, own_intents: bool = False
    ) -> None:
        """Add one file's utterances and descriptions.

        With `own_intents`, an intent whose name an earlier file used is kept as a separate intent.
        """
        unlabelled, blank = [], []
        earlier = {*self._first_places, *self.descriptions} if own_intents else ()
        names: dict[str | None, str | None] = {None: None}

        def own(intent: str) -> str:
            return f"{intent} ({'/'.join(Path(file).parts[-2:])})" if intent in earlier else intent

        for each in found:
            if isinstance(each, Description):
                self._describe(replace(each, intent=own(clean(each.intent, file, each.line))))
                continue
            text, written, line, language, annotations, other_file = each
            if language and not self._wants(language):
                continue
            at = other_file or file
            if written not in names:
                names[written] = clean(written or "", at, line)
            text, intent = clean(text, at, line), (name := names[written]) and own(name)
            if not text:
                blank.append(line)
            elif intent == "":
                unlabelled.append(line)
            else:
                if intent and intent not in self._first_places:
                    self._first_places[intent] = f"{at}:{line}"
                self._rows.append(
                    Row(text, None if intent in self._out_of_scope else intent, at, line)
                )
                self.annotations += annotations
                limits.ROWS.check(len(self._rows), self._name)
        warn_at(file, blank, "left out a row with no text. Fill it in or remove it.")
        warn_at(
            file,
            unlabelled,
            "left out a row with no intent. Label it, as NO_NODES_DETECTED if it is out of scope.",
        )

    def _describe(self, new: Description) -> None:
        if not new.intent:
            raise InputError(f"{new.place}: has a description and no name. Add the name.")
        if old := self.descriptions.get(new.intent):
            raise InputError(
                f"{new.place}: {quoted(new.intent)} is already described at {old.place}. "
                "Remove one of the two, or rename it."
            )
        if new.intent not in self._out_of_scope:
            self.descriptions[new.intent] = replace(new, text=clean(new.text, new.file, new.line))
            limits.ROWS.check(len(self.descriptions), self._name)

    def finish(self) -> list[Row]:
        """Warn of the problems that show only across all the files, and return the rows."""
        self._check_languages()
        if self._rows:
            self._merge_numbers()
            self._check_out_of_scope_names()
            self._check_lookalike_intents()
            self._check_joined_intents()
            self._check_sizes()
            self._check_texts()
            self._check_copied_files()
        return self._rows

    def _wants(self, language: str) -> bool:
        tag = _language_tag(language)
        self._languages.add(tag)
        return not self._language or f"{tag}-".startswith(f"{self._language}-")

    def _check_languages(self) -> None:
        found = listing(sorted(self._languages))
        if self._language and self._languages and not any(map(self._wants, set(self._languages))):
            raise InputError(
                f'{self._name}: has no utterances in the language "{self._language}". '
                f"Give --language one of: {found}."
            )
        if self._language and not self._languages and self._rows:
            warn(f"{self._name}: states no language, so --language leaves every row in.")
        if not self._language and len(self._languages) > 1:
            warn(f"{self._name}: read the languages {found} together. Pick one with --language.")

    def _merge_numbers(self) -> None:
        """Treat the labels `1.0` and `1` as one. pandas writes the former if a column has a gap."""
        places = self._first_places
        same = {
            name: whole
            for name in places
            if name.endswith(".0") and (whole := name[:-2]) in places and whole.isdecimal()
        }
        for name, whole in same.items():
            warn(f"{places.pop(name)}: read the intent {name} as {whole}, the same number.")
        if same:
            self._rows = [
                replace(row, intent=same[row.intent]) if row.intent in same else row
                for row in self._rows
            ]

    def _check_sizes(self) -> None:
        sizes = Counter(row.intent for row in self._rows if row.intent is not None)
        single = sum(size == 1 for size in sizes.values())
        if single >= max(4, 0.9 * len(sizes)):
            warn(
                f"{self._name}: {single:,} of its {len(sizes):,} intents have only one example, "
                "so the file may have been misread. Check what was read with "
                "`intentbench show --rows`; --intent-column, --split-cells and --table-shape "
                "change it."
            )

    def _check_texts(self) -> None:
        """Warn if the utterances look like names, as when a list of intents by topic was read."""
        texts = [row.text for row in self._rows]
        if any(" " in text for text in texts):
            return
        if len(names := [text for text in texts if "_" in text]) >= max(4, len(texts) / 2):
            warn(
                f"{self._name}: its utterances look like names, such as {quoted(names[0])}. "
                "Check what was read with `intentbench show --rows`."
            )

    def _check_joined_intents(self) -> None:
        """Warn of labels that join several intents, such as `flight#airfare`."""
        places = self._first_places
        joined = [
            name
            for name in places
            if len(parts := re.split("[#+|;,]", name)) > 1
            and all(part.strip() in places for part in parts)
        ]
        if joined:
            warn(
                f"{places[joined[0]]}: labels that join several intents are each read as an "
                f"intent of their own: {listing(map(quoted, joined))}. Keep one in each row."
            )

    def _check_copied_files(self) -> None:
        """Warn if one file repeats another, as a backup or a second export would."""
        sizes = Counter(row.file for row in self._rows)
        if len(sizes) == 1:
            return
        first: dict[Row, str] = {}
        repeats = Counter(
            row.file for row in self._rows if first.setdefault(row, row.file) != row.file
        )
        copies = [file for file, count in repeats.items() if count >= max(3, 0.9 * sizes[file])]
        if copies:
            warn(
                f"{self._name}: these files repeat the rows of others, and all were read: "
                f"{listing(copies)}. Remove the copies, or pick one format with --format."
            )

    def _check_out_of_scope_names(self) -> None:
        for name in sorted(self._out_of_scope - self._first_places.keys()):
            if not (spells_out_of_scope(name) or name == LUIS_NONE):
                warn(
                    f"{self._name}: --out-of-scope names {quoted(name)}, but no row has that "
                    f"intent.{suggest(name, self._first_places)}"
                )
        for intent, place in self._first_places.items():
            if intent in _EMPTY_CELLS and intent not in self._out_of_scope:
                warn(
                    f"{place}: {quoted(intent)} is read as an intent, but programs write it for "
                    "a missing value. Label its rows, or remove them."
                )
            suggestive = spells_out_of_scope(intent) or intent in _VENDORS_FALLBACKS
            if suggestive and intent not in self._out_of_scope:
                warn(
                    f"{place}: {quoted(intent)} is read as an ordinary intent. If it means out "
                    f"of scope, add --out-of-scope {quoted(intent)}."
                )

    def _check_lookalike_intents(self) -> None:
        spellings: dict[str, str] = {}
        for intent, place in self._first_places.items():
            first = spellings.setdefault(fold(intent) or intent, intent)
            if first != intent:
                warn(
                    f"{place}: {quoted(intent)} and {quoted(first)} are read as two intents, but "
                    "differ only in case or punctuation. If they are one, spell them alike."
                )


def _language_tag(language: str) -> str:
    return language.strip().lower().replace("_", "-")
