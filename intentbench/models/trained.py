"""A model that is ready for use, and the folder of plain files that it is saved in."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, JsonValue

from intentbench.core.errors import InputError, ModelError, listing
from intentbench.core.rows import Row, canonical_order
from intentbench.core.threshold import answer_at, check_threshold
from intentbench.data.outputs import OutputFolder, current_contents, files_in
from intentbench.encoders.encoder import live_queries
from intentbench.models.handle import ModelHandle
from intentbench.models.lexical import LexicalFeatures
from intentbench.models.protocol import Prediction, Ranking
from intentbench.registry.catalogue import Registry
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split
from intentbench.support.digest import checksum, digest, has_checksum
from intentbench.support.documents import Document

NEAREST_EXAMPLES = 3
# Each text is compared with every training row, so only this many are taken at once.
TEXTS_PER_COMPARISON = 32
A_USERS_MESSAGE = "(a user's message)"
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
MANIFEST = "model.json"
EXAMPLES = "training-examples.json"


class Neighbour(NamedTuple):
    """A training row, and how alike it is to a text: 1 for the same, near 0 for unrelated."""

    row: Row
    similarity: float


class TrainedModel(ModelHandle):
    """A model that is ready to answer, as `train` and `load_model` give it.

    An answer under `threshold` is out of scope. `examples` are its training rows, or `None` if it
    was saved without them. `checksum` identifies the saved files.
    """

    def __init__(self, name: str, entry: ModelEntry, threshold: float = 0.0) -> None:
        check_threshold(threshold)
        super().__init__(name, entry)
        self.threshold = float(threshold)
        self.examples: list[Row] | None = None
        self.checksum = ""

    def fit(self, split: Split, seed: int) -> None:
        super().fit(split, seed)
        # The order in which the model was given them, which its `likeness` follows.
        described = [each.row for each in split.descriptions if self.reads_descriptions]
        self.examples = [
            replace(row, text=A_USERS_MESSAGE) if row.text in split.private else row
            for row in (*canonical_order(self._rows_to_fit(split)), *described)
        ]
        vars(self).pop("_likeness", None)

    def predict(
        self, texts: Sequence[str], candidates: Sequence[str] | None = None
    ) -> list[Prediction]:
        with live_queries():
            return list(map(self._at_threshold, super().predict(as_messages(texts), candidates)))

    def rankings(self, texts: Sequence[str], top: int | None = None) -> list[Ranking]:
        """Each text's answer and best intents. A guess under the threshold is still ranked."""
        with live_queries():
            if self.can_rank:
                rankings = super().rankings(as_messages(texts), top)
            else:
                rankings = [
                    Ranking(guess, [guess]) for guess in super().predict(as_messages(texts))
                ]
        return [Ranking(self._at_threshold(answer), intents) for answer, intents in rankings]

    def nearest(self, texts: Sequence[str], count: int = NEAREST_EXAMPLES) -> list[list[Neighbour]]:
        """Each text's nearest training rows, nearest first, if it has anything in common with any.

        A model with no measure of likeness of its own is explained by shared words and letters.
        """
        if (examples := self.examples) is None:
            raise InputError(
                f'Model "{self.name}" was saved by an earlier intentbench, which kept no training '
                "examples to explain an answer by. Train it again."
            )
        texts, neighbours = as_messages(texts), []
        for start in range(0, len(texts), TEXTS_PER_COMPARISON):
            some = texts[start : start + TEXTS_PER_COMPARISON]
            with live_queries():
                likeness = np.asarray(self._likeness(some))
            if likeness.shape != (len(some), len(examples)):
                raise ModelError(
                    f'Model "{self.name}" must give a line for each text, and a column for each '
                    f"of its {len(examples):,} training rows. Correct its `likeness`."
                )
            for line in likeness:
                best = np.argsort(-line, kind="stable")[:count]
                found = [Neighbour(examples[at], min(1.0, float(line[at]))) for at in best]
                neighbours.append([each for each in found if each.similarity > 0])
        return neighbours

    def read_as(self, texts: Sequence[str]) -> list[str]:
        """The texts as the model reads them, after any repair of typos."""
        corrects = callable(getattr(self.model, "read_as", None))
        return list(self.call("read_as", as_messages(texts))) if corrects else as_messages(texts)

    @cached_property
    def _likeness(self) -> Callable[[Sequence[str]], Any]:
        if callable(getattr(self.model, "likeness", None)):
            return lambda texts: self.call("likeness", texts)
        features = LexicalFeatures()
        examples = features.fit_transform([row.text for row in self.examples or ()]).T.tocsr()
        return lambda texts: (features.transform(texts) @ examples).toarray()

    def _at_threshold(self, prediction: Prediction) -> Prediction:
        return Prediction(answer_at(*prediction, self.threshold), prediction.confidence)


