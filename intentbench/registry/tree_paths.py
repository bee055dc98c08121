"""The paths and conditions with which a format's entry points into JSON or YAML."""

import re
from functools import cache
from typing import NamedTuple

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
