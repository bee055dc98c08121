"""One version of a gated bot, and how it is trained and asked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from intentbench.core.rows import Row, by_intent, canonical_order, normalise
from intentbench.data.logs import Message
from intentbench.engine.experiment import Experiment, run_all
from intentbench.engine.keys import settings_digest
from intentbench.jobs.gate.privacy import masked
from intentbench.models.handle import ModelHandle, suited
from intentbench.models.protocol import Prediction
from intentbench.registry.gates import Gate
from intentbench.registry.models import ModelEntry
from intentbench.splits.folds import DEFAULT_FOLDS, Folds, assign_folds
from intentbench.splits.perturbations import perturb
from intentbench.splits.split import Split
from intentbench.support.digest import digest

# A new text is a rewording of an old one if their words and letters have this cosine.
REWORDING_LIKENESS = 0.5
_TEXTS_PER_BLOCK = 512


@dataclass(frozen=True)
class Guesses:
    """A model's guesses, by text.

    `held_out` come from a model that was not trained on the text, and `whole` from the one that
    was trained on every row. In a robustness test, `held_out` answer each text's perturbed form,
    and `as_written` the text itself.
    """

    held_out: Mapping[str, Prediction] = field(default_factory=dict)
    as_written: Mapping[str, Prediction] = field(default_factory=dict)
    whole: Mapping[str, Prediction] = field(default_factory=dict)


@dataclass(frozen=True)
class GatedBot:
    """A gate's settings, with the model, the rows and the log that they name.

    `domain` holds the intents that a Rasa project declares. `settings_digest` stands for the
    project's own settings of the model. An `earlier` version lends its folds, and whatever it was
    tested on is asked again, even if that has left the data. `known` answers need no asking.
    """

    name: str
    gate: Gate
    model: ModelEntry
    split: Split
    traffic: Sequence[Message] = ()
    domain: frozenset[str] | None = None
    settings_digest: str = ""
    earlier: "GatedBot | None" = None
    pinned: Mapping[str, int] = field(default_factory=dict)
    known: Mapping[str, Prediction] = field(default_factory=dict)

    @cached_property
    def handle(self) -> ModelHandle:
        return ModelHandle(self.gate.model, self.model)

    @property
    def learns_for_free(self) -> bool:
        """Whether the model learns from its rows, and costs nothing to train on other rows."""
        return self.handle.learns and not self.handle.is_metered

    @property
    def is_reproducible(self) -> bool:
        """Whether the model's answers depend only on its rows and settings."""
        model = self.model
        is_closed = model.is_bundled and model.is_cacheable and not model.named_paths()
        return is_closed and self.learns_for_free

    @property
    def is_router(self) -> bool:
        """Whether a team's own model chooses by descriptions. Its answers may cost, and vary."""
        return bool(self.split.descriptions) and not self.is_reproducible

    @property
    def can_be_remade(self) -> bool:
        """Whether it can be asked as it was, from its data and settings alone."""
        is_prompted = self.is_router and self.model.is_bundled and self.handle.reads_descriptions
        return self.is_reproducible or is_prompted

    @cached_property
    def router_digest(self) -> str:
        """All that decides a language model's choice among tools, or `""` for any other bot."""
        tools = [each.tool for each in self.split.descriptions]
        if not (self.is_router and self.can_be_remade and all(tools)) or self.gate.perturb:
            return ""
        state = self.handle.call("fingerprint")
        return digest(tools, settings_digest(self.model), state, self.gate.threshold)[:16]

    @property
    def fold_count(self) -> int | None:
        return None if self.gate.test is not None else self.gate.folds or DEFAULT_FOLDS

    @cached_property
    def folds(self) -> Folds | None:
        """Each old text keeps its fold, so that no answer changes from a new deal."""
        if self.fold_count is None:
            return None
        rows, pinned = self.split.train, dict(self.pinned)
        if self.earlier and (old := self.earlier.folds):
            pinned = {**_rewordings(old, rows), **old.fold_of}
        # An intent that is left in a single fold would never be trained on while it is tested.
        for group in by_intent(rows).values():
            texts = {normalise(row.text) for row in group}
            if len({pinned.get(text) for text in texts}) == 1:
                for text in texts:
                    pinned.pop(text, None)
        return assign_folds(rows, self.fold_count, pinned=pinned)

    @cached_property
    def tested_rows(self) -> list[Row]:
        if self.folds is None:
            return canonical_order(self.split.test)
        fold_of = self.folds.fold_of
        return canonical_order(row for row in self.split.train if normalise(row.text) in fold_of)

    @property
    def promised_rows(self) -> list[Row]:
        promised = [*self.gate.must_pass.items(), (None, self.gate.must_refuse)]
        return [Row(text, intent) for intent, texts in promised for text in texts]

    def with_gate(self, **settings: object) -> Self:
        return replace(self, gate=self.gate.model_copy(update=settings))

    def ask(self, questions: Iterable[str] = ()) -> Guesses:
        """Train and test. The model that is trained on every row also answers the `questions`."""
        experiments = self.experiments(questions)
        runs = run_all(experiments.values(), f"Testing {self.split.name}")
        intents = set(self.split.intents)
        said = {
            fold: {
                t: Prediction(masked(g.intent, intents), g[1]) for t, g in run.predictions.items()
            }
            for fold, run in zip(experiments, runs, strict=True)
        }
        said[None] = {**self.known, **said.get(None, {})}
        tested = [(text, said[fold]) for fold, texts in self._tested.items() for text in texts]
        return Guesses(
            {text: answers[self._as_asked(text)] for text, answers in tested},
            {text: answers[text] for text, answers in tested},
            said[None],
        )

    def experiments(self, questions: Iterable[str] = ()) -> dict[int | None, Experiment]:
        """The trainings that `ask` needs: one for each fold, and under `None` one on every row."""
        asked = {
            fold: [*texts, *map(self._as_asked, texts)] for fold, texts in self._tested.items()
        }
        asked[None] = [
            text for text in (*asked.get(None, ()), *questions) if text not in self.known
        ]
        parts = self.folds.parts() if self.folds else []
        return {
            fold: self.experiment(self.split.train if fold is None else parts[fold][0], texts)
            for fold, texts in asked.items()
            if texts
        }

    def experiment(self, train: Sequence[Row], texts: Iterable[str]) -> Experiment:
        split = replace(self.split, train=train)
        return Experiment.asking(split, self.gate.model, self._suited_model, texts)

    @cached_property
    def _suited_model(self) -> ModelEntry:
        """The old bot's rows choose the encoder for both bots, so that only the edit differs."""
        old = self.earlier if self.earlier and self.earlier.split.intents else self
        return suited(self.gate.model, self.model, old.split)

    @cached_property
    def _tested(self) -> dict[int | None, list[str]]:
        """Today's and earlier tested texts, by their fold, or under `None` for a test set."""
        old = self.earlier
        fold_of = {**(old.folds.fold_of if old and old.folds else {})}
        fold_of |= self.folds.fold_of if self.folds else {}
        untestable = {normalise(row.text) for row in self.folds.not_evaluated} if self.folds else ()
        tested: dict[int | None, list[str]] = defaultdict(list)
        for row in [*self.tested_rows, *(old.tested_rows if old else ())]:
            if (key := normalise(row.text)) not in untestable:
                tested[fold_of.get(key)].append(row.text)
        return dict(tested)

    def _as_asked(self, text: str) -> str:
        return perturb(text, self.gate.perturb) if self.gate.perturb else text