def as_messages(texts: str | Sequence[str]) -> list[str]:
    """One text or several as a list. An empty one is refused, since any answer would mislead."""
    texts = [texts] if isinstance(texts, str) else list(texts)
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str) or not text.strip():
            fault = "is empty" if isinstance(text, str) else f"is a {type(text).__name__}"
            raise InputError(f'Text {number} {fault}. Give a message, such as "I lost my card".')
        if _HALF_A_CHARACTER.search(text):
            raise InputError(f"Text {number} is not valid UTF-8. Check the encoding of its source.")
    return texts


class Manifest(Document):
    """A trained model's list of files and its settings. Version 1 has no threshold or examples.

    `model_class` must be one that the registry names: a folder cannot choose what code runs.
    """

    KIND = "intentbench trained model"
    VERSION = 2

    model: str
    model_class: str
    settings: dict[str, JsonValue]
    sha256: dict[str, str]
    threshold: float = Field(default=0.0, ge=0, le=1)


class TrainingExamples(Document):
    """The rows that a model learnt from, each as its text, intent, file and line."""

    KIND = "intentbench list of training examples"

    rows: list[tuple[str, str | None, str, int]]


def model_folder(handle: ModelHandle, folder: Path, *, reads: Iterable[Path]) -> OutputFolder:
    """Where the model will be saved. What would fail after the training is refused before it."""
    if not handle.can_save:
        raise InputError(f'Model "{handle.name}" cannot be saved. Choose another, such as "fast".')
    strays = _stray_files(folder) if os.path.isdir(folder) else []  # noqa: PTH112
    if strays or os.path.isfile(folder):  # noqa: PTH113
        named = f" ({listing(strays)})" if strays else ""
        raise InputError(
            f"{folder}: holds something other than a trained model{named}. Give --out a new folder."
        )
    return OutputFolder(folder, MANIFEST, reads=reads)


def _stray_files(folder: Path) -> list[str]:
    """Its files that are neither the last model's, nor those of one that was killed."""
    manifests = filter(Path.is_file, {folder / MANIFEST, current_contents(folder) / MANIFEST})
    own = {name for each in manifests for name in (MANIFEST, *Manifest.read(each).sha256)}
    return sorted(set(files_in(folder)) - own)


def save_trained(model: TrainedModel, folder: OutputFolder) -> None:
    with folder.writing() as fresh:
        model.call("save", fresh)
        rows = [(row.text, row.intent, row.file, row.line) for row in model.examples or ()]
        TrainingExamples(rows=rows).write(fresh / EXAMPLES)
        manifest = Manifest(
            model=model.name,
            model_class=model.entry.import_path,
            settings=model.entry.settings,
            sha256={name: checksum(fresh / name) for name in files_in(fresh)},
            threshold=model.threshold,
        )
        manifest.write(fresh / MANIFEST)
    model.checksum = digest(manifest.text())


def load_trained(folder: Path, registry: Registry, threshold: float | None = None) -> TrainedModel:
    """Opens the model in `folder`. `threshold` replaces the one that it was saved with."""
    folder = current_contents(folder)
    if not os.path.isfile(folder / MANIFEST):  # noqa: PTH113, Path.is_file raises on long text
        raise InputError(f"{folder}: has no {MANIFEST}. Make a model with `intentbench train`.")
    manifest = Manifest.read(folder / MANIFEST)
    present = set(files_in(folder))
    for name, expected in manifest.sha256.items():
        if name not in present or not has_checksum(folder / name, expected):
            raise InputError(f"{folder / name}: is missing or damaged. Train the model again.")
    # A project's variant of a bundled model opens without the project's own entry.
    for name in sorted(registry.models, key=lambda name: name != manifest.model):
        if (entry := registry.model(name)).import_path == manifest.model_class:
            saved = entry.model_copy(update={"settings": manifest.settings})
            threshold = manifest.threshold if threshold is None else threshold
            model = TrainedModel(manifest.model, saved, threshold)
            model.call("load", folder)
            model.checksum = digest(manifest.text())
            if EXAMPLES in manifest.sha256:
                model.examples = [
                    Row(*row) for row in TrainingExamples.read(folder / EXAMPLES).rows
                ]
            return model
    raise InputError(
        f"{folder}: was made by {manifest.model_class}, which no model entry names. "
        "Run this beside the intentbench.toml that has its entry."
    )
