"""Entries for models and their variants."""

from typing import Self

from pydantic import Field, JsonValue, PositiveFloat, model_validator

from intentbench.registry.base import Entry

DEFAULT_MODEL = "fast"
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

    @model_validator(mode="after")
    def _names_its_code(self) -> Self:
        if not (self.import_path or self.base):
            raise ValueError('needs "class", an import path, or "base", the name of a model.')
        return self

    def inheriting(self, base: "ModelEntry") -> "ModelEntry":
        """This variant, with what it leaves unsaid taken from `base`."""
        inherited = INHERITED - self.model_fields_set
        update = {name: getattr(base, name) for name in inherited}
        return self.model_copy(update=update | {"settings": base.settings | self.settings})

    def estimated_minutes(self, training: str, rows: int | None) -> float | None:
        """For one seed of `DATASET/TRAIN` on two cores, with nothing cached."""
        if training not in self.minutes and rows and self.rows_per_minute:
            return rows / self.rows_per_minute
        return self.minutes.get(training)

    def with_settings(self, settings: dict[str, JsonValue]) -> "ModelEntry":
        return self.model_copy(update={"settings": self.settings | settings})
