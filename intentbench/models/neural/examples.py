"""The labelled texts of a training, and the parts of them that few-shot models use."""

from collections.abc import Collection
from typing import NamedTuple

from intentbench.models.protocol import Context
from intentbench.support.digest import digest


class Examples(NamedTuple):
    """Training texts, each with its intent."""

    texts: list[str]
    intents: list[str]

    def by_intent(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {intent: [] for intent in sorted(set(self.intents))}
        for text, intent in zip(self.texts, self.intents, strict=True):
            groups[intent].append(text)
        return groups

    def classes(self) -> list[int]:
        """Each row's position among the sorted intents."""
        position = {intent: index for index, intent in enumerate(sorted(set(self.intents)))}
        return [position[intent] for intent in self.intents]

    def of(self, intents: Collection[str]) -> "Examples":
        """The rows of these intents, or all rows if that would leave fewer than two intents."""
        rows = [row for row, intent in enumerate(self.intents) if intent in intents]
        part = Examples([self.texts[row] for row in rows], [self.intents[row] for row in rows])
        return part if len(set(part.intents)) > 1 else self

    def seen(self, context: Context) -> "Examples":
        return self.of(set(self.intents) - set(context.novel))

    def supports(self, context: Context, shots: int | None, seed: int) -> dict[str, list[str]]:
        """The support examples of each intent: the split's own, or else `shots` of its rows."""
        return {
            intent: list(context.supports.get(intent) or in_drawn_order(texts, seed)[:shots])
            for intent, texts in self.by_intent().items()
        }


def in_drawn_order(texts: Collection[str], seed: int) -> list[str]:
    return sorted(texts, key=lambda text: digest(seed, text))
