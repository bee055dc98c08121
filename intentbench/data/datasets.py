"""Reads the rows that a dataset's entry names: downloaded, on Hugging Face, or local."""

import csv
import json
import math
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

from intentbench.core.errors import ChecksumError, InputError, UnavailableError
from intentbench.core.rows import Description, Row
from intentbench.data.formats.reader import read_described, read_rows
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import Layout, Origin, Repository
from intentbench.support.cache import cache_folder, mark_used
from intentbench.support.progress import announce
from intentbench.support.replacing import explaining_failure

DOWNLOAD_HOST = "https://raw.githubusercontent.com"
CONNECT_AND_READ_SECONDS = (5, 30)
# An unreachable host is not tried again for this long, so a hundred cases share one timeout.
SECONDS_BEFORE_TRYING_AGAIN = 300
_unreachable_until: dict[str, float] = {}
Locate = Callable[[str], Path]


def read_source(registry: Registry, source: Origin, names: Iterable[str]) -> list[Row]:
    """The rows of the named files, or Hugging Face splits, in order."""
    rows = [row for name in names for row in _read(registry, source, name)]
    relabel: dict[str | None, str | None] = dict.fromkeys(source.out_of_scope)
    relabel.update(source.rename.items())
    return [
        replace(row, intent=relabel[row.intent]) if row.intent in relabel else row for row in rows
    ]


def read_source_descriptions(registry: Registry, source: Origin) -> list[Description]:
    if not (name := source.descriptions):
        return []
    if not source.repository:
        return read_described(source.folder / name, source, registry.formats)
    path = fetch(registry.repositories[source.repository], name)
    return [replace(each, file=name) for each in read_described(path, source, registry.formats)]


def _read(registry: Registry, source: Origin, name: str) -> list[Row]:
    if source.huggingface:
        return read_huggingface(source, name)
    locate: Locate = Path
    files = [os.path.normpath(source.folder / name)]
    if source.repository:
        repository = registry.repositories[source.repository]
        locate = partial(fetch, repository)
        files = _pinned_files(repository, name) if "*" in name else [name]
    if source.layout:
        return [row for file in files for row in read_corpus(file, source.layout, locate)]
    return [row for file in files for row in read_rows(locate(file), source, registry.formats)]


def _pinned_files(repository: Repository, pattern: str) -> list[str]:
    """The repository's files that match a name or wildcard pattern, and have a checksum."""
    names = sorted(name for name in repository.sha256 if fnmatchcase(name, pattern))
    if not names:
        raise InputError(
            f'{repository.file}: {repository.github} has no checksum for "{pattern}". '
            "Add the file to its sha256 table."
        )
    return names


def fetch(repository: Repository, name: str) -> Path:
    """The local copy of one of a repository's files, which is verified every time it is used."""
    import pooch

    expected = repository.sha256[_pinned_files(repository, name)[0]]
    remote = PurePosixPath(
        repository.github, repository.revision, repository.folder_in_repository, name
    )
    origin = os.environ.get("INTENTBENCH_MIRROR", "").rstrip("/") or DOWNLOAD_HOST
    # Filed by checksum, since the published paths are too long for Windows.
    local = cache_folder("datasets") / f"{expected[:16]}-{remote.name}"

    def download(url: str, target: str, _: object) -> None:
        Path(target).unlink()  # pooch made it private, and a cache may be shared
        is_remote = urlsplit(url).scheme in {"http", "https"}
        (_download if is_remote else _copy)(origin, remote, target)

    pooch.get_logger().setLevel("WARNING")  # its notes would show a mirror's password
    try:
        with explaining_failure(local):
            pooch.retrieve(
                f"{origin}/{remote}", expected, local.name, local.parent, downloader=download
            )
    except ValueError as error:
        raise ChecksumError(
            f"{_without_login(origin)}/{remote}: does not have the pinned checksum {expected}, so "
            "it was not used. Try again, or repair that copy."
        ) from error
    mark_used(local)
    return local


def _copy(mirror: str, remote: PurePosixPath, target: str) -> None:
    folder = url2pathname(urlsplit(mirror).path) if mirror.startswith("file:") else mirror
    source = Path(folder, remote).expanduser()
    if not source.is_file():
        raise _unavailable(mirror, remote, "no such file")
    shutil.copyfile(source, target)


def _download(origin: str, remote: PurePosixPath, target: str) -> None:
    import pooch
    import requests

    if time.monotonic() < _unreachable_until.get(origin, -math.inf):
        raise _unavailable(origin, remote, "the host cannot be reached")
    announce(f"Downloading {remote.name}")
    try:
        pooch.HTTPDownloader(timeout=CONNECT_AND_READ_SECONDS)(f"{origin}/{remote}", target, None)
    except (requests.ConnectionError, requests.Timeout):
        _unreachable_until[origin] = time.monotonic() + SECONDS_BEFORE_TRYING_AGAIN
        # The library's own message may quote a mirror's password.
        raise _unavailable(origin, remote, "the host cannot be reached") from None
    except requests.RequestException as error:
        status = getattr(error.response, "status_code", None)
        reason = f"HTTP {status}" if status else type(error).__name__
        raise _unavailable(origin, remote, reason) from None


