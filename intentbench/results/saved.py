"""Runs saved for a later comparison. Unlike cached results, they hold the utterances."""

from collections.abc import Sequence
from pathlib import Path

from intentbench.results.evaluation import Evaluation
from intentbench.support.documents import Document


class SavedRun(Document):
    KIND = "intentbench saved run"

    results: list[Evaluation]


def save_run(evaluations: Sequence[Evaluation], path: Path) -> None:
    SavedRun(results=list(evaluations)).write(path)


def load_run(path: Path) -> list[Evaluation]:
    return SavedRun.read(path).results
