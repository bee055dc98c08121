"""The baseline file: the last accepted version of a bot's rows, and the answers to them."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, ValidationError

from intentbench.core.errors import InputError
from intentbench.core.rows import Row, normalise
from intentbench.jobs.gate.edits import Label
from intentbench.support.documents import Document, Record

# A damaged file must not be able to ask for endless memory.
MOST_COPIES = 1_000_000
_CONFLICT_START = re.compile(r"^<{7}(?: |\r?$)", re.MULTILINE)
_ALL_BUT_OUR_SIDE = re.compile(r"^<{7}.*\n|^(?:\|{7}|={7}).*\n(?:(?!>{7}).*\n)*.*\n?", re.MULTILINE)


class Line(Record):
    """One utterance in a baseline, with its fold and any wrong answer (`taken_for`).

    It has no place or confidence, so that it changes only when the row or its answer does.
    """

    intent: Label
    text: str
    copies: Annotated[int, Field(ge=1, le=MOST_COPIES)] = 1
    fold: NonNegativeInt | None = None
    wrong: bool = False
    taken_for: Label = None

    @property
    def row(self) -> Row:
        return Row(self.text, self.intent)


class Replayed(Record):
    """A user's message, by a short digest, and its intent if the bot was sure of one."""

    message: str
    intent: Label = None


class Slip(Record):
    """The right answers and the examples that an intent has lost in updates that passed."""

    intent: Label
    answers: int = 0
    examples: int = 0


class Baseline(Document):
    """The contents of a baseline file.

    Under cross-validation, `test` is empty and the tested lines are those of `train` with a fold.
    Version 1 has no `written_by`, `copies`, `slips` or `traffic`.
    """

    KIND = "intentbench baseline"
    VERSION = 2

    written_by: str = ""
    model: str
    settings_digest: str
    threshold: float
    folds: int | None
    perturb: str | None = None
    train: list[Line]
    test: list[Line]
    slips: list[Slip] = Field(default_factory=list)
    # Only for a bot that cannot be trained again from `train`.
    traffic: list[Replayed] = Field(default_factory=list)

    @property
    def fold_of(self) -> dict[str, int]:
        return {normalise(line.text): line.fold for line in self.train if line.fold is not None}

    @property
    def answers(self) -> dict[Row, Label]:
        answered = self.test or [line for line in self.train if line.fold is not None]
        return {line.row: line.taken_for if line.wrong else line.intent for line in answered}

    def text(self) -> str:
        """The file's text: JSON with one line for each utterance, so that diffs are readable."""
        content = {"format": self.KIND, "format_version": self.VERSION}
        content |= self.model_dump(mode="json", exclude_defaults=True)
        fields = (f"{_json(name)}: {_spread(value)}" for name, value in content.items())
        return "{\n" + ",\n".join(fields) + "\n}\n"

    @classmethod
    def open(cls, path: Path, *, mend: bool) -> Self | None:
        """Read the baseline, or return `None` if there is no file.

        A merge conflict is an error, unless `mend` is set: then the current branch's side is read.
        """
        if not path.exists():
            return None
        try:
            return cls.read(path)
        except InputError as error:
            text = path.read_text("utf-8", "replace") if path.is_file() else ""
            if not (conflict := _CONFLICT_START.search(text)):
                advice = "Restore it from version control, or delete it and run with --ib-update."
                raise InputError(str(error).replace("Make it again.", advice)) from error
        if not mend:
            line = text.count("\n", 0, conflict.start()) + 1
            raise InputError(
                f"{path}:{line}: has a merge conflict. Resolve any in the data, then run `pytest "
                "-m benchmark --ib-update`, which rewrites this file."
            )
        with suppress(ValidationError):
            return cls.model_validate_json(_ALL_BUT_OUR_SIDE.sub("", text))
        return None


def rows_of(lines: Iterable[Line]) -> list[Row]:
    return [row for line in lines for row in [line.row] * line.copies]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _spread(value: object) -> str:
    if value and isinstance(value, list):
        return "[\n  " + ",\n  ".join(map(_json, value)) + "\n]"
    return _json(value)
