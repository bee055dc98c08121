"""The edge, where what a user names becomes rows. Nothing beyond it sees a name or a path."""

from pathlib import Path

from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.splits.loading import Data

DEFAULT_DATA = "example"


def open_data(
    data: str | Path,
    test: str | Path | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> Data:
    """`data` is a split's name or a path; `test` is the path of a test set."""
    test_path = None if test is None else Path(test)
    return Data(registry or load_registry(), data, test_path, options or ReadOptions())
