"""Turns an entry's source into rows."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from intentbench.core.rows import Row
from intentbench.data.corpora import Locate, read_corpus
from intentbench.data.downloads import fetch, pinned_files
from intentbench.data.huggingface import read_huggingface
from intentbench.registry.catalogue import Registry
from intentbench.registry.datasets import Origin


def read_source(registry: Registry, source: Origin, names: Iterable[str]) -> list[Row]:
    """The rows of the named files, or Hugging Face splits, in order."""
    rows = [row for name in names for row in _read(registry, source, name)]
    relabel: dict[str | None, str | None] = dict.fromkeys(source.out_of_scope)
    relabel.update(source.rename.items())
    return [
        replace(row, intent=relabel[row.intent]) if row.intent in relabel else row for row in rows
    ]


def _read(registry: Registry, source: Origin, name: str) -> list[Row]:
    if source.huggingface:
        return read_huggingface(source, name)
    locate: Locate = Path
    files = [os.path.normpath(source.folder / name)]
    if source.repository:
        repository = registry.repositories[source.repository]
        locate = partial(fetch, repository)
        files = pinned_files(repository, name) if "*" in name else [name]
    if source.layout:
        return [row for file in files for row in read_corpus(file, source.layout, locate)]
    from intentbench.data.formats import read_rows

    return [row for file in files for row in read_rows(locate(file), source, registry.formats)]
