"""Calls any model through one interface, and checks what it returns."""

import inspect
import json
import math
import reprlib
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, Sized
from contextlib import contextmanager, nullcontext, redirect_stdout
from enum import Enum
from functools import cache
from numbers import Integral
from typing import Any

from intentbench.core.errors import InputError, IntentbenchError, MissingExtraError, ModelError
from intentbench.core.rows import Row, by_intent, canonical_order
from intentbench.data.formats.utterances import spells_out_of_scope
from intentbench.models.building import build_model, named_by
from intentbench.models.language import is_english
from intentbench.models.protocol import Context, Prediction, Ranking
from intentbench.registry.models import InMemoryModel, ModelEntry
from intentbench.splits.split import Split
from intentbench.support.progress import announce

# Probabilities summed in float32 can pass 1 by about this much.
ROUNDING = 1e-4


class ModelHandle:
    """A wrapper that hides which optional methods a model has, and explains its failures."""

    def __init__(self, name: str, entry: ModelEntry) -> None:
        self.name = name
        self.entry = entry
        # The intents that it was trained for. A model that was loaded from a folder has none.
        self._intents: set[str] = set()
        with self._guard("be built"):
            self.model: Any = build_model(name, entry)

    @property
    def trains_per_test(self) -> bool:
        """Whether its training depends on the candidates."""
        return self.entry.trains_per_test or not _accepts(self.model.predict, "candidates")

    @property
    def is_metered(self) -> bool:
        """Whether its queries cost money."""
        return bool(getattr(self.model, "metered", False))

    @property
    def learns(self) -> bool:
        """Whether it needs training rows, as a running bot does not."""
        return bool(getattr(self.model, "learns", True))

    @property
    def can_rank(self) -> bool:
        """Whether `rank` gives more than the one prediction."""
        return callable(getattr(self.model, "rank_intents", None))

    @property
    def can_save(self) -> bool:
        return hasattr(self.model, "save")

    @property
    def keeps_order(self) -> bool:
        return bool(getattr(self.model, "keeps_order", False))

    @property
    def reads_descriptions(self) -> bool:
        return bool(getattr(self.model, "reads_descriptions", False))

    @property
    def reads_logs(self) -> bool:
        return bool(getattr(self.model, "reads_logs", False))

    @property
    def module(self) -> str:
        return type(self.model).__module__

    @property
    def origins(self) -> dict[str, object]:
        """The modules that define the model, each with an object that changes if it is reloaded."""
        origins: dict[str, object] = {self.module: type(self.model)}
        if not isinstance(self.entry, InMemoryModel):
            named, path = named_by(self.name, self.entry), self.entry.import_path
            module = path.partition(":")[0] if ":" in path else path.rpartition(".")[0]
            # An instance has its class's module, so the one that made it is named by the path.
            is_defined = inspect.isclass(named) or inspect.isfunction(named)
            origins.setdefault(named.__module__ if is_defined else module, named)
        return origins

    def suit(self, split: Split) -> None:
        """Fix its settings for the training data's language, unless they are fixed already."""
        if self.entry.other_languages:
            self.entry = suited(self.name, self.entry, split)
            with self._guard("be built"):
                self.model = build_model(self.name, self.entry)

    def fit(self, split: Split, seed: int) -> None:
        """Train on the split's training part, sorted unless the model keeps the files' order."""
        self.suit(split)
        rows, self._intents = self._rows_to_fit(split), set(intents_of(split))
        if split.candidates and not _accepts(self.model.predict, "candidates"):
            rows = [row for row in rows if row.intent in split.candidates]
        groups = {*by_intent(rows), *(each.intent for each in split.descriptions)}
        # Only a user's own class can tell whether it does without training rows.
        if len(groups) < 2 and (split.train or (self.learns and self.entry.is_bundled)):
            found = f'only the intent "{next(iter(groups))}"' if groups else "no intent"
            raise InputError(
                f"{split.name}: has {found} to train on, and a model needs at least two. "
                "Add examples of another intent, or check --intent-column."
            )
        texts = [row.text for row in rows if row.intent is not None]
        intents = [row.intent for row in rows if row.intent is not None]
        extras: dict[str, object] = {"seed": seed} if _takes_seed(self.model.fit) else {}
        if _accepts(self.model.fit, "context"):
            extras["context"] = self._context(split)
        with self._guard("train"):
            self.model.fit(texts, intents, **extras)

    def predict(
        self, texts: Sequence[str], candidates: Sequence[str] | None = None
    ) -> list[Prediction]:
        if not texts:
            return []
        restricts = candidates and _accepts(self.model.predict, "candidates")
        with self._guard("predict"):
            answers = self.model.predict(texts, **{"candidates": candidates} if restricts else {})
            if isinstance(answers, str | Mapping) or not isinstance(answers, Iterable):
                raise ModelError(
                    f'Model "{self.name}" answered {len(texts)} texts with {_brief(answers)}. Its '
                    "`predict` takes a list of texts, and gives a list with an answer for each."
                )
            predictions = list(map(self._checked, answers))
        if len(predictions) != len(texts):
            raise ModelError(
                f'Model "{self.name}" gave {len(predictions)} predictions for {len(texts)} texts. '
                "It must give one for each, in their order."
            )
        return predictions

    def rank(self, texts: Sequence[str], top: int | None = None) -> list[list[Prediction]]:
        """Each text's `top` likeliest intents, or all of them, best first.

        A model that cannot rank gives its one prediction.
        """
        return [each.intents for each in self.rankings(texts, top)]

    def rankings(self, texts: Sequence[str], top: int | None = None) -> list[Ranking]:
        """The results of both `predict` and `rank`, from one call to the model."""
        if top is not None and top < 1:
            raise InputError(f"The number of intents to rank is {top}. Give 1 or more.")
        if not texts or not self.can_rank:
            return [Ranking(each, [each]) for each in self.predict(texts)]
        with self._guard("rank intents"):
            rankings = [
                Ranking(self._checked(answer), list(map(self._checked, intents[:top])))
                for answer, intents in self.model.rank_intents(texts, top)
            ]
        if len(rankings) != len(texts) or not all(map(_is_consistent, rankings)):
            raise ModelError(
                f'Model "{self.name}" must give a ranking for each text, which starts with its '
                "answer and whose confidences sum to at most 1. Correct its `rank_intents`."
            )
        return rankings

    def call(self, method: str, *arguments: object) -> Any:
        """Call one of the protocol's optional methods. Returns `None` if the model lacks it."""
        with self._guard(method):
            return getattr(self.model, method, lambda *_: None)(*arguments)

    def _rows_to_fit(self, split: Split) -> list[Row]:
        rows = split.train if self.reads_descriptions else split.all_examples
        return list(rows) if self.keeps_order else canonical_order(rows)

    def _context(self, split: Split) -> Context:
        novel_rows = [row for row in split.train if row.intent in split.novel]
        supports = by_intent(canonical_order([*split.supports, *novel_rows]))
        return Context(
            out_of_scope=sorted(row.text for row in split.train if row.intent is None),
            novel=split.novel,
            supports={intent: [row.text for row in rows] for intent, rows in supports.items()},
            candidates=split.candidates if self.entry.trains_per_test else None,
            split=split.name,
            intents=intents_of(split),
            descriptions={each.intent: each.text for each in split.descriptions},
            tools=[json.loads(each.tool) for each in split.descriptions if each.tool],
            unlabelled=split.unlabelled if self.reads_logs else (),
            private=split.private if self.reads_logs else frozenset(),
        )

    def _checked(self, answer: Any) -> Prediction:
        """Validate one answer. An intent with no confidence gets a confidence of 1."""
        is_pair = not isinstance(answer, str | Mapping | Set) and _length(answer) == 2
        intent, confidence = answer if is_pair else (answer, 1.0)
        value, intent = _number(confidence), self._as_in_the_data(intent)
        in_range = math.isfinite(value) and -ROUNDING <= value <= 1 + ROUNDING
        if not in_range or not (intent is None or isinstance(intent, str)):
            raise ModelError(
                f'Model "{self.name}" predicted {_brief(answer)}. A prediction is an intent\'s '
                "name or None, or a pair of that and a confidence from 0 to 1."
            )
        return Prediction(None if intent is None else str(intent), min(1.0, max(0.0, value)))

    def _as_in_the_data(self, intent: object) -> object:
        """Convert a label, such as a number, an enum or "oos", as it was when the data was read."""
        intent = intent.value if isinstance(intent, Enum) else intent
        if isinstance(intent, Integral) and str(intent) in self._intents:
            return str(intent)
        is_other = self._intents and isinstance(intent, str) and intent not in self._intents
        return None if is_other and spells_out_of_scope(str(intent)) else intent

    @contextmanager
    def _guard(self, work: str) -> Iterator[None]:
        try:
            # What a user's model prints must not land in the middle of a command's JSON.
            with nullcontext() if self.entry.is_bundled else redirect_stdout(sys.stderr):
                yield
        except IntentbenchError:
            raise
        except MemoryError as error:
            raise ModelError(
                f'Model "{self.name}" has too little memory to {work}. '
                "Close other programs, or choose a smaller model."
            ) from error
        except Exception as error:
            if self.entry.extra and isinstance(error, ModuleNotFoundError):
                raise MissingExtraError(f'Model "{self.name}"', self.entry.extra) from error
            frame = traceback.extract_tb(error.__traceback__)[-1]
            raise ModelError(
                f'Model "{self.name}" failed to {work}, so it has no score: '
                f"{type(error).__name__}: {error} ({frame.filename}:{frame.lineno})"
            ) from error


