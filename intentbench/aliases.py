"""Keeps the import paths of earlier releases working, by mapping them to the present modules."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each old module, and the modules that now hold its names. Paths are relative to the package.
ALIASES: dict[str, tuple[str, ...]] = {
    "api": (),
    "api.audits": ("jobs.audit.api",),
    "api.cache": ("jobs.cache.api",),
    "api.conversion": ("jobs.convert.api",),
    "api.gates": ("jobs.gate.api",),
    "api.listing": ("jobs.browse.api",),
    "api.papers": ("jobs.papers.api",),
    "api.reports": ("jobs.report.api",),
    "api.runs": ("jobs.run.api", "jobs.browse.api"),
    "api.setup": ("jobs.gate.setup",),
    "api.shards": ("jobs.shards.api",),
    "api.thresholds": ("jobs.run.thresholds",),
    "api.trained": ("jobs.serving.api",),
    "data.rows": ("core.rows",),
    "errors": ("core.errors",),
    "results": (),
    "results.dispatch": ("engine.dispatch",),
    "results.evaluation": ("engine.evaluation",),
    "results.planning": ("engine.planning",),
    "results.recorded_runs": ("engine.recorded_runs",),
    "results.result": ("engine.result",),
    "tables": (),
    "tables.cells": ("jobs.papers.cells",),
    "tables.judging": ("jobs.papers.judging",),
    "verdicts": (),
    "verdicts.audit": (),
    "verdicts.audit.findings": ("jobs.audit.findings",),
    "verdicts.comparison": ("jobs.gate.comparison",),
    "verdicts.edits": ("jobs.gate.edits",),
    "verdicts.gate": (),
    "verdicts.gate.alarms": ("jobs.gate.alarms",),
    "verdicts.gate.blame": ("jobs.gate.blame",),
    "verdicts.gate.judging": ("jobs.gate.judging",),
    "verdicts.shards": ("jobs.shards.merging",),
    "verdicts.verdict": ("core.verdict",),
}
_PREFIX = "intentbench."


class _Aliases:
    """An import hook for the old paths. Python asks it last, after finding no such file."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(_PREFIX) or name.removeprefix(_PREFIX) not in ALIASES:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """The usual, empty module will do."""

    def exec_module(self, module: ModuleType) -> None:
        alias = module.__name__.removeprefix(_PREFIX)
        for home in ALIASES[alias]:
            names = vars(import_module(_PREFIX + home)).items()
            vars(module).update((name, value) for name, value in names if name[0] != "_")
        vars(module)["__getattr__"] = lambda name: submodule(module.__name__, name)


def submodule(package: str, name: str) -> Any:
    """Import an old module on attribute access, so that `intentbench.errors` needs no import."""
    if f"{package}.{name}".removeprefix(_PREFIX) not in ALIASES:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return import_module(f"{package}.{name}")


def install() -> None:
    sys.meta_path.append(_Aliases())
