"""Finds Rasa projects, whose other folders hold tests and copies of the training data."""

import re
from collections.abc import Iterable
from pathlib import Path

from intentbench.data.formats.source import Source

# What `rasa data split nlu` writes: every training row a second time.
_SPLIT_FOLDER = "train_test_split"
_ROOT_NAMES = frozenset(
    {"domain", "config", "endpoints", "credentials", "actions", "models", "results", "tests"}
) | {_SPLIT_FOLDER}
_NLU_SUFFIXES = (".yml", ".yaml", ".md", ".json")
_NLU_DATA = re.compile(rb'^\W{0,3}nlu:|^## *intent:|"rasa_nlu_data"', re.MULTILINE)


class RasaProjects:
    """The Rasa projects at or below `top`. Like `rasa train`, we read only their `data/`."""

    def __init__(self, top: Path, sources: Iterable[Source]) -> None:
        self._top = top
        marked, with_data = set(), []
        for source in sources:
            for folder, name in self._steps(source.path):
                if name.removesuffix(".yml").removesuffix(".yaml") in _ROOT_NAMES:
                    marked.add(folder)
                elif name == "data" and source.suffix in _NLU_SUFFIXES:
                    with_data.append((folder, source))
        self._roots: set[Path] = set()
        for folder, source in with_data:
            if folder in marked and folder not in self._roots and _NLU_DATA.search(source.load()):
                self._roots.add(folder)

    def leave_out(self, path: Path) -> bool:
        return any(
            name == _SPLIT_FOLDER or (folder in self._roots and name != "data")
            for folder, name in self._steps(path)
        )

    def _steps(self, path: Path) -> Iterable[tuple[Path, str]]:
        """Each folder on the way to `path`, with the name that leads on from it."""
        folder = self._top
        for name in path.parts[len(folder.parts) :]:
            yield folder, name
            folder /= name
