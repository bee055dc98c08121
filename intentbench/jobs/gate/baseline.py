"""The accepted state of a bot: its rows, and what was answered to them."""

import json

from intentbench.core.rows import Row, normalise
from intentbench.jobs.gate.edits import Label
from intentbench.support.documents import Document, Record


class Line(Record):
    """It has no place or confidence, so that it changes only when its row or its answer does."""

    intent: Label
    text: str
    fold: int | None = None
    wrong: bool = False
    taken_for: Label = None

    @property
    def row(self) -> Row:
        return Row(self.text, self.intent)


class Baseline(Document):
    """Under cross-validation, `test` is empty and the lines with a fold were answered."""

    KIND = "intentbench baseline"

    model: str
    settings_digest: str
    threshold: float
    folds: int | None
    train: list[Line]
    test: list[Line]

    @property
    def fold_of(self) -> dict[str, int]:
        return {normalise(line.text): line.fold for line in self.train if line.fold is not None}

    @property
    def answers(self) -> dict[Row, Label]:
        answered = self.test or [line for line in self.train if line.fold is not None]
        return {line.row: line.taken_for if line.wrong else line.intent for line in answered}

    def text(self) -> str:
        """JSON with a line for each utterance."""
        content = {"format": self.KIND, "format_version": self.VERSION}
        content |= self.model_dump(mode="json", exclude_defaults=True)
        fields = (f"{_json(name)}: {_spread(value)}" for name, value in content.items())
        return "{\n" + ",\n".join(fields) + "\n}\n"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _spread(value: object) -> str:
    if value and isinstance(value, list):
        return "[\n  " + ",\n  ".join(map(_json, value)) + "\n]"
    return _json(value)
