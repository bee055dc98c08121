"""Entries that say where rows come from."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from intentbench.registry.base import Entry, Fraction, Names, ReadOptions


class Repository(Entry):
    """Files to download from GitHub, pinned to a commit and to their checksums."""

    github: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    """The repository, as `OWNER/NAME`."""
    revision: str = Field(pattern=r"^[0-9a-f]{40}$")
    """The commit's full hash."""
    folder_in_repository: str = ""
    """A folder that is put before each file's name."""
    sha256: dict[str, Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]]
    """The SHA-256 of each file, by its name. A download that differs is refused."""


class Layout(Entry):
    """The layout of a published corpus, so that it is read exactly as it is, with no tidying."""

    kind: Literal["delimited", "json-pairs", "parallel"]
    """`delimited` is a table. `json-pairs` is a JSON object of `[text, label]` lists, each named as
    `FILE#KEY`. `parallel` is a folder with one file of texts and one of labels."""
    delimiter: str = Field(default=",", min_length=1, max_length=1)
    """The character between a table's cells."""
    quoted: bool = True
    """Whether a table's cells may be in quotes."""
    text: str | int = "text"
    """The column of utterances: its name, or its number from 0 if there is no header. For
    `parallel`, the file of texts."""
    intent: str | int | tuple[str, ...] = "intent"
    """The column of intents, or several columns, which are joined with underscores. For `parallel`,
    the file of labels."""


class Source(ReadOptions):
    """Where rows come from: a repository, a Hugging Face dataset or, with neither, local files."""

    repository: str | None = None
    """The name of a `[repositories]` entry from which the files are downloaded."""
    huggingface: str | None = None
    """A dataset for `datasets.load_dataset`. Its splits are then named in place of files."""
    huggingface_config: str | None = None
    """The configuration of that Hugging Face dataset."""
    revision: str | None = None
    """The revision of that Hugging Face dataset."""
    layout: Layout | None = None
    """Reads a published corpus exactly as it is, in place of the usual readers."""
    rename: dict[str, str] = Field(default_factory=dict)
    """Labels to replace, each with its new name."""

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.repository and self.huggingface:
            raise ValueError('gives both "repository" and "huggingface". Keep one.')
        if (self.revision or self.huggingface_config) and not self.huggingface:
            raise ValueError('gives "revision" or "huggingface_config" without "huggingface".')
        return self


class Dataset(Source):
    """Labelled data with a name, from which splits such as `NAME/5-shot` are made."""

    description: str = ""
    """One line for `intentbench list datasets`."""
    licence: str = ""
    """The data's licence. Required with `repository`."""
    citation: str = ""
    """Whom to credit for the data. Required with `repository`."""
    train: Names = ()
    """The files of the training data."""
    validation: Names = ()
    """The files of the validation rows, on which a threshold is chosen."""
    test: Names = ()
    """The files of the test set. Without one, the training data is cross-validated."""
    threshold: Fraction = 0.0
    """The threshold to score at when `--threshold` is not given."""
    rows: PositiveInt | None = None
    """About how many rows it has, so that shards can be balanced without reading the data."""

    @model_validator(mode="after")
    def _credits_public_data(self) -> Self:
        if self.repository and not (self.licence and self.citation):
            raise ValueError('is downloaded, so it needs "licence" and "citation".')
        return self
