"""Trained models as folders of plain files, with a manifest."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from pydantic import JsonValue

from intentbench.core.errors import InputError
from intentbench.data.outputs import OutputFolder, current_contents, files_in
from intentbench.models.handle import ModelHandle
from intentbench.registry.catalogue import Registry
from intentbench.support.documents import Document

MANIFEST = "model.json"


class Manifest(Document):
    """`model_class` must be one that the registry names: a folder cannot choose what code runs."""

    KIND = "intentbench trained model"

    model: str
    model_class: str
    settings: dict[str, JsonValue]
    sha256: dict[str, str]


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


def save_trained(handle: ModelHandle, folder: OutputFolder) -> None:
    with folder.writing() as fresh:
        handle.call("save", fresh)
        Manifest(
            model=handle.name,
            model_class=handle.entry.import_path,
            settings=handle.entry.settings,
            sha256={name: _checksum(fresh / name) for name in files_in(fresh)},
        ).write(fresh / MANIFEST)


def load_trained(folder: Path, registry: Registry) -> ModelHandle:
    folder = current_contents(folder)
    if not os.path.isfile(folder / MANIFEST):  # noqa: PTH113, Path.is_file raises on long text
        raise InputError(f"{folder}: has no {MANIFEST}. Make a model with `intentbench train`.")
    manifest = Manifest.read(folder / MANIFEST)
    present = set(files_in(folder))
    for name, checksum in manifest.sha256.items():
        if name not in present or _checksum(folder / name) != checksum:
            raise InputError(f"{folder / name}: is missing or damaged. Train the model again.")
    # A project's variant of a bundled model opens without the project's own entry.
    for name in sorted(registry.models, key=lambda name: name != manifest.model):
        if (entry := registry.model(name)).import_path == manifest.model_class:
            saved = entry.model_copy(update={"settings": manifest.settings})
            handle = ModelHandle(manifest.model, saved)
            handle.call("load", folder)
            return handle
    raise InputError(
        f"{folder}: was made by {manifest.model_class}, which no model entry names. "
        "Run this beside the intentbench.toml that has its entry."
    )


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
