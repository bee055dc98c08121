"""Models that answer with the intent of the hypothesis that the utterance most surely entails.

In NLI-FSL (Kumar et al. 2022) the hypotheses are the intents' names. DNNC shares its base.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from intentbench.core.errors import InputError, suggest, warn
from intentbench.core.rows import intent_words
from intentbench.encoders.encoder import DEFAULT_ENCODER, Vectors, load_encoder
from intentbench.models.neural.model import Examples
from intentbench.models.neural.training import shuffled_batches
from intentbench.models.neural.transformer.model import TransformerModel
from intentbench.models.neural.transformer.network import Pretrained
from intentbench.models.protocol import Context, Prediction
from intentbench.splits.pairs import entailment_pairs

SHORTLIST_FILE = "shortlist.npz"


@dataclass(frozen=True)
class Shortlist:
    """Picks the hypotheses nearest to a text. `centres` has a unit vector for each."""

    retriever: str
    centres: Vectors

    @classmethod
    def of(cls, retriever: str, groups: Sequence[Sequence[str]]) -> "Shortlist":
        """Build one from `groups`, each of which holds the texts of one hypothesis."""
        vectors = load_encoder(retriever).embed([text for group in groups for text in group])
        starts = np.cumsum([0, *map(len, groups[:-1])])
        sums = np.add.reduceat(vectors, starts)
        return cls(retriever, sums / np.linalg.norm(sums, axis=1, keepdims=True))

    def nearest(self, texts: Sequence[str], among: list[int], count: int) -> NDArray[np.int64]:
        """For each text, the `count` hypotheses `among` these with the highest cosine."""
        cosines = load_encoder(self.retriever).embed(texts) @ self.centres[among].T
        return np.array(among)[np.argsort(-cosines, axis=1, kind="stable")[:, :count]]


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
        self._start(pretrained.network(2 if own is None else None))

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


@dataclass(kw_only=True)
class NliFsl(EntailmentModel):
    """A cross-encoder that learns whether an utterance entails an intent's name.

    `ratio` is the paper's r: the number of negative pairs for each positive one. `least_steps` adds
    epochs on small data, where the paper's three would be only a handful of updates.
    """

    ratio: PositiveFloat = 2.0
    least_steps: NonNegativeInt = 0
    train_on: Literal["all", "seen", "novel", "nothing"] = "all"
    descriptions: dict[str, str] = field(default_factory=dict)
    template: Annotated[str, Field(pattern=r"\{\}")] = "{}"
    # What the authors' code does, where it departs from their paper.
    all_novel_negatives: bool = False
    raw_names: bool = False
    training_segments: bool = True

    def _fit(self, examples: Examples, context: Context, seed: int) -> None:
        if self.train_on == "nothing" and Pretrained(self.weights).entailment_class is None:
            raise InputError(
                f"{self.weights}: was not trained for NLI, so it cannot answer untrained. "
                'Name an NLI model as "weights", or change "train_on".'
            )
        statements = self._statements(context)
        studied = {
            "all": examples,
            "seen": examples.seen(context),
            "novel": examples.of(set(context.novel)),
            "nothing": Examples([], []),
        }[self.train_on]
        groups = studied.by_intent()
        self._set_hypotheses(
            [Hypothesis(*each) for each in enumerate(statements.values())],
            [groups.get(intent, []) for intent in statements],
        )
        self._start_cross_encoder()
        if studied.texts:
            self._train(studied, statements, context, seed)
        self._classifier.freeze()

    def _statements(self, context: Context) -> dict[str, str]:
        """The hypothesis of each intent: the setting's description, the data's, or its name."""
        words = {intent: intent_words(intent) for intent in self._intents}
        described = {intent_words(name): text for name, text in self.descriptions.items()}
        if unknown := [name for name in described if name not in words.values()]:
            warn(
                f"These descriptions are of no intent in the data, so they are not used: "
                f"{', '.join(unknown)}.{suggest(unknown[0], words.values())}"
            )
        return {
            intent: described.get(name)
            or context.descriptions.get(intent)
            or self.template.replace("{}", intent if self.raw_names else name)
            for intent, name in words.items()
        }

    def _train(
        self, examples: Examples, statements: dict[str, str], context: Context, seed: int
    ) -> None:
        pairs = entailment_pairs(
            examples.intents,
            context.novel,
            ratio=self.ratio,
            novel_ratio=math.inf if self.all_novel_negatives else None,
            seed=seed,
        )
        inputs = [self._pair(examples.texts[pair.row], statements[pair.label]) for pair in pairs]
        entailed = [float(pair.entailed) for pair in pairs]
        targets = torch.tensor(entailed, device=self._device)

        def row_losses(logits: Tensor, rows: list[int]) -> Tensor:
            return functional.binary_cross_entropy_with_logits(
                log_odds(logits, self._entailed), targets[rows], reduction="none"
            )

        per_epoch = math.ceil(len(pairs) / self.batch_size)
        epochs = max(self.epochs, math.ceil(self.least_steps / per_epoch))
        batches = shuffled_batches(len(pairs), self.batch_size, epochs, seed)
        keep = self.train_on == "seen" and bool(context.novel)
        self._classifier.fine_tune(
            inputs,
            row_losses,
            batches,
            self._plan(len(batches)),
            self._run(seed, inputs, entailed, keep=keep),
            segments=self.training_segments,
        )