def _unavailable(origin: str, remote: PurePosixPath, reason: str) -> UnavailableError:
    return UnavailableError(
        f"Cannot download {'/'.join(remote.parts[:2])} from {_without_login(origin)}: {reason}. "
        "Check the connection, or set INTENTBENCH_MIRROR to a folder or URL that holds "
        f"{remote}"
    )


def _without_login(origin: str) -> str:
    address = urlsplit(origin)
    return origin.replace(address.netloc, address.netloc.rpartition("@")[2], 1)


def read_corpus(name: str, layout: Layout, locate: Locate) -> list[Row]:
    """The rows of a published corpus, exactly as published. `locate` gives a file's local path.

    Users' files go through `formats`, which tidies them. Here a stray space or an empty text is
    kept, since the papers' row counts and draws depend on it.
    """
    reader = {
        "delimited": _delimited,
        "json-pairs": _json_pairs,
        "parallel": _parallel,
        "rasa-json": _rasa_json,
        "json-lines": _json_lines,
        "conll": _conll,
    }
    try:
        return list(reader[layout.kind](name, layout, locate))
    except (OSError, ValueError, LookupError, TypeError, csv.Error) as error:
        raise InputError(
            f'{name}: does not have the layout "{layout.kind}" that its entry gives '
            f"({type(error).__name__}: {error}). Correct the layout, or remove it."
        ) from error


def _delimited(name: str, layout: Layout, locate: Locate) -> Iterator[Row]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE
    intent_columns = layout.intent if isinstance(layout.intent, tuple) else (layout.intent,)
    with locate(name).open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=layout.delimiter, quoting=quoting)
        header = next(reader, []) if isinstance(layout.text, str) else []
        text, *intent = (
            header.index(column) if isinstance(column, str) else column
            for column in (layout.text, *intent_columns)
        )
        line = reader.line_num + 1
        for cells in reader:
            if cells:
                yield Row(cells[text], "_".join(cells[part] for part in intent), name, line)
            line = reader.line_num + 1


def _json_pairs(name: str, layout: Layout, locate: Locate) -> Iterator[Row]:
    file, _, key = name.partition("#")
    pairs = json.loads(locate(file).read_bytes())[key]
    for number, (text, intent) in enumerate(pairs, start=1):
        yield Row(text, intent, name, number)


def _parallel(name: str, layout: Layout, locate: Locate) -> Iterator[Row]:
    texts, intents = (
        locate(f"{name}/{file}").read_text(encoding="utf-8").removesuffix("\n").split("\n")
        for file in (layout.text, layout.intent)
    )
    for line, (text, intent) in enumerate(zip(texts, intents, strict=True), start=1):
        yield Row(text, intent, f"{name}/{layout.text}", line)


def _rasa_json(name: str, layout: Layout, locate: Locate) -> Iterator[Row]:
    examples = json.loads(locate(name).read_bytes())["rasa_nlu_data"]["common_examples"]
    for number, example in enumerate(examples, start=1):
        yield Row(example[layout.text], example[layout.intent], name, number)


def _json_lines(name: str, layout: Layout, locate: Locate) -> Iterator[Row]:
    for line, example in enumerate(map(json.loads, locate(name).read_bytes().splitlines()), 1):
        yield Row(example[layout.text], example[layout.intent], name, line)


def _conll(name: str, layout: Layout, locate: Locate) -> Iterator[Row]:
    lines = locate(name).read_text(encoding="utf-8").split("\n")
    texts, intents = (
        [(at, line.removeprefix(key)) for at, line in enumerate(lines, 1) if line.startswith(key)]
        for key in (f"# {layout.text} = ", f"# {layout.intent} = ")
    )
    for (line, text), (_, intent) in zip(texts, intents, strict=True):
        yield Row(text, intent, name, line)


def read_huggingface(source: Origin, split: str) -> list[Row]:
    """One split of a dataset on the Hub, or in a folder that `datasets` can load."""
    import datasets

    name = str(source.huggingface)
    local = source.folder / name
    try:
        table = datasets.load_dataset(
            str(local) if local.is_dir() else name,
            source.huggingface_config,
            split=split,
            revision=source.revision,
            cache_dir=str(cache_folder("datasets", "huggingface")),
        )
    except ValueError as error:
        raise InputError(f"{name}: {error} Correct the entry in {source.file}.") from error
    except Exception as error:  # The Hub's client has no common base for its network errors.
        raise UnavailableError(
            f"Cannot load the Hugging Face dataset {name}: {error} "
            "Check its name, the connection and HF_TOKEN."
        ) from error
    columns = table.column_names
    text = _column(name, columns, "text_column", source.text_column, ("text", "utterance"))
    intent = _column(name, columns, "intent_column", source.intent_column, ("intent", "label"))
    labels = list(table[intent])
    if isinstance(feature := table.features[intent], datasets.ClassLabel):
        labels = [None if label in {None, -1} else feature.int2str(label) for label in labels]
    return [
        Row(str(utterance), None if label is None else str(label), f"{name}#{split}", number)
        for number, (utterance, label) in enumerate(zip(table[text], labels, strict=True), 1)
        if utterance is not None
    ]


def _column(
    dataset: str, columns: list[str], field: str, given: str | int | None, usual: Sequence[str]
) -> str:
    wanted = usual if given is None else [str(given)]
    for column in wanted:
        if column in columns:
            return column
    raise InputError(
        f'{dataset}: has no column "{wanted[0]}". Set "{field}" to one of: {", ".join(columns)}.'
    )
