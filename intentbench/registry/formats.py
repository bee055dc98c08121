"""Entries that say where a nested file keeps its utterances, and the paths that they use.

`docs/formats.md` is their manual.
"""

import re
from functools import cache
from pathlib import PurePosixPath
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from intentbench.registry.base import ONE_OR_MORE, Entry, Names

CAPTURES = ("intent", "language")
MAX_STEPS = 100

_KEY = r'(?:"[^"]++"|[^\s."*?|=\[\]{}]++)'
_STEP = re.compile(
    rf"""(?: (?P<each>\*) (?: \[ (?P<field>{_KEY}) = (?P<value>{_KEY}) \] )?
           | \{{ (?P<capture>\w++) \}}
           | (?P<keys>{_KEY} (?:\|{_KEY})*+)
         ) (?P<optional>\?)? (?: \.(?!\Z) | \Z )""",
    re.VERBOSE,
)
_TEST = re.compile(r'(?P<negated>not )?(?P<path>(?:"[^"]*+"|\S)++)(?: = (?P<value>.+))?')


class Step(NamedTuple):
    """One move down a tree: to a key, to each item of a list, or to each value of a mapping."""

    keys: tuple[str, ...] = ()  # the first that is present; a number picks from a list
    capture: str = ""  # what each key of the mapping is: the intent or the language
    having: tuple[str, str] | None = None  # only the items whose field has this value
    optional: bool = False  # stay in place if the move is not possible


class Test(NamedTuple):
    """One test of a condition: that a path leads to a value, or to a given one."""

    path: tuple[Step, ...]
    value: str | None
    negated: bool


@cache
def parse_path(path: str) -> tuple[Step, ...]:
    steps: list[Step] = []
    at = 0
    while at < len(path) or not steps:
        step = _STEP.match(path, at)
        if step is None:
            raise ValueError(
                f"is not a path from character {at + 1} on. Join keys with dots, and write * "
                'for each item of a list, as in "topics.*.examples.*"'
            )
        if step["capture"] not in (None, *CAPTURES):
            raise ValueError(f"has {{{step['capture']}}}. Write {{intent}} or {{language}}")
        if len(steps) == MAX_STEPS:
            raise ValueError(f"is over the limit of {MAX_STEPS} steps")
        keys = tuple(key.strip('"') for key in re.findall(_KEY, step["keys"] or ""))
        having = (step["field"].strip('"'), step["value"].strip('"')) if step["field"] else None
        steps.append(Step(keys, step["capture"] or "", having, bool(step["optional"])))
        at = step.end()
    return tuple(steps)


@cache
def parse_condition(condition: str) -> tuple[Test, ...]:
    """The tests of a condition: `PATH`, `not PATH` or `PATH = VALUE`, joined by `and`."""
    tests = []
    for text in condition.split(" and "):
        test = _TEST.fullmatch(text.strip())
        if test is None:
            raise ValueError(
                'is not a condition. Write "PATH", "not PATH" or "PATH = VALUE", and join '
                'several with "and"'
            )
        tests.append(Test(parse_path(test["path"]), test["value"], bool(test["negated"])))
    return tuple(tests)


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


class FormatPart(Entry):
    """One part of a JSON or YAML file that holds utterances.

    Every path starts at the top of the file. Where it begins as `texts` does, it follows the
    same items, so `topics.*.name` is the name of the topic that holds the utterance.
    """

    texts: TreePath
    """The path to each utterance, such as `topics.*.examples.*`."""
    holds: Literal["utterances", "test-cases", "descriptions", "tools"] = "utterances"
    """What `texts` finds. In a folder, `test-cases` are read only as a test set. For `descriptions`
    and `tools`, it finds each intent's entry, and `pieces` the description in that. A tool's entry
    is also its definition."""
    pieces: TreePath | None = None
    """For an utterance that is stored in pieces: the path from it to each piece."""
    intent: TreePaths = ()
    """Paths to the utterance's intent, of which the first with a value counts. Not needed if
    `texts` has `{intent}`."""
    language: TreePaths = ()
    """Paths to the utterance's language, of which the first with a value counts."""
    entities: TreePaths = ()
    """Paths to entity annotations, so that `convert` can say how many it leaves behind."""
    out_of_scope_when: Conditions = ()
    """Conditions, any one of which makes an utterance out of scope."""
    disabled_when: Conditions = ()
    """Conditions, any one of which leaves an utterance out, with a warning."""

    @property
    def describes(self) -> bool:
        return self.holds in {"descriptions", "tools"}

    @property
    def finds_intent(self) -> bool:
        return bool(self.intent or self.out_of_scope_when) or "{intent}" in self.texts


class Format(FormatPart):
    """A JSON or YAML format: how to recognise it, where its utterances are, and its markup."""

    description: str = ""
    """One line that says what the format is."""
    when: Conditions = ()
    """Conditions, any one of which recognises a file. By default it is enough that `texts` finds
    something."""
    header: Names = ()
    """Column names. A CSV file that has them is read as a list of records."""
    front_matter: str | None = None
    """The name of a Markdown file, such as `SKILL.md`, whose front matter is read as a list of one
    entry. The files beside it and below it are its attachments, and are no training data."""
    incomplete_when: Conditions = ()
    """Conditions, any one of which makes a file an error, as being one page of a longer list."""
    also: tuple[FormatPart, ...] = ()
    """Further parts of the file that hold utterances."""
    out_of_scope: Names = ()
    """Intents that mean out of scope. A final `*` stands for any ending."""
    never_chosen: Names = ()
    """Described intents that the platform does not offer. A final `*` stands for any ending."""
    usual_out_of_scope: bool = False
    """Whether the labels that mean out of scope in a table, such as `oos`, do so here too."""
    markup: Markup = ()
    """Python regular expressions for markup in an utterance. A match is replaced by its first group
    that has text, or else removed."""
    intent_markup: Markup = ()
    """The same as `markup`, for an intent's name."""
    file_name: Annotated[tuple[Annotated[str, AfterValidator(_file_name)], ...], ONE_OR_MORE] = ()
    """Regular expressions with a group named `intent` or `language`. They are searched for in the
    file's path when its content gives none."""
    extra_files: Annotated[tuple[Annotated[str, AfterValidator(_glob)], ...], ONE_OR_MORE] = ()
    """Patterns such as `*.intents`, for files of a folder that lack the suffix of JSON or YAML."""
    unread: TreePaths = ()
    """Paths to utterances that are not training data. A warning counts them."""
    stray_lists: Names = ()
    """Words such as `example`. A list of texts that is not read gets a warning if its key holds one
    of them."""
    empty_intents: bool = False
    """Whether an intent may lack its key of utterances without a warning."""
    intent_per_file: bool = False
    """Whether two files that give the same name hold two different intents."""
    disabled_by: dict[str, Annotated[str, AfterValidator(_markup)]] = Field(default_factory=dict)
    """For a file that may lie beside this one, a regular expression that it matches if all of this
    one's utterances are disabled."""
    copied_to: str | None = None
    """Where the vendor may keep a copy of the file, with `{stem}` for its name. Only the copy is
    read."""

    @property
    def places(self) -> tuple[FormatPart, ...]:
        return (self, *self.also)

    @model_validator(mode="after")
    def _finds_intents(self) -> Self:
        named_by_file = any("intent" in re.compile(each).groupindex for each in self.file_name)
        if not (named_by_file or all(place.finds_intent for place in self.places)):
            raise ValueError(
                'does not say where the intent is. Add "intent", or put {intent} in "texts".'
            )
        return self
