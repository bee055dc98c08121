"""Chooses the intents and examples that a language model is shown, and words its prompt."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from intentbench.encoders.loading import load_encoder
from intentbench.models.services.service import Example
from intentbench.support.digest import digest


@dataclass(frozen=True)
class Prompt:
    """The chat messages for one query, and the labels on offer. The last means out of scope."""

    labels: list[str]
    messages: list[dict[str, str]]


class Prompter:
    """Builds the prompt for each query.

    With a `shortlist`, it shows the intents and examples nearest to the query. Without one, it
    shows every intent and the same seeded draw of examples.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        *,
        instructions: str,
        descriptions: Mapping[str, str],
        shots: int,
        shortlist: int,
        encoder: str,
        seed: int,
    ) -> None:
        self._examples = sorted(set(examples), key=lambda example: digest(seed, example))
        self._instructions = instructions
        self._descriptions = descriptions
        self._shots = shots
        self._shortlist = shortlist
        self.no_match = no_match_label({intent for _, intent in examples})
        if shortlist:
            self._encoder = load_encoder(encoder)
            self._vectors = self._encoder.embed([text for text, _ in self._examples])
            self._encoder.network.load()

    def prompt(self, text: str) -> Prompt:
        intents, shown = self._choose(text)
        labels = [*sorted(intents), self.no_match]
        system = (
            f'{self._instructions} Reply with JSON: {{"intent": NAME}}. If no intent fits, NAME '
            f'is "{self.no_match}". NAME is one of: {_as_json(labels)}'
        )
        described = {
            name: self._descriptions[name] for name in labels if name in self._descriptions
        }
        if described:
            system += f" What they mean: {_as_json(described)}"
        messages = [{"role": "system", "content": system}]
        for example, intent in shown:
            messages += [
                {"role": "user", "content": _as_json(example)},
                {"role": "assistant", "content": _as_json({"intent": intent or self.no_match})},
            ]
        return Prompt(labels, [*messages, {"role": "user", "content": _as_json(text)}])

    def _choose(self, text: str) -> tuple[set[str], list[Example]]:
        """The intents to offer and the examples to show.

        The nearest comes last, next to the query.
        """
        ranked = self._examples
        if self._shortlist:
            similarity = self._vectors @ self._encoder.embed([text])[0]
            ranked = [ranked[position] for position in np.argsort(-similarity, kind="stable")]
        nearest_first = dict.fromkeys(intent for _, intent in ranked if intent is not None)
        intents = set(list(nearest_first)[: self._shortlist or None])
        counts: dict[str | None, int] = defaultdict(int)
        shown = []
        for example, intent in ranked:
            if (intent is None or intent in intents) and counts[intent] < self._shots:
                counts[intent] += 1
                shown.append((example, intent))
        return intents, shown[::-1]


def no_match_label(intents: Collection[str | None]) -> str:
    """What the model answers when no intent fits."""
    label = "out_of_scope"
    while label in intents:
        label += "_"
    return label


def _as_json(value: object) -> str:
    """JSON with `<` escaped, so that a text cannot end its turn with a tag like `<|im_end|>`."""
    return json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")
