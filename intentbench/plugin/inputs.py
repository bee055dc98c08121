"""Lists the files that a pytest run reads, so that its summary or report overwrites none."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from intentbench.core.errors import InputError
from intentbench.engine.resolving import project_inputs
from intentbench.registry.loading import find_project_file, load_registry

_OUR_SUFFIXES = ("", ".htm", ".html", ".md")


def run_inputs(config: pytest.Config, output: Path) -> Iterator[Path]:
    """The files of the nearest project, and of any that pytest's arguments point to."""
    here = config.invocation_params.dir
    named = [here / argument.partition("::")[0] for argument in config.args]
    yield from filter(Path.is_file, named)
    projects = {
        find_project_file(each if each.is_dir() else each.parent) for each in [here, *named]
    }
    for project in filter(None, projects):
        try:
            yield from project_inputs(load_registry(project))
        except InputError:
            # A broken project's data is unknown, so protect any file that could be data.
            if output.suffix.lower() not in _OUR_SUFFIXES:
                yield output
