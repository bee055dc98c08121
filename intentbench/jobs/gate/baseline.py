"""The baseline file: a bot's rows and answers as last recorded, and the alarms accepted then."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, NonNegativeInt, ValidationError

from intentbench.core.errors import InputError
from intentbench.core.rows import Answer, Description, Row, canonical_order, normalise
from intentbench.core.threshold import answer_at
from intentbench.data.edits import Label
from intentbench.engine.keys import settings_digest
from intentbench.jobs.gate.bot import GatedBot
from intentbench.models.protocol import Prediction
from intentbench.registry.gates import Demands
from intentbench.support.digest import digest
from intentbench.support.documents import Document, Record

# A damaged file must not be able to ask for endless memory.
MOST_COPIES = 1_000_000
UPDATE = "`intentbench gate --update` (with pytest, `--ib-update`)"
_SINCE_VERSION_1 = {"precision", "repair_typos"}
_CONFLICT_START = re.compile(r"^<{7}(?: |\r?$)", re.MULTILINE)
_ALL_BUT_OUR_SIDE = re.compile(r"^<{7}.*\n|^(?:\|{7}|={7}).*\n(?:(?!>{7}).*\n)*.*\n?", re.MULTILINE)


class Line(Record):
    """One utterance, with its fold and any wrong answer (`taken_for`).

    A test utterance may be a user's message, so from version 3 it has a `digest` and no `text`.
    There is no place or confidence, so that a line changes only when its row or answer does.
    """

    intent: Label
    text: str = ""
    digest: str = ""
    copies: Annotated[int, Field(ge=1, le=MOST_COPIES)] = 1
    fold: NonNegativeInt | None = None
    wrong: bool = False
    taken_for: Label = None

    def model_post_init(self, _: Any, /) -> None:
        if not (self.text or self.digest):
            raise ValueError("a line has no text")


class Replayed(Record):
    """A user's message, by its digest, and its intent if the bot was sure of one."""

    message: str
    intent: Label = None


class Acceptance(Record):
    """An alarm that was accepted, when it was raised `against` some commit.

    `covers` has a digest of each change and lost answer behind the alarm, and `inputs` one of both
    versions of the bot.
    """

    kind: str
    intent: Label = None
    message: str
    against: str
    inputs: str
    covers: str

    def is_within(self, given: Iterable["Acceptance"]) -> bool:
        """Whether this alarm shows nothing beyond those that were accepted.

        The same inputs may lose a few other answers on another CPU, which is no further change.
        """
        alike = [each for each in given if (each.kind, each.intent) == (self.kind, self.intent)]
        covered = {item for each in alike for item in each.covers.split()}
        is_same = bool(self.inputs) and self.inputs in {each.inputs for each in alike}
        return is_same or covered.issuperset(self.covers.split())


