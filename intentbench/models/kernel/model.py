"""Frozen sentence encoders and TF-IDF, under a head that trains in closed form."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest
from itertools import compress, islice
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, JsonValue, NonNegativeFloat

from intentbench.core.rows import intent_words, named_description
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
    Head,
    best_wording_weight,
    intent_means,
)
from intentbench.models.kernel.reading import (
    kinds_of_example,
    kinds_of_message,
    passages,
    surest,
    warn_unless_english,
    with_unknown_tokens,
)
from intentbench.models.kernel.ridge import Features, Labels, Positions, kernel
from intentbench.models.kernel.self_training import messages_wanted, self_trained
from intentbench.models.kernel.spelling import Speller
from intentbench.models.lexical import LexicalFeatures, plain
from intentbench.models.protocol import NO_CONTEXT, Context, Prediction, Ranking, ranked
from intentbench.support.digest import digest

QUERIES_PER_CHUNK = 8192
NO_INTENTS: Positions = np.empty(0, dtype=np.int64)
# A few examples share phrasing by chance. So the middle layer gets this share of its weight,
# rising between these numbers of examples per intent.
TRUST_IN_PHRASING = ((10, 60), (0.4, 1.0))
# The confidence that is left if the intent has no example of the message's kind.
TRUST_IN_A_NEW_KIND = 0.25


@dataclass
class KernelModel:
    """The model behind `fast`, `fast-multilingual` and `best`.

    `english_only` warns about text that the encoders cannot read. The five settings after it each
    turn off one part, for the ablation. A `wording_weight` of "auto" is chosen by the training
    rows. `precision` is that of an ONNX encoder, and `repair_typos` mends messages before they are
    read, if `english_only` is set. The entries turn those two on: their defaults here are what a
    model that was saved without them was trained with.
    """

    encoders: Annotated[tuple[str, ...], Field(min_length=1)] = (DEFAULT_ENCODER,)
    runtime: Runtime = "onnx"
    english_only: bool = False
    middle_layer_weight: NonNegativeFloat = 0.6
    wording_weight: NonNegativeFloat | Literal["auto"] = 0.25
    use_names: bool = True
    use_prototypes: bool = True
    offset_scarcity: bool = True
    precision: OnnxPrecision = "float32"
    repair_typos: bool = False

    reads_descriptions = True
    reads_logs = True

    def fit(
        self,
        texts: Sequence[str],
        intents: Sequence[str],
        *,
        seed: int,
        context: Context = NO_CONTEXT,
    ) -> None:
        """Its rows are the texts, names, out-of-scope texts, descriptions and log, in that order.

        A described intent's name is learnt with its description, since alone it may be a brand.
        """
        described = context.descriptions
        self._intents = sorted({*intents, *described})
        self._warn_if_unreadable([*(set(texts) - {*context.private}), *described.values()])
        named = self._intents if self.use_names else []
        rows: list[tuple[str, str | None]] = [*zip(texts, intents, strict=True)]
        rows += [(named_description(name, described.get(name, "")), name) for name in named]
        rows += [(text, None) for text in context.out_of_scope]
        rows += [(text or intent_words(name), name) for name, text in described.items()]
        number = {None: OUT_OF_SCOPE} | {name: at for at, name in enumerate(self._intents)}
        labels = np.array([number[intent] for _, intent in rows])
        examples, in_scope = [plain(text) for text, _ in rows], labels != OUT_OF_SCOPE
        # Words are kept only from texts that may be saved.
        public = list(compress(examples, (text not in context.private for text, _ in rows)))

        repairs = self.repair_typos and self.english_only
        self._learn_spelling(Speller.count(public) if repairs else None)
        layers = self._layers(examples)
        # Centring removes what all messages share, of which descriptions say little.
        spoken = np.float32(len(texts) / (len(texts) + 2 * len(described)))
        self._centres = [spoken * _centres(each[in_scope], labels[in_scope]) for each in layers]
        trust = np.interp(np.median(np.bincount(labels[in_scope])), *TRUST_IN_PHRASING)
        self._middle_weight = self.middle_layer_weight * float(trust)
        self._lexical = LexicalFeatures()
        wording = self._lexical.fit_transform(public)
        if len(public) < len(examples):
            wording = self._lexical.transform(examples)
        features = Features(self._meaning(examples, layers), wording)
        del layers
        weight = self.wording_weight
        self._wording_weight = best_wording_weight(features, labels) if weight == "auto" else weight
        vars(self).pop("_known_kinds", None)
        self._head = Head.fit(
            self._weighted(features),
            labels,
            len(texts),
            use_prototypes=self.use_prototypes,
            offset_scarcity=self.offset_scarcity,
        )
        self._utterances, self._labelled, self._log = len(texts), len(rows), {}
        if context.unlabelled:
            self._log = self._learn_from(context.unlabelled, labels)

    def _learn_from(self, log: Sequence[str], labels: Labels) -> dict[str, JsonValue]:
        """Train again with the log if that should help, and say what was done."""
        if not (count := messages_wanted(self._head, len(log))):
            return {"log_unused": "they are too few to add much to the training data"}
        messages = self._read(self.read_as(nsmallest(count, log, key=digest)))
        if not (head := self_trained(self._head, labels, self._utterances, messages)):
            return {"log_unused": "too many of them are unlike the training data"}
        self._head = head
        return {"messages_learnt": count}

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
        names = range(self._utterances, self._utterances + len(self._intents) * self.use_names)
        return np.delete(values[:, : self._labelled], names, axis=1) / np.float32(
            1 + self._wording_weight
        )

    def read_as(self, texts: Sequence[str]) -> list[str]:
        """The texts as the model reads them: in their plain form, with any typos repaired."""
        texts = list(map(plain, texts))
        return list(map(self._speller.repair, texts)) if self._speller else texts

    def loaded_encoders(self) -> list[Encoder]:
        """The encoders that the settings name. Each reads its weights when it is first used."""
        return [load_encoder(name, self.runtime, self.precision) for name in self.encoders]

    def fingerprint(self) -> JsonValue:
        return [each.network.identity for each in self.loaded_encoders()]

    def details(self) -> dict[str, JsonValue]:
        network = self.loaded_encoders()[0].network
        return {"encoders": list(self.encoders), "runtime": network.runtime, **self._log}

    def save(self, folder: Path) -> None:
        fitted = {"intents": self._intents, "middle_weight": self._middle_weight}
        fitted |= {"utterances": self._utterances, "labelled": self._labelled}
        fitted["wording_weight"] = self._wording_weight
        if self._speller:
            fitted["word_counts"] = self._speller.counts
        (folder / "fitted.json").write_text(json.dumps(fitted), encoding="utf-8")
        np.savez(folder / "centres.npz", *self._centres)
        self._lexical.save(folder / "lexical.npz")
        self._head.save(folder)

    def load(self, folder: Path) -> None:
        fitted = json.loads((folder / "fitted.json").read_bytes())
        self._intents, self._middle_weight = fitted["intents"], fitted["middle_weight"]
        self._wording_weight = fitted.get("wording_weight", self.wording_weight)
        self._learn_spelling(fitted.get("word_counts"))
        with np.load(folder / "centres.npz") as centres:
            self._centres = list(centres.values())
        self._lexical = LexicalFeatures.load(folder / "lexical.npz")
        self._head, self._log = Head.load(folder), {}
        # A model from before descriptions and logs has only names beside its examples.
        unnamed = int(self._head.prototypes.sizes.sum()) - len(self._intents) * self.use_names
        self._utterances = fitted.get("utterances", unnamed)
        self._labelled = fitted.get("labelled", len(self._head.features))
        if "wording_weight" not in fitted:
            # It was saved when all unknown tokens shared a vector, and must still match its rows.
            rows = self._head.features
            phrases = self._lexical.phrases_in(rows.wording)
            texts = [" ".join(word for word in each if " " not in word) for each in phrases]
            with_unknown_tokens(rows.meaning, texts, self.loaded_encoders()[0].tokenizer)

    def _learn_spelling(self, counts: dict[str, int] | None) -> None:
        self._speller = None if counts is None else Speller(counts, self._encoder_has)

    def _encoder_has(self, word: str) -> bool:
        return self.loaded_encoders()[0].tokenizer.token_to_id(word) is not None

    def _judge(
        self, texts: Sequence[str], barred: Positions = NO_INTENTS
    ) -> tuple[Vectors, list[Prediction]]:
        """The texts' scores and answers. A long message gets those of its surest passage."""
        tokenizer = self.loaded_encoders()[0].tokenizer
        parts = [(text, passages(text, tokenizer)) for text in map(plain, texts)]
        judged = (
            pair
            for chunk in _chunks([part for text, own in parts for part in (text, *own)])
            for pair in zip(*self._judge_whole(chunk, barred), strict=True)
        )
        scores, answers = [], []
        for _, own in parts:
            lines, said = zip(*islice(judged, 1 + len(own)), strict=True)
            at, answer = surest(said, own)
            scores.append(lines[at])
            answers.append(answer)
        return np.stack(scores), answers

    def _judge_whole(
        self, texts: Sequence[str], barred: Positions
    ) -> tuple[Vectors, list[Prediction]]:
        """The scores and answers of texts that are read in one piece.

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
        read += wary.values()
        scores = self._head.scores(self._read(read))
        scores[:, barred] = -np.inf
        answers = self._answers(read, scores)
        for at, (intent, confidence) in zip(wary, answers[len(texts) :], strict=True):
            answers[at] = Prediction(
                intent and answers[at].intent, min(confidence, answers[at].confidence)
            )
        return scores[: len(texts)], answers[: len(texts)]

    def _read(self, texts: Sequence[str]) -> Features:
        meaning = self._meaning(texts, self._layers(texts))
        return self._weighted(Features(meaning, self._lexical.transform(texts)))

    def _answers(self, texts: Sequence[str], scores: Vectors) -> list[Prediction]:
        best = scores[:, :-1].argmax(axis=1)
        refused = scores[:, -1] > np.maximum(scores[:, :-1].max(axis=1), 0)
        confidences = self._head.calibration.confidence(scores).tolist()
        for at, kinds in enumerate(map(kinds_of_message, texts)):
            if kinds and self._known_kinds[best[at]].isdisjoint(kinds):
                confidences[at] *= TRUST_IN_A_NEW_KIND
        return [
            Prediction(None if refuse else self._intents[column], confidence)
            for column, refuse, confidence in zip(best, refused, confidences, strict=True)
        ]

    @cached_property
    def _known_kinds(self) -> dict[int, set[str]]:
        """For each intent, by number, the kinds of message that it has an example of.

        The head holds its rows' words, and gives its own rows their intents.
        """
        rows = self._head.features[
            np.arange(self._utterances + len(self._intents) * self.use_names)
        ]
        kinds = list(map(kinds_of_example, self._lexical.phrases_in(rows.wording)))
        marked = np.flatnonzero(list(map(bool, kinds)))
        known: dict[int, set[str]] = defaultdict(set)
        for at, intent in zip(marked, self._head.scores(rows[marked]).argmax(axis=1), strict=True):
            known[intent] |= kinds[at]
        return known

    def _layers(self, texts: Sequence[str]) -> list[Vectors]:
        return [each.embed_layers(texts) for each in self.loaded_encoders()]

    def _meaning(self, texts: Sequence[str], layers: list[Vectors]) -> Vectors:
        """Blends the last layer, which knows the topic, with the middle one, for phrasing."""
        views = [
            unit(self._middle_weight * unit(each[:, 0] - centre[0]) + unit(each[:, 1] - centre[1]))
            for each, centre in zip(layers, self._centres, strict=True)
        ]
        return with_unknown_tokens(
            unit(np.hstack(views)), texts, self.loaded_encoders()[0].tokenizer
        )

    def _weighted(self, features: Features) -> Features:
        features.wording.data *= np.float32(np.sqrt(self._wording_weight))
        return features

    def _warn_if_unreadable(self, texts: Sequence[str]) -> None:
        if self.english_only:
            warn_unless_english(texts)


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    for start in range(0, len(texts), QUERIES_PER_CHUNK):
        yield texts[start : start + QUERIES_PER_CHUNK]


def _centres(layers: Vectors, labels: Labels) -> Vectors:
    """Each layer's mean, to which every intent counts alike, whatever its size."""
    return np.stack([intent_means(layer, labels).mean(axis=0) for layer in layers.swapaxes(0, 1)])
