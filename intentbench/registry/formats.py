"""Entries that say where a nested file keeps its utterances. `docs/formats.md` is their manual."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from intentbench.registry.base import ONE_OR_MORE, Entry, Names
from intentbench.registry.tree_paths import CAPTURES, parse_condition, parse_path


def _path(path: str) -> str:
    parse_path(path)
    return path


def _condition(condition: str) -> str:
    parse_condition(condition)
    return condition


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}") from error


def _markup(pattern: str) -> str:
    if _compiled(pattern).match(""):
        raise ValueError("matches empty text. Make it match the markup alone")
    return pattern


def _file_name(pattern: str) -> str:
    groups = set(_compiled(pattern).groupindex)
    if not groups or groups.difference(CAPTURES):
        raise ValueError("needs a group (?P<intent>...) or (?P<language>...), and no other name")
    return pattern


def _glob(pattern: str) -> str:
    if not PurePosixPath(pattern).name:
        raise ValueError('names no file. Write a pattern such as "*.intents"')
    return pattern


TreePath = Annotated[str, AfterValidator(_path)]
TreePaths = Annotated[tuple[TreePath, ...], ONE_OR_MORE]
Conditions = Annotated[tuple[Annotated[str, AfterValidator(_condition)], ...], ONE_OR_MORE]
Markup = Annotated[tuple[Annotated[str, AfterValidator(_markup)], ...], ONE_OR_MORE]


class Place(Entry):
    """One place in a file that holds utterances.

    Every path starts at the top of the file. Where it begins as `texts` does, it follows the
    same items, so `topics.*.name` is the name of the topic that holds the utterance.
    """

    texts: TreePath
    # For an utterance that is stored in pieces: the path from it to each piece.
    pieces: TreePath | None = None
    # Of several paths, the first with a value counts.
    intent: TreePaths = ()
    language: TreePaths = ()
    entities: TreePaths = ()
    out_of_scope_when: Conditions = ()
    disabled_when: Conditions = ()

    @property
    def finds_intent(self) -> bool:
        return bool(self.intent or self.out_of_scope_when) or "{intent}" in self.texts


class Format(Place):
    """A JSON or YAML format: how to recognise it, where its utterances are, and its markup."""

    description: str = ""
    # Any one of these recognises a file. With none, it is enough that `texts` finds something.
    when: Conditions = ()
    # A table with these columns is read as a list of records.
    header: Names = ()
    also: tuple[Place, ...] = ()
    # A name that ends in * stands for all that begin so.
    out_of_scope: Names = ()
    # Whether the labels that mean out of scope in a table, such as "oos", do so here.
    usual_out_of_scope: bool = False
    # Each match is replaced by its first group that took part, or else removed.
    markup: Markup = ()
    intent_markup: Markup = ()
    # Searched for in the file's path, for an intent or a language that the content lacks.
    file_name: Annotated[tuple[Annotated[str, AfterValidator(_file_name)], ...], ONE_OR_MORE] = ()
    # Files of a folder to open although their suffix is not that of JSON or YAML.
    extra_files: Annotated[tuple[Annotated[str, AfterValidator(_glob)], ...], ONE_OR_MORE] = ()
    # Utterances that are not training data. They are counted in a warning.
    unread: TreePaths = ()
    # A list that was not read earns a warning if its key holds one of these words.
    stray_lists: Names = ()
    # Whether an intent with no utterances is usual, and so earns no warning.
    empty_intents: bool = False
    # Whether two files that give one name still hold two intents.
    intent_per_file: bool = False
    # Where the vendor keeps a copy of this file, whose name is {stem}. Only the copy is read.
    copied_to: str | None = None

    @property
    def places(self) -> tuple[Place, ...]:
        return (self, *self.also)

    @model_validator(mode="after")
    def _finds_intents(self) -> Self:
        named_by_file = any("intent" in re.compile(each).groupindex for each in self.file_name)
        if not (named_by_file or all(place.finds_intent for place in self.places)):
            raise ValueError(
                'does not say where the intent is. Add "intent", or put {intent} in "texts".'
            )
        return self
