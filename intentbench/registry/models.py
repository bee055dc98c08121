"""Entries for models and their variants."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, JsonValue, PositiveFloat, model_validator

from intentbench.core.errors import InputError
from intentbench.registry.base import Entry

DEFAULT_MODEL = "fast"
# A model may be named by an import path, or by pretrained weights for the entry `PRETRAINED`.
IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
PRETRAINED = "pretrained"
# The setting that names a file, and the one that the file's text becomes.
PROMPT_FILE, PROMPT = "system_prompt_file", "system_prompt"
INHERITED = {"import_path", "extra", "stand_in", "trains_per_test", "rows_per_minute", "gpu"}


class ModelEntry(Entry):
    """A model with a name: a class and its settings, or a variant of another model."""

    description: str = ""
    """One line for `intentbench list models`."""
    import_path: str = Field(default="", alias="class", pattern=r"^\w+(\.\w+)*[.:]\w+$")
    """The model's class, function or object, as `module:name`. Give this or `base`."""
    base: str | None = None
    """The model of which this is a variant, and whose settings it inherits."""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """Keyword arguments for the class."""
    other_languages: dict[str, JsonValue] = Field(default_factory=dict)
    """Settings that replace its own when the training data is not in English. They do not replace
    one that a variant or `--set` gives, and none applies if that is `encoders`."""
    extra: str | None = None
    """The pip extra that the class needs, which the error names if it is missing."""
    stand_in: str = ""
    """What is substituted for a paper's original, if anything. Its cells are then never called
    reproduced."""
    trains_per_test: bool = False
    """Whether each test set of a split needs a training of its own."""
    minutes: dict[str, PositiveFloat] = Field(default_factory=dict)
    """The estimated cost of one seed on two cores, for each `DATASET/TRAIN`."""
    rows_per_minute: PositiveFloat | None = None
    """The estimated speed on any other data, counting its training and test rows."""
    gpu: bool = False
    """Whether it is sent to a cluster's GPU workers, if there are any."""
    cache: bool | None = None
    """Whether a result may be reused while the rows, settings and source code stay the same. By
    default, only the results of intentbench's own classes are."""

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
        """Whether its results may be reused. A user's class may read anything, so must opt in."""
        return self.is_bundled if self.cache is None else self.cache

    def named_paths(self) -> list[Path]:
        """The paths that its settings name, relative to the working folder or to the entry."""
        places = (Path(base, text) for text in _texts(self.settings) for base in ("", self.folder))
        return list(filter(os.path.exists, dict.fromkeys(places)))

    def with_prompt_read(self, locate: Callable[[str], Path | None] | None = None) -> "ModelEntry":
        """A copy that has its system prompt's text in place of the file's name.

        `locate` finds the file. By default it lies beside the entry, or in the working folder.
        """
        settings = dict(self.settings)
        if not (self.is_bundled and (name := str(settings.pop(PROMPT_FILE, "")))):
            return self
        beside = self.folder / name
        path = locate(name) if locate else beside if beside.exists() else Path(name)
        try:
            settings[PROMPT] = (path or Path()).read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            raise InputError(
                f'{name}: cannot be read as UTF-8 text. Check the setting "{PROMPT_FILE}".'
            ) from error
        return self.model_copy(update={"settings": settings})

    def inheriting(self, base: "ModelEntry") -> "ModelEntry":
        """A copy of this variant, with the fields that it does not set taken from `base`."""
        # That the base's class may be cached says nothing about a different class.
        promised = set() if self.import_path else {"cache"}
        inherited = (INHERITED | promised) - self.model_fields_set
        update = {name: getattr(base, name) for name in inherited}
        varied = base.with_settings(self.settings)
        update["other_languages"] = varied.other_languages | self.other_languages
        return self.model_copy(update=update | {"settings": varied.settings})

    def estimated_minutes(self, training: str, rows: int | None) -> float | None:
        """The estimated time for one seed of `DATASET/TRAIN`, on two cores with no cache."""
        if training not in self.minutes and rows and self.rows_per_minute:
            return rows / self.rows_per_minute
        return self.minutes.get(training)

    def with_settings(self, settings: dict[str, JsonValue]) -> "ModelEntry":
        others = {} if "encoders" in settings else self.other_languages
        others = {name: value for name, value in others.items() if name not in settings}
        update = {"settings": self.settings | settings, "other_languages": others}
        return self.model_copy(update=update)

    def in_language(self, *, english: bool) -> "ModelEntry":
        """A copy whose settings are fixed for English or for other languages, whatever the data."""
        settings = self.settings | ({} if english else self.other_languages)
        return self.model_copy(update={"settings": settings, "other_languages": {}})


def _texts(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    elif isinstance(value, str) and value:
        yield value


class InMemoryModel(ModelEntry):
    """An entry that holds a class, function or object that was passed in Python as a model."""

    instance: Any = Field(exclude=True, repr=False)

    @classmethod
    def of(cls, model: object) -> "InMemoryModel":
        named = model if hasattr(model, "__qualname__") else type(model)
        return cls.model_construct(
            import_path=f"{named.__module__}:{getattr(named, '__qualname__', '')}", instance=model
        )

    @property
    def is_bundled(self) -> bool:
        """Always false: even an object of our own class may have been changed by its caller."""
        return False
