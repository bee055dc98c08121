"""Frozen sentence encoders and TF-IDF, under a head that trains in closed form."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, JsonValue, NonNegativeFloat
from scipy import sparse

from intentbench.core.errors import warn
from intentbench.core.rows import intent_words
from intentbench.encoders.encoder import (
    DEFAULT_ENCODER,
    Encoder,
    OnnxPrecision,
    Runtime,
    Vectors,
    load_encoder,
    unit,
)
from intentbench.models.kernel.head import (
    OUT_OF_SCOPE,
    SHARPNESS,
    Features,
    Head,
    Labels,
    Positions,
    intent_means,
    kernel,
)
from intentbench.models.kernel.spelling import Speller
from intentbench.models.lexical import LexicalFeatures, words_of
from intentbench.models.protocol import NO_CONTEXT, Context, Prediction, Ranking, ranked

QUERIES_PER_CHUNK = 8192
NO_INTENTS: Positions = np.empty(0, dtype=np.int64)
# A few examples share phrasing by chance. So the middle layer gets this share of its weight,
# rising between these numbers of examples per intent.
TRUST_IN_PHRASING = ((10, 60), (0.4, 1.0))

# How a text is judged to be beyond an English encoder.
SAMPLED_TEXTS = 60
# A few misspelt words say nothing about the language.
WORDS_TO_JUDGE_SPELLING = 40
MOST_FOREIGN_LETTERS = 0.3
MOST_SPLIT_WORDS = 0.45
LAST_LATIN_LETTER = "\u024f"


@dataclass
class KernelModel:
    """The model behind `fast`, `fast-multilingual` and `best`.

    `english_only` warns about text that the encoders cannot read. The five settings after it each
    turn off one part, for the ablation. `precision` is that of an ONNX encoder, and `repair_typos`
    mends messages before they are read, if `english_only` is set. The entries turn those two on:
    their defaults here are what a model that was saved without them was trained with.
    """

    encoders: Annotated[tuple[str, ...], Field(min_length=1)] = (DEFAULT_ENCODER,)
    runtime: Runtime = "onnx"
    english_only: bool = False
    middle_layer_weight: NonNegativeFloat = 0.6
    wording_weight: NonNegativeFloat = 0.25
    use_names: bool = True
    use_prototypes: bool = True
    offset_scarcity: bool = True
    precision: OnnxPrecision = "float32"
    repair_typos: bool = False

    def fit(
        self,
        texts: Sequence[str],
        intents: Sequence[str],
        *,
        seed: int,
        context: Context = NO_CONTEXT,
    ) -> None:
        self._intents = sorted(set(intents))
        self._warn_if_unreadable(texts)
        number = {intent: position for position, intent in enumerate(self._intents)}
        named = self._intents if self.use_names else []
        examples = [*texts, *map(intent_words, named)]
        in_scope = np.array([number[intent] for intent in [*intents, *named]])
        labels = np.append(in_scope, np.full(len(context.out_of_scope), OUT_OF_SCOPE))
        examples += context.out_of_scope

        repairs = self.repair_typos and self.english_only
        self._learn_spelling(Speller.count(examples) if repairs else None)
        layers = self._layers(examples)
        self._centres = [_centres(each[: len(in_scope)], in_scope) for each in layers]
        trust = np.interp(np.median(np.bincount(in_scope)), *TRUST_IN_PHRASING)
        self._middle_weight = self.middle_layer_weight * float(trust)
        self._lexical = LexicalFeatures()
        features = self._features(layers, self._lexical.fit_transform(examples))
        del layers
        self._head = Head.fit(
            features,
            labels,
            len(texts),
            use_prototypes=self.use_prototypes,
            offset_scarcity=self.offset_scarcity,
        )

    def predict(
        self, texts: Sequence[str], candidates: Sequence[str] | None = None
    ) -> list[Prediction]:
        """Each text's best intent, and the probability that it is right.

        The answer is out of scope only where the training data's own examples of that win. The
        confidence is still the best intent's, so it is then low.
        """
        self._warn_if_unreadable(texts)
        barred = NO_INTENTS
        if candidates is not None:
            barred = np.flatnonzero(~np.isin(self._intents, candidates))
        return [answer for chunk in _chunks(texts) for answer in self._judge(chunk, barred)[1]]

    def rank_intents(self, texts: Sequence[str], top: int | None) -> list[Ranking]:
        self._warn_if_unreadable(texts)
        rankings = []
        for scores, answers in map(self._judge, _chunks(texts)):
            rankings += ranked(answers, SHARPNESS * scores[:, :-1], self._intents, top)
        return rankings

    def likeness(self, texts: Sequence[str]) -> Vectors:
        """How alike each text is to each training row, by the model's kernel; 1 if the same."""
        rows = self._head.features
        chunks = map(self._read, _chunks(self.read_as(texts)))
        values = np.vstack([kernel(chunk, rows) for chunk in chunks])
        # The intents' names are learnt too, as the last of the in-scope rows.
        in_scope = int(self._head.prototypes.sizes.sum())
        names = range(in_scope - len(self._intents) * self.use_names, in_scope)
        return np.delete(values, names, axis=1) / np.float32(1 + self.wording_weight)

    def read_as(self, texts: Sequence[str]) -> list[str]:
        """The texts as the model reads them, with any typos repaired."""
        return list(map(self._speller.repair, texts) if self._speller else texts)

    def loaded_encoders(self) -> list[Encoder]:
        """The encoders that the settings name. Each reads its weights when it is first used."""
        return [load_encoder(name, self.runtime, self.precision) for name in self.encoders]

    def fingerprint(self) -> JsonValue:
        return [each.network.identity for each in self.loaded_encoders()]

    def details(self) -> dict[str, JsonValue]:
        network = self.loaded_encoders()[0].network
        return {"encoders": list(self.encoders), "runtime": network.runtime}

    def save(self, folder: Path) -> None:
        fitted = {"intents": self._intents, "middle_weight": self._middle_weight}
        if self._speller:
            fitted["word_counts"] = self._speller.counts
        (folder / "fitted.json").write_text(json.dumps(fitted), encoding="utf-8")
        np.savez(folder / "centres.npz", *self._centres)
        self._lexical.save(folder / "lexical.npz")
        self._head.save(folder)

    def load(self, folder: Path) -> None:
        fitted = json.loads((folder / "fitted.json").read_bytes())
        self._intents, self._middle_weight = fitted["intents"], fitted["middle_weight"]
        self._learn_spelling(fitted.get("word_counts"))
        with np.load(folder / "centres.npz") as centres:
            self._centres = list(centres.values())
        self._lexical = LexicalFeatures.load(folder / "lexical.npz")
        self._head = Head.load(folder)

    def _learn_spelling(self, counts: dict[str, int] | None) -> None:
        self._speller = None if counts is None else Speller(counts, self._encoder_has)

    def _encoder_has(self, word: str) -> bool:
        return self.loaded_encoders()[0].tokenizer.token_to_id(word) is not None

    def _judge(
        self, texts: Sequence[str], barred: Positions = NO_INTENTS
    ) -> tuple[Vectors, list[Prediction]]:
        """The texts' scores and answers.

        A doubtful repair may change the intent. It never raises the confidence or overturns a
        refusal, or a name that resembles one of the bot's words would be brought into scope.
        """
        read = self.read_as(texts)
        wary = {
            at: surely
            for at, (typed, repaired) in enumerate(zip(texts, read, strict=True))
            if self._speller
            and typed != repaired
            and (surely := self._speller.repair(typed, doubtful=False)) != repaired
        }
        scores = self._head.scores(self._read([*read, *wary.values()]))
        scores[:, barred] = -np.inf
        answers = self._answers(scores)
        for at, (intent, confidence) in zip(wary, answers[len(texts) :], strict=True):
            answers[at] = Prediction(
                intent and answers[at].intent, min(confidence, answers[at].confidence)
            )
        return scores[: len(texts)], answers[: len(texts)]

    def _read(self, texts: Sequence[str]) -> Features:
        return self._features(self._layers(texts), self._lexical.transform(texts))

    def _answers(self, scores: Vectors) -> list[Prediction]:
        best = scores[:, :-1].argmax(axis=1)
        refused = scores[:, -1] > np.maximum(scores[:, :-1].max(axis=1), 0)
        confidences = self._head.calibration.confidence(scores).tolist()
        return [
            Prediction(None if refuse else self._intents[column], confidence)
            for column, refuse, confidence in zip(best, refused, confidences, strict=True)
        ]

    def _layers(self, texts: Sequence[str]) -> list[Vectors]:
        return [each.embed_layers(texts) for each in self.loaded_encoders()]

    def _features(self, layers: list[Vectors], wording: sparse.csr_array) -> Features:
        """Blends the last layer, which knows the topic, with the middle one, for phrasing."""
        views = [
            unit(self._middle_weight * unit(each[:, 0] - centre[0]) + unit(each[:, 1] - centre[1]))
            for each, centre in zip(layers, self._centres, strict=True)
        ]
        wording.data *= np.float32(np.sqrt(self.wording_weight))
        return Features(unit(np.hstack(views)), wording)

    def _warn_if_unreadable(self, texts: Sequence[str]) -> None:
        if self.english_only:
            warn_if_unreadable(texts, self.loaded_encoders()[0])


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    for start in range(0, len(texts), QUERIES_PER_CHUNK):
        yield texts[start : start + QUERIES_PER_CHUNK]