def _rewordings(earlier: Folds, rows: Sequence[Row]) -> dict[str, int]:
    """For each new text that rewords an old one of its intent, the old one's fold.

    In any other fold it would give the old text's answer away, and hide the harm of rewording.
    """
    known = {row.text for row in earlier.rows}
    new = by_intent(row for row in rows if row.text not in known)
    old = by_intent(
        row for row in earlier.rows if row.intent in new and normalise(row.text) in earlier.fold_of
    )
    if not old:
        return {}
    from intentbench.models.lexical import LexicalFeatures

    features = LexicalFeatures()
    features.fit_transform(sorted({row.text for name in old for row in (*old[name], *new[name])}))
    fold_of = {}
    for intent in old:
        originals, texts = (sorted({row.text for row in each[intent]}) for each in (old, new))
        columns = features.transform(originals).T
        for start in range(0, len(texts), _TEXTS_PER_BLOCK):
            block = texts[start : start + _TEXTS_PER_BLOCK]
            likeness = (features.transform(block) @ columns).toarray()
            for text, cosines in zip(block, likeness, strict=True):
                if cosines.max() >= REWORDING_LIKENESS:
                    original = originals[cosines.argmax()]
                    fold_of[normalise(text)] = earlier.fold_of[normalise(original)]
    return fold_of
