"""Models that answer with the intent of the hypothesis that the utterance most surely entails."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

from intentbench.encoders.loading import DEFAULT_ENCODER
from intentbench.models.neural.transformer.model import TransformerModel
from intentbench.models.neural.transformer.pretrained import Pretrained
from intentbench.models.neural.transformer.shortlist import Shortlist
from intentbench.models.protocol import Prediction

SHORTLIST_FILE = "shortlist.npz"


class Hypothesis(NamedTuple):
    """A text that stands for an intent. `column` is that intent's place in sorted order."""

    column: int
    text: str


@dataclass(kw_only=True)
class EntailmentModel(TransformerModel):
    """A cross-encoder that scores an utterance against each hypothesis.

    With `shortlist`, it scores only that many hypotheses, which the `retriever` encoder picks.
    """

    epochs: PositiveInt
    lower_case: bool = False
    shortlist: PositiveInt | None = None
    retriever: str = DEFAULT_ENCODER

    def _start_cross_encoder(self) -> None:
        """Load the weights. An NLI model keeps its head, and any other gets two new outputs."""
        pretrained = Pretrained(self.weights)
        own = pretrained.entailment_class
        self._entailed = 1 if own is None else own
        self._start(pretrained, pretrained.network(2 if own is None else None))

    def _set_hypotheses(self, hypotheses: list[Hypothesis], examples: list[list[str]]) -> None:
        """Store the hypotheses. `examples` are further texts of each, for the retriever."""
        self._hypotheses = hypotheses
        if self.shortlist:
            groups = [[each.text, *more] for each, more in zip(hypotheses, examples, strict=True)]
            self._shortlist = Shortlist.of(self.retriever, groups)

    def _pair(self, premise: str, hypothesis: str) -> tuple[str, str]:
        return (premise.lower(), hypothesis.lower()) if self.lower_case else (premise, hypothesis)

    def _scores(self, texts: Sequence[str], columns: list[int]) -> Tensor:
        hypotheses, wanted = self._hypotheses, set(columns)
        among = [index for index, each in enumerate(hypotheses) if each.column in wanted]
        if self.shortlist and self.shortlist < len(among):
            chosen = self._shortlist.nearest(texts, among, self.shortlist)
        else:
            chosen = np.tile(among, (len(texts), 1))
        pairs = [
            self._pair(text, hypotheses[index].text)
            for text, row in zip(texts, chosen, strict=True)
            for index in row
        ]
        odds = log_odds(self._classifier.logits(pairs), self._entailed).view(chosen.shape).cpu()
        owners = torch.tensor([each.column for each in hypotheses])[torch.as_tensor(chosen)]
        scores = torch.full((len(texts), len(self._intents)), -torch.inf)
        return scores.scatter_reduce(1, owners, odds, "amax")[:, columns]

    def _choose(self, scores: Tensor, intents: list[str]) -> list[Prediction]:
        """Pick the best intent, with its own probability of entailment as the confidence."""
        odds, best = scores.double().max(dim=1)
        answers = zip(best.tolist(), odds.sigmoid().tolist(), strict=True)
        return [Prediction(intents[column], confidence) for column, confidence in answers]

    def _save(self, folder: Path) -> dict[str, Any]:
        if self.shortlist:
            np.savez(folder / SHORTLIST_FILE, centres=self._shortlist.centres)
        return super()._save(folder) | {"hypotheses": self._hypotheses, "entailed": self._entailed}

    def _load(self, folder: Path, state: dict[str, Any]) -> None:
        super()._load(folder, state)
        self._hypotheses = [Hypothesis(*each) for each in state["hypotheses"]]
        self._entailed = state["entailed"]
        if self.shortlist:
            with np.load(folder / SHORTLIST_FILE) as arrays:
                self._shortlist = Shortlist(self.retriever, arrays["centres"])


def log_odds(logits: Tensor, entailed: int) -> Tensor:
    """The log-odds of entailment against all other outputs, such as neutral and contradiction."""
    others = torch.cat([logits[:, :entailed], logits[:, entailed + 1 :]], dim=1)
    return logits[:, entailed] - others.logsumexp(dim=1)
