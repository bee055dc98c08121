"""Finds the titles of a Watson assistant's actions, which its replies leave out."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from intentbench.core.errors import InputError
from intentbench.data.formats.archive import Archive, is_zip
from intentbench.data.formats.folders import folder_sources, zip_sources
from intentbench.data.formats.source import Source, open_source
from intentbench.data.formats.utterance import clean
from intentbench.data.formats.vendors import watson

_GENERATED_NAME = re.compile(r"action_\d+_intent_\d+")


def is_generated(intent: str) -> bool:
    return _GENERATED_NAME.match(intent) is not None


def action_titles(export: Path) -> dict[str, str]:
    """The title of each generated intent name in an export: a file, folder or zip."""
    titles: dict[str, str] = {}
    for source in _sources(export):
        # A file that is no export of Watson's has no titles.
        with suppress(InputError):
            if watson.is_json(source.json):
                titles |= _titles_in(source)
    return titles


def _sources(export: Path) -> Iterable[Source]:
    if (source := open_source(export, None)) is None:
        return folder_sources(export, None)
    return zip_sources(export, Archive(source), None) if is_zip(source) else [source]


def _titles_in(source: Source) -> dict[str, str]:
    """Read the file twice, with and without its actions, and pair each name with its title."""
    bare = Source(source.path, lambda: source.data.replace(b'"actions"', b'"unread"'))
    return {
        named.intent: clean(titled.intent, source.name, titled.line)
        for named, titled in zip(watson.read_json(bare), watson.read_json(source), strict=True)
        if named.intent and titled.intent and is_generated(named.intent)
    }
