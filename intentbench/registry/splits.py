"""Entries for the splits that were released as files, or that follow a recipe."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field, PositiveInt

from intentbench.registry.base import Entry, Names
from intentbench.registry.datasets import Source


def _check_novel(novel: int | tuple[str, ...]) -> int | tuple[str, ...]:
    if not isinstance(novel, int) and not 0 < len(novel) == len(set(novel)):
        raise ValueError("must name one intent or more, each of them once.")
    return novel


class ReleasedPart(Source):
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


class SeenNovelRecipe(Entry):
    """A split that pools a dataset's rows, then leaves some intents only a few examples."""

    kind: Literal["seen-novel"]
    """The kind of split."""
    pool: tuple[Literal["train", "validation", "test"], ...] = ("train", "validation", "test")
    """The dataset's parts to draw from. If `test` is among them, never score the model on the
    dataset's own test set."""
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


class ReleasedSeenNovel(Source):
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
