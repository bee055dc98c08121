"""pytest for intent detection.

>>> import intentbench
>>> [result] = intentbench.run("example", "tfidf")
>>> result.n_test
90
"""

from importlib import import_module
from typing import Any

# Names are imported on first use, since pytest loads this package in every run.
_EXPORTS = {
    "Context": "models.protocol",
    "IntentModel": "models.protocol",
    "IntentbenchError": "errors",
    "Prediction": "models.protocol",
    "ReadOptions": "registry.base",
    "Row": "data.rows",
    "Sensitivity": "registry.gates",
    "audit": "api.audits",
    "cache_usage": "api.cache",
    "compare": "api.gates",
    "convert": "api.conversion",
    "gate": "api.gates",
    "init": "api.setup",
    "list_entries": "api.listing",
    "load_model": "api.trained",
    "load_registry": "registry.loading",
    "load_split": "api.runs",
    "merge_shards": "api.shards",
    "on_cluster": "results.dispatch",
    "plan": "api.runs",
    "predict": "api.trained",
    "prune_cache": "api.cache",
    "recommend_threshold": "api.thresholds",
    "run": "api.runs",
    "score": "api.runs",
    "table": "api.papers",
    "train": "api.trained",
    "write_report": "api.reports",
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
