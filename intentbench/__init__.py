"""pytest for intent detection.

>>> import intentbench
>>> [result] = intentbench.run("example", "tfidf")
>>> result.n_test
90
"""

from importlib import import_module
from typing import Any

# Each name is imported on first use, since pytest loads this package in every run.
_EXPORTS = {
    "Context": "models.protocol",
    "IntentClassifier": "jobs.classifier",
    "IntentModel": "models.protocol",
    "IntentbenchError": "core.errors",
    "Prediction": "models.protocol",
    "ReadOptions": "registry.base",
    "Row": "core.rows",
    "Sensitivity": "registry.gates",
    "audit": "jobs.audit.api",
    "cache_usage": "jobs.cache",
    "compare": "jobs.compare",
    "convert": "jobs.convert",
    "discover": "jobs.discover.api",
    "gate": "jobs.gate.api",
    "init": "jobs.init",
    "list_entries": "jobs.browse",
    "load_model": "jobs.serving.api",
    "load_registry": "registry.loading",
    "load_split": "jobs.browse",
    "merge_shards": "jobs.shards",
    "on_cluster": "engine.experiment",
    "plan": "jobs.run.api",
    "plan_table": "jobs.papers.measuring",
    "predict": "jobs.serving.api",
    "predict_log": "jobs.serving.api",
    "prune_cache": "jobs.cache",
    "recommend_threshold": "jobs.run.api",
    "run": "jobs.run.api",
    "schema": "registry.loading",
    "score": "jobs.run.api",
    "serve": "jobs.serving.api",
    "table": "jobs.papers.measuring",
    "traffic": "jobs.traffic.api",
    "train": "jobs.training.api",
    "write_report": "jobs.report.api",
}
__all__ = list(_EXPORTS)


def __dir__() -> list[str]:
    return [*__all__, "__version__", *(name for name in globals() if name.startswith("__"))]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)
