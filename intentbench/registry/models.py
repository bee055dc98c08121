"""Entries for models and their variants."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, JsonValue, PositiveFloat, model_validator

from intentbench.registry.base import Entry

DEFAULT_MODEL = "fast"
# What a model may be called in place of an entry's name.
IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
PRETRAINED = "pretrained"
INHERITED = {"import_path", "extra", "stand_in", "trains_per_test", "rows_per_minute", "gpu"}


class ModelEntry(Entry):
    """A class and the keyword arguments to build it with, or a variant of another entry."""

    description: str = ""
    import_path: str = Field(default="", alias="class", pattern=r"^\w+(\.\w+)*[.:]\w+$")
    base: str | None = None
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    # The pip extra that the class needs.
    extra: str | None = None
    # What is substituted for the original, if anything. Such a result is never "reproduced".
    stand_in: str = ""
    # Whether each test set of a split needs a training of its own.
    trains_per_test: bool = False
    # Estimates for one seed on two cores, by `DATASET/TRAIN`.
    minutes: dict[str, PositiveFloat] = Field(default_factory=dict)
    # The estimate for any other data, by its training and test rows.
    rows_per_minute: PositiveFloat | None = None
    # Whether it goes to a cluster's GPU workers, if there are any.
    gpu: bool = False
    # Whether a result may be reused while the rows, settings and source code stay the same.
    cache: bool | None = None

    @model_validator(mode="after")
    def _names_its_code(self) -> Self:
        if not (self.import_path or self.base):
            raise ValueError('needs "class", an import path, or "base", the name of a model.')
        return self

    @property
    def is_bundled(self) -> bool:
        """Whether its class is one of intentbench's own."""
        return self.import_path.startswith("intentbench.")

    @property
    def is_cacheable(self) -> bool:
        """Nobody can tell what else a user's class reads, so its entry has to opt in."""
        return self.is_bundled if self.cache is None else self.cache

    def named_paths(self) -> list[Path]:
        """The files and folders that its settings name, from here or from the entry's file."""
        places = (Path(base, text) for text in _texts(self.settings) for base in ("", self.folder))
        return list(filter(os.path.exists, dict.fromkeys(places)))

    def inheriting(self, base: "ModelEntry") -> "ModelEntry":
        """This variant, with what it leaves unsaid taken from `base`."""
        # What was promised of one class says nothing of another.
        promised = set() if self.import_path else {"cache"}
        inherited = (INHERITED | promised) - self.model_fields_set
        update = {name: getattr(base, name) for name in inherited}
        return self.model_copy(update=update | {"settings": base.settings | self.settings})

    def estimated_minutes(self, training: str, rows: int | None) -> float | None:
        """For one seed of `DATASET/TRAIN` on two cores, with nothing cached."""
        if training not in self.minutes and rows and self.rows_per_minute:
            return rows / self.rows_per_minute
        return self.minutes.get(training)

    def with_settings(self, settings: dict[str, JsonValue]) -> "ModelEntry":
        return self.model_copy(update={"settings": self.settings | settings})


def _texts(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    elif isinstance(value, str) and value:
        yield value


class HeldModel(ModelEntry):
    """A class, function or object that a program gave in place of an entry's name."""

    held: Any = Field(exclude=True, repr=False)

    @classmethod
    def of(cls, model: object) -> "HeldModel":
        named = model if hasattr(model, "__qualname__") else type(model)
        return cls.model_construct(
            import_path=f"{named.__module__}:{getattr(named, '__qualname__', '')}", held=model
        )

    @property
    def is_bundled(self) -> bool:
        """Even one of our own classes may have been given any state."""
        return False
