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
    """`[splits."DATASET/NAME"]`: another training part or test set for a dataset."""

    kind: Literal["train", "test"]
    files: Names
    # The most rows that an intent has, if it is a few-shot training part.
    shots: PositiveInt | None = None
    citation: str = ""


class FewShotDraw(Entry):
    """`[splits."DATASET/NAME"]`: `shots` training rows of each intent, the same in every run."""

    kind: Literal["few-shot"]
    shots: PositiveInt
    seed: int = 0
    # Whether an intent with fewer rows gives all that it has. Otherwise it is an error.
    allow_fewer: bool = False
    citation: str = ""


class SeenNovelRecipe(Entry):
    """`[splits."DATASET/NAME"]`: pool the dataset's parts, then set the novel intents apart."""

    kind: Literal["seen-novel"]
    pool: tuple[Literal["train", "validation", "test"], ...] = ("train", "validation", "test")
    # The novel intents, or how many to draw. A third of the intents, if not given.
    novel: Annotated[PositiveInt | Names, AfterValidator(_check_novel)] | None = None
    # With it, `NAME` alone is a training part. `NAME-K-shot` always is one.
    shots: PositiveInt | None = None
    smallest_intent: PositiveInt = 1
    # Replacements within each label, applied in order.
    respell: dict[str, str] = Field(default_factory=dict)
    seed: int = 30
    citation: str = ""
    caveat: str = ""


class ReleasedSeenNovel(Source):
    """`[splits."DATASET/NAME"]`: a seen/novel split that was released as files."""

    kind: Literal["released-seen-novel"]
    train: Names
    test: Names
    supports: dict[PositiveInt, str]
    novel: Names
    citation: str = ""


SplitEntry = Annotated[
    ReleasedPart | FewShotDraw | SeenNovelRecipe | ReleasedSeenNovel, Field(discriminator="kind")
]


class SeenNovelPart(NamedTuple):
    """What the name of a seen/novel training part asks for. No `entry` means the usual recipe."""

    entry: SeenNovelRecipe | ReleasedSeenNovel | None
    shots: int
    # How many of the novel intents are kept, or 0 for all.
    first_novel: int
