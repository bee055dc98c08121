"""A gate with its files read: the bot as it is now, and as it was at the baseline."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from intentbench.core.rows import Answer, Row
from intentbench.core.threshold import answer_at
from intentbench.data.logs import Message
from intentbench.engine.keys import settings_digest
from intentbench.engine.tasks import PlannedTraining, plan_tasks
from intentbench.jobs.gate.baseline import Baseline, rows_of
from intentbench.jobs.gate.edits import Edit, Label, find_edit
from intentbench.jobs.gate.exam import Exam, Replies, folds_after
from intentbench.models.handle import ModelHandle
from intentbench.models.protocol import Prediction
from intentbench.registry.gates import Gate
from intentbench.registry.loading import bundled_registry
from intentbench.registry.models import ModelEntry
from intentbench.splits.folds import DEFAULT_FOLDS, Folds
from intentbench.splits.split import Split
from intentbench.support.digest import digest

SETTINGS_DIGEST_LENGTH = 12
SETTINGS_SINCE_VERSION_1 = {"precision", "repair_typos"}
MESSAGE_DIGEST_LENGTH = 8
# How many messages are replayed through a service, and how many a baseline keeps answers to.
MESSAGES_SENT, MESSAGES_KEPT = 500, 2000


@dataclass(frozen=True)
class Bot:
    """Everything that a gate judges: its settings, model, rows, baseline and traffic.

    `declared` are the project's own model entries that `model` is built from. `warnings` arose
    while the files were read.
    """

    name: str
    gate: Gate
    model: ModelEntry
    split: Split
    baseline: Baseline | None = None
    traffic: Sequence[Message] = ()
    declared: Sequence[ModelEntry] = ()
    warnings: Sequence[str] = ()

    @property
    def fold_count(self) -> int | None:
        if self.split.test:
            return None
        return DEFAULT_FOLDS if self.gate.folds is None else self.gate.folds

    @cached_property
    def old(self) -> Exam | None:
        """The baseline's rows under the present model.

        `None` if there is no baseline, or if it was tested with other folds or a test set.
        """
        baseline, count = self.baseline, self.fold_count
        if baseline is None or (baseline.folds, baseline.perturb) != (count, self.gate.perturb):
            return None
        train, test = rows_of(baseline.train), rows_of(baseline.test)
        if not baseline.written_by:
            # Version 1 did not count repeated rows, so they are taken to be as many as today.
            copies = Counter(self.split.train)
            train = [each for row in train for each in [row] * max(1, copies[row])]
        folds = None if count is None else Folds(train, count, baseline.fold_of)
        split = replace(self.split, train=train, test=test)
        return Exam(self.gate.model, self.model, split, folds, perturb=self.gate.perturb)

    @cached_property
    def new(self) -> Exam:
        count, earlier = self.fold_count, self.old.folds if self.old else None
        folds = None if count is None else folds_after(earlier, self.split.train, count)
        return Exam(self.gate.model, self.model, self.split, folds, self.old, self.gate.perturb)

    @cached_property
    def edit(self) -> Edit:
        """What changed in the training rows since the baseline."""
        return find_edit(self.old.split.train if self.old else self.split.train, self.split.train)

    @cached_property
    def has_old_rows(self) -> bool:
        """Whether the training rows are exactly the baseline's."""
        return self.old is not None and Counter(self.old.split.train) == Counter(self.split.train)

    @property
    def folds(self) -> Folds | None:
        return self.new.folds

    @property
    def tested_rows(self) -> list[Row]:
        return self.new.tested_rows

    @property
    def promised_rows(self) -> list[Row]:
        promised = [*self.gate.must_pass.items(), (None, self.gate.must_refuse)]
        return [Row(text, intent) for intent, texts in promised for text in texts]

    @property
    def is_service(self) -> bool:
        return self._handle.is_metered

    @property
    def can_be_rewound(self) -> bool:
        """Whether the model learns from its rows, and can be retrained on the old ones for free."""
        return self._handle.learns and not self.is_service

    @cached_property
    def _handle(self) -> ModelHandle:
        return ModelHandle(self.gate.model, self.model)

    @cached_property
    def is_reproducible(self) -> bool:
        """Whether the model's answers depend only on its rows and settings."""
        model = self.model
        return (
            model.is_bundled
            and model.is_cacheable
            and self.can_be_rewound
            and not model.named_paths()
        )

    @property
    def settings_digest(self) -> str:
        """A digest of the project's own model settings. Upgrading intentbench leaves it alone."""
        chosen = [(each.base, each.import_path, each.settings) for each in self.declared]
        return digest(chosen)[:SETTINGS_DIGEST_LENGTH]

    @property
    def has_old_model(self) -> bool:
        """Whether the project asks for the same model as when the baseline was written."""
        if self.baseline is None or self.baseline.model != self.gate.model:
            return False
        # Version 1 digested the whole entry, before the default models gained some settings.
        older = {k: v for k, v in self.model.settings.items() if k not in SETTINGS_SINCE_VERSION_1}
        entries = self.model, self.model.model_copy(update={"settings": older})
        digests = [settings_digest(each)[:SETTINGS_DIGEST_LENGTH] for each in entries]
        is_same = self.baseline.settings_digest in (self.settings_digest, *digests)
        return is_same or is_ours(self.gate.model)

    @property
    def can_retrain_old(self) -> bool:
        """Whether training can recreate the old bot.

        If so, the stored answers are not used, since another release or CPU may have given them.
        """
        return self.is_reproducible and self.has_old_model

    @cached_property
    def sampled(self) -> dict[str, str]:
        """The sample of messages whose answers a baseline stores, by digest.

        Those that the baseline already has are chosen first.
        """
        kept = {each.message for each in self.baseline.traffic} if self.baseline else set()
        texts = sorted({message.text for message in self.traffic})
        by_digest = {digest(text)[:MESSAGE_DIGEST_LENGTH]: text for text in texts}
        limit = self.gate.traffic_limit or (MESSAGES_SENT if self.is_service else MESSAGES_KEPT)
        chosen = sorted(by_digest, key=lambda key: (key not in kept, key))[:limit]
        return {key: by_digest[key] for key in sorted(chosen)}

    @cached_property
    def replayed(self) -> list[str]:
        """The different messages that the bot is asked."""
        if self.is_reproducible and not self.gate.traffic_limit:
            return sorted({message.text for message in self.traffic})
        return sorted(self.sampled.values())

    @property
    def questions(self) -> tuple[list[str], list[str]]:
        """The promised utterances and the replayed messages, for the bot trained on every row."""
        return [row.text for row in self.promised_rows], self.replayed

    def trainings(self) -> list[PlannedTraining]:
        """The trainings that scoring the present rows needs."""
        planned = plan_tasks(self.new.tasks(*self.questions))
        return [replace(each, data=f"gate {self.name}") for each in planned]

    def says(self, guess: Prediction) -> Label:
        return answer_at(*guess, self.gate.threshold)

    def answers(self, replies: Replies) -> list[Answer]:
        return [Answer(row, *replies.held_out[row.text]) for row in self.tested_rows]


def is_ours(model: str) -> bool:
    """Whether the name is that of an entry that comes with intentbench."""
    return model in bundled_registry().models
