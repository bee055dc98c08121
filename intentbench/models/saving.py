"""Trained models as folders of plain files, with a manifest."""

import os
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field, JsonValue

from intentbench.core.errors import InputError
from intentbench.core.rows import Row
from intentbench.data.outputs import OutputFolder, current_contents, files_in
from intentbench.models.handle import ModelHandle
from intentbench.models.trained import TrainedModel
from intentbench.registry.catalogue import Registry
from intentbench.support.digest import checksum, digest
from intentbench.support.documents import Document

MANIFEST = "model.json"
EXAMPLES = "training-examples.json"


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
    if not hasattr(handle.model, "save"):
        raise InputError(f'Model "{handle.name}" cannot be saved. Choose another, such as "fast".')
    if os.path.exists(folder) and not (folder.is_dir() and _is_spare(folder)):  # noqa: PTH110
        raise InputError(
            f"{folder}: holds something other than a trained model. Give --out a new folder."
        )
    return OutputFolder(folder, MANIFEST, reads=reads)


def _is_spare(folder: Path) -> bool:
    """Whether it holds only a model's files: the last one's, or those of one that was killed."""
    manifests = filter(Path.is_file, {folder / MANIFEST, current_contents(folder) / MANIFEST})
    own = {name for each in manifests for name in (MANIFEST, *Manifest.read(each).sha256)}
    return set(files_in(folder)) <= own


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
        if name not in present or checksum(folder / name) != expected:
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
