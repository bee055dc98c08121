"""Entries that say where rows come from and how they are split, and the names of splits.

A split is named `DATASET/TRAIN/TEST`.
"""

import re
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from intentbench.registry.base import Entry, Fraction, Names, ReadOptions

FULL = "full"
SUBSET = "subset"
DIFFICULT = "difficult"
FSID = "fsid"
GFSID = "gfsid"
# The robustness tests. Each changes the test rows in one way, and the last in all five at once.
ROBUSTNESS = "robustness"
Perturbation = Literal["typos", "case", "punctuation", "fillers", "numbers", "robustness"]
PERTURBATIONS: tuple[str, ...] = get_args(Perturbation)
# The seen/novel split that every dataset has, with or without an entry of this name.
SEEN_NOVEL = "kumar"

N_SHOT = re.compile(r"(?P<shots>[1-9]\d{0,8})-shot")
# What may follow the name of a seen/novel entry. `-novel-N` keeps the first N novel intents, which
# grows the label space step by step.
SEEN_NOVEL_ENDING = re.compile(rf"(-{N_SHOT.pattern})?(-novel-(?P<novel>[1-9]\d{{0,8}}))?")


class SplitName(NamedTuple):
    """The three parts of a split's name."""

    dataset: str
    train: str = FULL
    test: str = FULL

    def __str__(self) -> str:
        return "/".join(self)

    @property
    def training(self) -> str:
        """The name that all test sets of one training share."""
        return f"{self.dataset}/{self.train}"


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

    kind: Literal["delimited", "json-pairs", "parallel", "rasa-json", "json-lines", "conll"]
    """`delimited` is a table. `json-pairs` is a JSON object of `[text, label]` lists, each named as
    `FILE#KEY`. `parallel` is a folder with one file of texts and one of labels. `rasa-json` is
    Rasa's JSON training data. `json-lines` has an object on each line. `conll` has a comment
    `# NAME = VALUE` for each sentence's text and intent."""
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


class Origin(ReadOptions):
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


class Dataset(Origin):
    """Labelled data with a name, from which splits such as `NAME/5-shot` are made."""

    description: str = ""
    """One line for `intentbench list datasets`."""
    licence: str = ""
    """The data's licence. Required with `repository`."""
    citation: str = ""
    """Whom to credit for the data. Required with `repository`."""
    train: Names = ()
    """The files of the training data. A dataset that has `descriptions` may have none, and its
    N-shot examples are then taken out of its test set."""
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


def _check_novel(novel: int | tuple[str, ...]) -> int | tuple[str, ...]:
    if not isinstance(novel, int) and not 0 < len(novel) == len(set(novel)):
        raise ValueError("must name one intent or more, each of them once.")
    return novel


class ReleasedPart(Origin):
    """Another training part or test set for a dataset, given as files."""

    kind: Literal["train", "test"]
    """`train` for a training part, or `test` for a test set."""
    files: Names
    """The files that hold its rows."""
    shots: PositiveInt | None = None
    """For a few-shot training part: the most rows that an intent has."""
    citation: str = ""
    """Whom to credit for the split."""


class FewShotDraw(Entry):
    """A draw of a few training rows for each intent, which is the same in every run."""

    kind: Literal["few-shot"]
    """The kind of split."""
    shots: PositiveInt
    """How many rows of each intent to draw."""
    seed: int = 0
    """Fixes the draw."""
    allow_fewer: bool = False
    """Whether an intent with fewer rows gives all that it has. Otherwise it is an error."""
    citation: str = ""
    """Whom to credit for the split."""


class SeenNovelRecipe(Origin):
    """A split that pools a dataset's rows, then leaves some intents only a few examples."""

    kind: Literal["seen-novel"]
    """The kind of split."""
    pool: tuple[Literal["train", "validation", "test"], ...] = ("train", "validation", "test")
    """The dataset's parts to draw from. If `test` is among them, never score the model on the
    dataset's own test set."""
    files: Names = ()
    """Files to draw from in place of `pool`, if a paper used another copy of the dataset."""
    novel: Annotated[PositiveInt | Names, AfterValidator(_check_novel)] | None = None
    """The novel intents, or how many to draw. By default a third of the intents are drawn."""
    shots: PositiveInt | None = None
    """The examples of each novel intent when the split is named as `NAME` alone. `NAME-K-shot`
    always gives K."""
    smallest_intent: PositiveInt = 1
    """Intents with fewer distinct rows than this are left out."""
    respell: dict[str, str] = Field(default_factory=dict)
    """Replacements within each label, made in order before `novel` is looked up."""
    seed: int = 30
    """Fixes the draw, which also depends on the order of the rows."""
    citation: str = ""
    """Whom to credit for the split."""
    caveat: str = ""
    """A note for the cells of any table that uses the split."""


class ReleasedSeenNovel(Origin):
    """A seen/novel split that was released as files."""

    kind: Literal["released-seen-novel"]
    """The kind of split."""
    train: Names
    """The files of the training rows."""
    test: Names
    """The files of the test rows."""
    supports: dict[PositiveInt, str]
    """For each K, a file with K rows of every intent."""
    novel: Names
    """The novel intents."""
    citation: str = ""
    """Whom to credit for the split."""


SplitEntry = Annotated[
    ReleasedPart | FewShotDraw | SeenNovelRecipe | ReleasedSeenNovel, Field(discriminator="kind")
]


class SeenNovelPart(NamedTuple):
    """What the name of a seen/novel training part asks for. No `entry` means the usual recipe."""

    entry: SeenNovelRecipe | ReleasedSeenNovel | None
    shots: int
    # How many of the novel intents are kept, or 0 for all.
    first_novel: int
