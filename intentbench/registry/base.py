"""What all entries have in common."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

# One name may stand for a list of one.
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
    """Plain, immutable data. An unknown field is refused, since it is usually a typo."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    _file: Path | None = PrivateAttr(default=None)

    def model_post_init(self, context: Any, /) -> None:
        self._file = context

    @property
    def file(self) -> Path | None:
        """The TOML file that holds the entry."""
        return self._file

    @property
    def folder(self) -> Path:
        """What the entry's paths are relative to."""
        return self._file.parent if self._file else Path()


class FileOptions(Entry):
    """What settles how one file is read. Each field is also a flag, such as `--text-column`."""

    format: str | None = None
    text_column: str | int | None = None
    intent_column: str | int | None = None
    # "rows", "groups", "columns" or "across".
    table_shape: str | None = None
    # "none", "lines", "list", or the characters between the utterances of a cell.
    split_cells: str | None = None


class PinnedFile(FileOptions):
    """The options for any file whose path ends in `path`."""

    path: str = Field(min_length=1)

    def covers(self, file: Path) -> bool:
        parts = PurePosixPath(self.path).parts
        return file.absolute().parts[-len(parts) :] == parts


class ReadOptions(FileOptions):
    """What settles ambiguous files. `per_file` is for files that differ from the rest."""

    language: str | None = None
    out_of_scope: Names = ()
    encoding: str | None = None
    per_file: tuple[PinnedFile, ...] = ()
    # Files of a folder that are not training data, by their paths inside it. Where this is
    # given, even empty, any other file that may hold utterances must be read.
    leave_out: Names | None = None

    def for_file(self, file: Path) -> Self:
        """These options, overridden by those of the longest path that covers `file`."""
        pins = [pin for pin in self.per_file if pin.covers(file)]
        if not pins:
            return self
        pin = max(pins, key=lambda pin: len(pin.path))
        return self.model_copy(update=pin.model_dump(exclude={"path"}, exclude_none=True))