def _centres(layers: Vectors, labels: Labels) -> Vectors:
    """Each layer's mean, to which every intent counts alike, whatever its size."""
    return np.stack([intent_means(layer, labels).mean(axis=0) for layer in layers.swapaxes(0, 1)])


def warn_if_unreadable(texts: Sequence[str], encoder: Encoder) -> None:
    """Warns of another script, by its letters, or language, by words that the encoder lacks."""
    sample = " ".join(texts[:: max(1, len(texts) // SAMPLED_TEXTS)])
    words = [word for word in words_of(sample) if not word.isdecimal()]
    letters = [char for word in words for char in word if char.isalpha()]
    if sum(char > LAST_LATIN_LETTER for char in letters) > MOST_FOREIGN_LETTERS * len(letters):
        _warn("much of it is not in the Latin script")
    elif len(words) >= WORDS_TO_JUDGE_SPELLING:
        encodings = encoder.tokenizer.encode_batch(words, add_special_tokens=False)
        if sum(len(each) > 1 for each in encodings) > MOST_SPLIT_WORDS * len(words):
            _warn("many of its words are not in the encoder's vocabulary")


def _warn(evidence: str) -> None:
    warn(
        f"The model's English encoder cannot read this text well: {evidence}. "
        "Use the model fast-multilingual."
    )
