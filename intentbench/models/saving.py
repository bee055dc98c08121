"""Trained models as folders of plain files, with a manifest."""

import hashlib
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import JsonValue

from intentbench.errors import InputError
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


def check_can_save(handle: ModelHandle, folder: Path) -> None:
    """Refuse before the training what would fail after it."""
    if not hasattr(handle.model, "save"):
        raise InputError(f'Model "{handle.name}" cannot be saved. Choose another, such as "fast".')
    if not folder.exists():
        return
    is_ours = folder.is_dir() and (folder / MANIFEST).is_file()
    own = {MANIFEST, *Manifest.read(folder / MANIFEST).sha256} if is_ours else set()
    if not folder.is_dir() or not set(_files(folder)) <= own:
        raise InputError(
            f"{folder}: holds something other than a trained model. Give --out a new folder."
        )


def save_trained(handle: ModelHandle, folder: Path) -> None:
    """An earlier model in `folder` is replaced only once the new one is whole."""
    folder = folder.resolve()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
            fresh = Path(scratch, "new")
            fresh.mkdir()
            handle.call("save", fresh)
            Manifest(
                model=handle.name,
                model_class=handle.entry.import_path,
                settings=handle.entry.settings,
                sha256={name: _checksum(fresh / name) for name in _files(fresh)},
            ).write(fresh / MANIFEST)
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            fresh.rename(folder)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write ({error.strerror}). Check the path and the free disk space."
        ) from error


def load_trained(folder: Path, registry: Registry) -> ModelHandle:
    if not os.path.isfile(folder / MANIFEST):  # noqa: PTH113, Path.is_file raises on long text
        raise InputError(f"{folder}: has no {MANIFEST}. Make a model with `intentbench train`.")
    manifest = Manifest.read(folder / MANIFEST)
    present = set(_files(folder))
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


def _files(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
