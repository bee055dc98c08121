"""The intents that a Rasa project declares in its domain."""

import os
from pathlib import Path

import yaml

from intentbench.core.errors import InputError

# Rasa knows these without being told.
BUILT_IN_INTENTS = frozenset(
    {"back", "nlu_fallback", "out_of_scope", "restart", "session_end", "session_start"}
)
_NAMES = ("domain.yml", "domain.yaml", "domain")


def domain_places(data: Path, project: Path) -> list[Path]:
    """Where the domain of `data` may be, nearest first: in it, or above it within the project."""
    whole, top = Path(os.path.normpath(data.absolute())), project.absolute()
    folders = [each for each in (whole, *whole.parents) if each not in top.parents]
    # Rasa looks beside `data`, so a copy inside it must not come first.
    folders.sort(key=lambda folder: folder.name == "data")
    return [folder / name for folder in folders for name in _NAMES]


def read_domain(places: list[Path]) -> frozenset[str] | None:
    """The intents of the first domain, a file or a folder of them, that lists any."""
    for place in filter(Path.exists, places):
        files = [place] if place.suffix else [*place.rglob("*.yml"), *place.rglob("*.yaml")]
        if intents := frozenset(name for file in files for name in _intents(file)):
            return intents
    return None


def _intents(file: Path) -> list[str]:
    try:
        # This loader converts nothing, so an intent may be called `yes` or `007`.
        document = yaml.load(file.read_bytes(), yaml.BaseLoader)
    except (OSError, RecursionError, yaml.YAMLError) as error:
        problem = " ".join(str(error).replace('"<byte string>", ', "").split())
        raise InputError(f"{file}: cannot be read as YAML: {problem}. Correct it.") from error
    listed = (document.get("intents") if isinstance(document, dict) else None) or []
    if not isinstance(listed, list):
        raise InputError(f'{file}: "intents" is not a list. Start each intent\'s line with "- ".')
    # An intent with properties is a mapping from its name to them.
    return [name for each in listed for name in ([each] if isinstance(each, str) else each)]
