"""The files of a folder or zip: which are opened, and which of the rest deserve a warning."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath

from intentbench.core.errors import InputError
from intentbench.data.formats import limits
from intentbench.data.formats.declared import ITEMS_SAMPLED, has_examples
from intentbench.data.formats.source import Archive, Loader, Source, read_file, unreadable
from intentbench.data.formats.tables import files
from intentbench.data.formats.tree import Node
from intentbench.registry.formats import Format
from intentbench.registry.loading import bundled_formats

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".parquet")
DOCUMENT_SUFFIXES = (".yml", ".yaml", ".json", ".md", ".lu")
# Opened to see whether they are fastText, Botium, Alexa or seq.in.
TEXT_SUFFIXES = (".txt", ".in", ".train", ".valid", ".dev", ".test", ".ft")

_TOOL_FOLDERS = ("__MACOSX", "__pycache__", "node_modules", "site-packages")
# What `rasa data split nlu` writes: every training row a second time.
_SPLIT_FOLDER = "train_test_split"
_ROOT_NAMES = frozenset(
    {"domain", "config", "endpoints", "credentials", "actions", "models", "results", "tests"}
) | {_SPLIT_FOLDER}
_DOMAINS = ("domain.yml", "domain.yaml", "domain")
_NLU_SUFFIXES = (".yml", ".yaml", ".md", ".json")
_NLU_DATA = re.compile(rb'^\W{0,3}(?:nlu|flows):|^## *intent:|"rasa_nlu_data"', re.MULTILINE)
_RASA_3 = re.compile(rb"""^\W{0,3}version: *["']?3\.""", re.MULTILINE)
_TRAINING_WORDS = re.compile(
    rb"intent|nlu|utterance|usersays|trainingphrases|\bflows:", re.IGNORECASE
)


def is_opened(path: Path, formats: Mapping[str, Format]) -> bool:
    """Whether a file with this name is opened when its folder or zip is read."""
    return path.suffix.lower() in (*DOCUMENT_SUFFIXES, *TABLE_SUFFIXES, *TEXT_SUFFIXES) or any(
        path.absolute().match(glob) for entry in formats.values() for glob in entry.extra_files
    )


def would_read(folder: Path, file: Path, formats: Mapping[str, Format] | None = None) -> bool:
    """Whether a training file at `file`, which need not exist, is opened when `folder` is read.

    `formats` are those of a project's registry, whose own may open further files.
    """
    if not folder.is_dir():
        return False
    target = file.resolve()
    # Links give one file several names, and any of them may be the one that is read.
    paths = []
    for parent, names in _walk(folder):
        paths += [parent / name for name in names if (parent / name).resolve() == target]
        if target.is_relative_to(real := parent.resolve()):
            parts = target.relative_to(real).parts
            if parts and not any(map(_is_ignored, parts)) and not (real / parts[0]).is_dir():
                paths.append(parent.joinpath(*parts))
    projects = RasaProjects(folder, folder_sources(folder, None))
    return any(
        is_opened(path, formats or bundled_formats()) and not projects.leave_out(path)
        for path in paths
    )


def folder_sources(folder: Path, encoding: str | None) -> Iterator[Source]:
    paths = (parent / name for parent, names in _walk(folder) for name in names)
    files = ((path, partial(read_file, path)) for path in paths if not path.is_fifo())
    return _sources(files, encoding, on_disk=True)


def zip_sources(path: Path, archive: Archive, encoding: str | None) -> Iterator[Source]:
    files = []
    for info in archive.members:
        parts = PurePosixPath(info.filename.replace("\\", "/").lstrip("/")).parts
        if not any(map(_is_ignored, parts)):
            files.append((path.joinpath(*parts), partial(archive.read, info)))
    return _sources(files, encoding, on_disk=False)


def _sources(
    files: Iterable[tuple[Path, Loader]], encoding: str | None, *, on_disk: bool
) -> Iterator[Source]:
    """The files as `Source`s, sorted so that a folder and its zip give rows in the same order."""
    ordered = sorted(files, key=lambda file: file[0].parts)
    listing: dict[Path, dict[str, Loader]] = defaultdict(dict)
    for path, load in ordered:
        listing[path.parent][path.name] = load
    return (Source(path, load, encoding, listing, on_disk) for path, load in ordered)


