"""One model's predictions on one test set."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version

from pydantic import Field, JsonValue

from intentbench.core.counts import counted
from intentbench.support.documents import Record
from intentbench.support.hardware import usable_cores


def _machine() -> str:
    return f"{platform.system()} {platform.machine()}, {counted(usable_cores(), 'core')}"


class Provenance(Record):
    """Where predictions came from. It holds no setting's value, since one may be a secret."""

    model: str
    model_class: str
    settings_digest: str
    seed: int
    packages: dict[str, str]
    details: dict[str, JsonValue]
    intentbench: str = Field(default_factory=lambda: version("intentbench"))
    python: str = Field(default_factory=platform.python_version)
    machine: str = Field(default_factory=_machine)
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


class Result(Record):
    """One training's answers, as the cache stores them.

    `predicted` and `confidence` have one item for each test row, in order.
    """

    predicted: list[str | None]
    confidence: list[float]
    fit_seconds: float
    # The seconds that single queries took, or `None` if they were not timed.
    latencies: list[float] | None
    # What the model warned of while it trained and answered.
    warnings: list[str]
    provenance: Provenance
