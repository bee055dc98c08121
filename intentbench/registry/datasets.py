"""Entries that say where rows come from."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from intentbench.registry.base import Entry, Fraction, Names, ReadOptions


class Repository(Entry):
    """Files on GitHub, pinned to a commit and to their checksums."""

    github: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    revision: str = Field(pattern=r"^[0-9a-f]{40}$")
    folder_in_repository: str = ""
    sha256: dict[str, Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]]


class Layout(Entry):
    """How a published corpus is laid out, so that it is read exactly as published.

    `delimited` is a table whose columns are given by name, or by position if it has no header.
    `json-pairs` is an object of `[text, label]` lists, addressed as `FILE#KEY`.
    `parallel` is a folder with one file of texts and one of labels.
    """

    kind: Literal["delimited", "json-pairs", "parallel"]
    delimiter: str = Field(default=",", min_length=1, max_length=1)
    quoted: bool = True
    text: str | int = "text"
    # Several columns are joined with underscores.
    intent: str | int | tuple[str, ...] = "intent"


class Source(ReadOptions):
    """A pinned repository, a Hugging Face dataset or, with neither, local files."""

    repository: str | None = None
    huggingface: str | None = None
    huggingface_config: str | None = None
    revision: str | None = None
    layout: Layout | None = None
    rename: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.repository and self.huggingface:
            raise ValueError('gives both "repository" and "huggingface". Keep one.')
        if (self.revision or self.huggingface_config) and not self.huggingface:
            raise ValueError('gives "revision" or "huggingface_config" without "huggingface".')
        return self


class Dataset(Source):
    """Each part lists files, or a Hugging Face dataset's splits. With no `test`, it is
    cross-validated."""

    description: str = ""
    licence: str = ""
    citation: str = ""
    train: Names = ()
    validation: Names = ()
    test: Names = ()
    threshold: Fraction = 0.0
    # About how many it has. Shards are balanced by this, so that they need read no data.
    rows: PositiveInt | None = None

    @model_validator(mode="after")
    def _credits_public_data(self) -> Self:
        if self.repository and not (self.licence and self.citation):
            raise ValueError('is downloaded, so it needs "licence" and "citation".')
        return self
