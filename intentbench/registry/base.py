"""What all entries have in common."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr

# One name may stand for a list of one.
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]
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


class ReadOptions(Entry):
    """What settles an ambiguous file. Each field is also a flag, such as `--text-column`."""

    format: str | None = None
    text_column: str | int | None = None
    intent_column: str | int | None = None
    language: str | None = None
    out_of_scope: Names = ()
    encoding: str | None = None
