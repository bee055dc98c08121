import os
from pathlib import Path

from intentbench.plugin.selection import wants_benchmarks

pytest_plugins = ["pytester"]

CHECKOUT = Path(__file__).resolve().parent
PINNED_DATA = CHECKOUT.parent / "shared" / "data"
if PINNED_DATA.is_dir():
    os.environ.setdefault("INTENTBENCH_MIRROR", str(PINNED_DATA))


def pytest_ignore_collect(collection_path, config):
    """Plain `pytest` collects tests/ alone, and `pytest -m benchmark` benchmarks/ alone."""
    if config.args_source is config.ArgsSource.ARGS:
        return None
    unwanted = "tests" if config.getoption("markexpr") == "benchmark" else "benchmarks"
    if unwanted == "benchmarks" and wants_benchmarks(config):
        return None
    return collection_path.is_relative_to(CHECKOUT / unwanted) or None
