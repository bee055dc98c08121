"""The grammar of split names: `DATASET/TRAIN/TEST`."""

import re
from typing import Literal, NamedTuple, get_args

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
