"""What all entries have in common."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

# A field that takes a list of texts also takes a single text.
ONE_OR_MORE = BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
Names = Annotated[tuple[str, ...], ONE_OR_MORE]
Fraction = Annotated[float, Field(ge=0, le=1)]
Tier = Literal["quick", "standard", "full"]
Metric = Literal[
    "accuracy",
    "macro_f1",
    "in_scope_accuracy",
    "oos_recall",
    "mcc",
    "max_mcc",
    "max_in_scope_accuracy",
    "auroc",
    "calibration_error",
]


class Entry(BaseModel):
    """The base of every entry: immutable data, in which an unknown field is an error.

    The docstring under each field is its description in the JSON Schema and in docs/fields.md.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True
    )

    _file: Path | None = PrivateAttr(default=None)

    def model_post_init(self, context: Any, /) -> None:
        self._file = context

    @property
    def file(self) -> Path | None:
        """The TOML file that holds the entry."""
        return self._file

    @property
    def folder(self) -> Path:
        """The folder that the entry's paths are relative to."""
        return self._file.parent if self._file else Path()


class FileOptions(Entry):
    """How to read one file. Each field is also a command's option, such as `--text-column`."""

    format: str | None = None
    """The name of the files' format. By default it is recognised from their content."""
    text_column: str | int | None = None
    """A table's column of utterances: its name, or its number from 1."""
    intent_column: str | int | None = None
    """A table's column of intents: its name, or its number from 1."""
    table_shape: str | None = None
    """How a table is laid out: `rows`, `groups`, `columns` or `across`."""
    split_cells: str | None = None
    """What divides several utterances in one cell: `none`, `lines`, `list`, or a separator such as
    `;`."""


class PinnedFile(FileOptions):
    """How to read one file that differs from the rest."""

    path: str = Field(min_length=1)
    """The file's path, or the end of it."""

    def covers(self, file: Path) -> bool:
        parts = PurePosixPath(self.path).parts
        return file.absolute().parts[-len(parts) :] == parts


class ReadOptions(FileOptions):
    """How to read data files, for when their content does not settle it."""

    language: str | None = None
    """The one language to read from data that has several, such as `en`."""
    out_of_scope: Names = ()
    """Further labels that mean out of scope."""
    encoding: str | None = None
    """The files' encoding, if it is not UTF-8."""
    user_rows: Names = ()
    """Which rows of a log the users wrote: `COLUMN=VALUE`, `COLUMN!=VALUE` or `all`. By default a
    column such as `role` or `is_bot` decides."""
    descriptions: str | None = Field(default=None, min_length=1)
    """A file or folder that describes the data's intents: a table or mapping of each intent and its
    description, or an agent's tools, skills or flows."""
    per_file: tuple[PinnedFile, ...] = ()
    """How to read particular files that differ from the rest."""
    leave_out: Names | None = None
    """Files of a folder or zip that are not training data, by their paths inside it. If this is
    given, even empty, any other file that may hold utterances and is not read is an error."""

    def for_file(self, file: Path) -> Self:
        """These options, overridden by those of the longest path that covers `file`."""
        pins = [pin for pin in self.per_file if pin.covers(file)]
        if not pins:
            return self
        pin = max(pins, key=lambda pin: len(pin.path))
        return self.model_copy(update=pin.model_dump(exclude={"path"}, exclude_none=True))


NO_OPTIONS = ReadOptions()