def suited(name: str, entry: ModelEntry, split: Split) -> ModelEntry:
    """The entry with its settings fixed for the language of the training data."""
    if not entry.other_languages:
        return entry
    # Names are often English whatever the bot speaks, and users' messages must not move it.
    texts = [row.text for row in split.train if row.text not in split.private]
    english = is_english([*texts, *(each.text for each in split.descriptions)])
    if not english:
        _announce_language(name)
    return entry.in_language(english=english)


@cache
def _announce_language(name: str) -> None:
    announce(f"The data is not in English, so {name} reads it with its multilingual encoder.")


def _is_consistent(ranking: Ranking) -> bool:
    answer, intents = ranking
    leads = answer.intent is None or intents[:1] == [answer]
    return leads and sum(each.confidence for each in intents) <= 1 + ROUNDING


def intents_of(split: Split) -> list[str]:
    """The intents that a model is told of: those of the training rows, or else the test's."""
    return split.intents or list(by_intent(split.test))


def _accepts(method: Any, parameter: str) -> bool:
    return parameter in inspect.signature(method).parameters


def _takes_seed(fit: Any) -> bool:
    parameters = inspect.signature(fit).parameters.values()
    return any(each.name == "seed" or each.kind is each.VAR_KEYWORD for each in parameters)


def _length(value: object) -> int | None:
    return len(value) if isinstance(value, Sized) else None


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def _brief(value: object) -> str:
    return f"a {type(value).__name__}, {reprlib.repr(value)}"