class Baseline(Document):
    """The contents of a baseline file.

    Under cross-validation, `test` is empty and the tested lines are those of `train` with a fold.
    Version 2 has no `accepted`, `demands`, `domain`, `descriptions` or `router`, and version 1 also
    has no `written_by`, `copies` or `traffic`.
    """

    KIND = "intentbench baseline"
    VERSION = 3

    accepted: list[Acceptance] = Field(default_factory=list)
    written_by: str = ""
    model: str
    settings_digest: str
    threshold: float
    folds: int | None
    perturb: str | None = None
    # The gate's limits and requirements, as the fields of `Demands` that differ from its defaults.
    demands: dict[str, JsonValue] | None = None
    domain: list[str] | None = None
    # Each as its intent, its text and any tool's definition.
    descriptions: list[tuple[str, str, str]] = Field(default_factory=list)
    # The `router_digest` of the bot that gave the answers.
    router: str = ""
    train: list[Line]
    test: list[Line]
    # Only for a bot that cannot be trained again from `train`.
    traffic: list[Replayed] = Field(default_factory=list)

    def model_post_init(self, _: Any, /) -> None:
        Demands.model_validate(self.demands or {})

    @classmethod
    def empty(cls, **more: Any) -> Self:
        return cls(model="", settings_digest="", threshold=0, folds=None, train=[], test=[], **more)

    @classmethod
    def of(cls, bot: GatedBot, answers: Sequence[Answer], **more: Any) -> Self:
        gate, fold_of = bot.gate, bot.folds.fold_of if bot.folds else {}
        said = {a.row: answer_at(a.predicted, a.confidence, gate.threshold) for a in answers}

        def lines(rows: Iterable[Row], said: Mapping[Row, Label]) -> list[Line]:
            copies = Counter(rows)
            return [
                Line(
                    intent=row.intent,
                    text=row.text,
                    copies=copies[row],
                    fold=fold_of.get(normalise(row.text)),
                    wrong=(wrong := said.get(row, row.intent) != row.intent),
                    taken_for=said[row] if wrong else None,
                )
                for row in canonical_order(copies)
            ]

        test = [
            line.model_copy(update={"text": "", "digest": short_digest(normalise(line.text))})
            for line in lines(bot.split.test, said)
        ]
        return cls(
            written_by=version("intentbench"),
            model=gate.model,
            settings_digest=bot.settings_digest,
            threshold=gate.threshold,
            folds=bot.fold_count,
            perturb=gate.perturb,
            demands=gate.model_dump(
                mode="json", include={*Demands.model_fields}, exclude_defaults=True
            ),
            domain=None if bot.domain is None else sorted(bot.domain),
            descriptions=[each.content for each in bot.split.descriptions],
            router=bot.router_digest,
            train=lines(bot.split.train, said if bot.folds else {}),
            test=sorted(test, key=lambda line: (line.intent or "", line.digest)),
            **more,
        )

    @property
    def fold_of(self) -> dict[str, int]:
        return {normalise(line.text): line.fold for line in self.train if line.fold is not None}

    def training_rows(self, today: Iterable[Row]) -> list[Row]:
        """Version 1 did not count repeated rows, so they are taken to be as many as `today`."""
        copies = Counter(() if self.written_by else today)
        rows = ((Row(line.text, line.intent), line.copies) for line in self.train)
        return [each for row, count in rows for each in [row] * max(count, copies[row])]

    def answers(self, known: Iterable[Row]) -> dict[Row, Label]:
        """The answer to each tested row, except test rows whose text is not among `known`."""
        texts = {short_digest(normalise(row.text)): row.text for row in known}
        return {
            Row(text, line.intent): line.taken_for if line.wrong else line.intent
            for line in self.test or [line for line in self.train if line.fold is not None]
            if (text := line.text or texts.get(line.digest))
        }

    @property
    def described(self) -> list[Description]:
        return [Description(*each) for each in self.descriptions]

    def lent_to(self, bot: GatedBot) -> GatedBot:
        """The bot with these answers, if it is the very router that gave them."""
        if not (self.router and self.test and self.router == bot.router_digest):
            return bot
        answers = self.answers([*bot.split.test, *(bot.earlier.split.test if bot.earlier else ())])
        known = {row.text: Prediction(said, float(bool(said))) for row, said in answers.items()}
        return replace(bot, known=known)

    def is_of(self, bot: GatedBot) -> bool:
        """Whether it was written for the model that the bot has now, with the same settings."""
        digests = [bot.settings_digest]
        if not self.written_by:
            # Version 1 digested the whole entry, before the default models gained two settings.
            older = {k: v for k, v in bot.model.settings.items() if k not in _SINCE_VERSION_1}
            entries = bot.model, bot.model.model_copy(update={"settings": older})
            digests = list(map(settings_digest, entries))
        is_same = any(each.startswith(self.settings_digest) for each in digests)
        return self.model == bot.gate.model and is_same

    def text(self) -> str:
        """The file's text: JSON with one line for each utterance, so that diffs are readable."""
        content = {"format": self.KIND, "format_version": self.VERSION}
        content |= self.model_dump(mode="json", exclude_defaults=True)
        fields = (f"{_json(name)}: {_spread(value)}" for name, value in content.items())
        return "{\n" + ",\n".join(fields) + "\n}\n"

    @classmethod
    def open(cls, path: Path, *, mend: bool = False) -> Self | None:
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
                advice = f"Restore it from version control, or delete it and run {UPDATE}."
                raise InputError(str(error).replace("Make it again.", advice)) from error
        if not mend:
            line = text.count("\n", 0, conflict.start()) + 1
            raise InputError(
                f"{path}:{line}: has a merge conflict. Resolve any in the data, then run {UPDATE}, "
                "which rewrites this file."
            )
        with suppress(ValidationError):
            return cls.model_validate_json(_ALL_BUT_OUR_SIDE.sub("", text))
        return None


def short_digest(value: object) -> str:
    return digest(value)[:8]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _spread(value: object) -> str:
    if value and isinstance(value, list):
        return "[\n  " + ",\n  ".join(map(_json, value)) + "\n]"
    return _json(value)