def _walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder that is entered, with the names of its files."""

    def refuse(error: OSError) -> None:
        raise unreadable(error.filename, error)

    visited = set()
    count = 0
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = Path(parent).resolve()
        if real in visited or "pyvenv.cfg" in names:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not _is_ignored(name))
        count += len(names) + len(folders)
        limits.FILES.check(count, str(folder))
        yield Path(parent), [name for name in names if not _is_ignored(name)]


def _is_ignored(name: str) -> bool:
    """Whether a name is that of a hidden file, a lock file, a README, a baseline or a cache."""
    hidden = name.startswith((".", "~$")) and name != ".."
    ours = name.startswith("intentbench") and "baseline" in name
    return hidden or ours or name in _TOOL_FOLDERS or name.lower() == "readme.md"


class RasaProjects:
    """The Rasa projects that `top` holds or lies in. Like `rasa train`, we read their `data/`."""

    def __init__(self, top: Path, sources: Iterable[Source]) -> None:
        self._top = top
        marked, with_data = set(), []
        for source in sources:
            for folder, name in self._steps(source.path):
                if name.removesuffix(".yml").removesuffix(".yaml") in _ROOT_NAMES:
                    marked.add(folder)
                elif name == "data" and source.suffix in _NLU_SUFFIXES:
                    with_data.append((folder, source))
        if any(map(os.path.exists, (top.absolute().parent / name for name in _DOMAINS))):
            marked.add(top.parent)
        # For each project, the suffixes that its version of Rasa reads.
        self._roots: dict[Path, set[str]] = {}
        for folder, source in with_data:
            if folder in marked and _NLU_DATA.search(content := source.load()):
                suffixes = self._roots.setdefault(folder, set(_NLU_SUFFIXES))
                if _RASA_3.search(content):
                    suffixes.discard(".md")

    def leave_out(self, path: Path) -> bool:
        return any(
            name == _SPLIT_FOLDER or (folder in self._roots and name != "data")
            for folder, name in self._steps(path)
        )

    def pass_over(self, source: Source) -> bool:
        """Whether a file is in a project's `data/`, under a name that Rasa does not read."""
        roots = (folder for folder, _ in self._steps(source.path) if folder in self._roots)
        return any(source.suffix not in self._roots[root] for root in roots)

    def _steps(self, path: Path) -> Iterable[tuple[Path, str]]:
        """Each folder on the way to `path`, with the name that leads on from it."""
        folder = self._top
        if folder.name == "data":
            yield folder.parent, folder.name
        for name in path.parts[len(folder.parts) :]:
            yield folder, name
            folder /= name


def is_ours(root: Node) -> bool:
    """Whether intentbench wrote the file: a saved run, a baseline, a shard or a model."""
    return root.has("format") and str(root["format"].value).startswith("intentbench ")


def is_text(source: Source) -> bool:
    """Whether a `.txt` or similar file decodes and is not empty."""
    try:
        return bool(source.text.strip())
    except InputError:
        if is_damaged_training_data(source):
            raise
        return False


def is_labelled_list(source: Source) -> bool:
    """Whether a text file's lines are pairs of a phrase and a label that repeats."""
    try:
        rows = files.read_delimited(source)[0].rows[:ITEMS_SAMPLED]
    except InputError:
        return False
    pairs = [(row.text(0), row.text(1)) for row in rows if row.width == 2]
    if len(pairs) <= len(rows) / 2:
        return False
    labels, texts = sorted(map(set, zip(*pairs, strict=True)), key=len)
    return len(labels) <= len(texts) / 2 and any(" " in text for text in texts)


def is_damaged_training_data(source: Source) -> bool:
    """Whether an unreadable file looks like training data, which makes its damage an error."""
    if source.suffix in TEXT_SUFFIXES:
        return "utterances" in source.path.name.lower() or b"__label__" in _start(source)
    near_path = "/".join(source.path.parts[-3:]).encode(errors="replace")
    content = source.data.replace(b"\0", b"")
    return source.suffix == ".lu" or any(map(_TRAINING_WORDS.search, (near_path, content)))


def may_hold_utterances(source: Source) -> bool:
    if source.suffix not in DOCUMENT_SUFFIXES or source.suffix in TABLE_SUFFIXES:
        return True
    try:
        if source.suffix in (".md", ".lu") or not source.text.strip():
            return False
        roots = [source.json] if source.suffix == ".json" else source.yaml
        return any(not is_ours(root) and has_examples(root) for root in roots)
    except InputError:
        return True


def _start(source: Source) -> bytes:
    try:
        return source.data[:1000].replace(b"\0", b"")
    except InputError:
        return b""
