"""Entries for the splits that were released as files, or that follow a published recipe."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from intentbench.registry.base import Entry, Names
from intentbench.registry.datasets import Source


class ReleasedPart(Source):
    """`[splits."DATASET/NAME"]`: another training part or test set for a dataset."""

    kind: Literal["train", "test"]
    files: Names
    citation: str = ""


class SeenNovelRecipe(Entry):
    """`[splits."DATASET/kumar"]`: pool the dataset's parts, then draw the novel intents."""

    kind: Literal["seen-novel"]
    pool: tuple[Literal["train", "validation", "test"], ...] = ("train", "validation", "test")
    # A third of the intents, if not given.
    novel: PositiveInt | None = None
    smallest_intent: PositiveInt = 1
    # Replacements within each label, applied in order.
    respell: dict[str, str] = Field(default_factory=dict)
    seed: int = 30
    citation: str = ""
    caveat: str = ""


class ReleasedSeenNovel(Source):
    """`[splits."DATASET/kumar"]`: a seen/novel split that was released as files."""

    kind: Literal["released-seen-novel"]
    train: Names
    test: Names
    supports: dict[PositiveInt, str]
    novel: Names
    citation: str = ""


SplitEntry = Annotated[
    ReleasedPart | SeenNovelRecipe | ReleasedSeenNovel, Field(discriminator="kind")
]
