"""A model's canary: the losses and scores of a tiny training, which tie a run to the code.

A recorded run holds the canary of the code that made it. If today's code gives another, the run
is stale. Comments, renames and rounding leave a canary where it is, which a digest would not.
"""

import warnings
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from intentbench.core.rows import Row
from intentbench.encoders.encoder import DEFAULT_ENCODER
from intentbench.engine.keys import settings_digest
from intentbench.models.handle import ModelHandle
from intentbench.registry.models import ModelEntry
from intentbench.splits.split import Split
from intentbench.support.cache import reusing
from intentbench.support.documents import Record

# The most that a loss or a score may move. docs/papers.md says how far CPUs differ.
TOLERANCE = 1e-3
DIGITS = 6
NEURAL, KERNEL, TFIDF = (f"intentbench.models.{each}" for each in ("neural", "kernel", "tfidf"))

# Any change to these rows makes every recorded run stale.
SEEN = {
    "card_lost": ["my card is lost", "i lost my card", "Lost card", "the card is not here"],
    "pay_bill": ["pay my bill", "i want to pay the bill now", "Pay it", "is my bill due"],
    "play_music": ["play music", "play a song for me", "i want music", "a song now"],
    "weather": ["is it cold", "the weather now", "will it rain here", "weather for me"],
}
NOVEL = {
    "book_table": ["book a table", "a table for 2"],
    "set_alarm": ["set my alarm", "wake me at 2"],
    "stop": ["stop it", "stop the song now"],
}
SHOTS = 2
QUERIES = [
    "i lost my crad",
    "Pay for a song",
    "will it be cold?",
    "book me a table",
    "alarm",
    "stop now",
]


class Canary(Record):
    """What a tiny training gave.

    `recipe` has the model's own numbers that the training replaced with smaller ones. `answers`
    and `scores` are the intents and confidences that it then gave to a few queries.
    """

    recipe: dict[str, float]
    losses: list[float]
    answers: list[str | None]
    scores: list[float]

    def moved_from(self, then: "Canary") -> str:
        """The first difference from an earlier canary, in words; empty if there is none."""
        for name in sorted(self.recipe.keys() | then.recipe.keys()):
            if (now := self.recipe.get(name)) != (before := then.recipe.get(name)):
                return f'its setting "{name}" is {now}, and was {before}'
        if len(self.losses) != len(then.losses):
            return f"its number of steps is {len(self.losses)}, and was {len(then.losses)}"
        for what, ours, theirs in (
            ("loss at step", self.losses, then.losses),
            ("confidence in answer", self.scores, then.scores),
        ):
            for number, (now, before) in enumerate(zip(ours, theirs, strict=False), start=1):
                # Written so that a NaN counts as moved.
                if not abs(now - before) <= TOLERANCE:
                    return f"its {what} {number} is {now:.4f}, and was {before:.4f}"
        return "" if self.answers == then.answers else "it answers with other intents"


_measured: dict[tuple[str, bool], Canary] = {}


def canary_of(name: str, entry: ModelEntry) -> Canary | None:
    """The canary of today's code, measured once in a process. `None` if the model has none."""
    if not entry.import_path.startswith((NEURAL, KERNEL, TFIDF)):
        return None
    key = settings_digest(entry), entry.trains_per_test
    if key not in _measured:
        _measured[key] = _measure(name, entry)
    return _measured[key]


def _measure(name: str, entry: ModelEntry) -> Canary:
    # Where the model needs torch and torch is missing, this raises `MissingExtraError`.
    model = ModelHandle(name, entry).model if entry.import_path.startswith(NEURAL) else None
    small: dict[str, Any] = {}
    recipe: dict[str, float] = {}
    with ExitStack() as stack:
        stack.enter_context(reusing(False))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        if model:
            from intentbench.models.neural import miniature

            stack.enter_context(miniature.one_thread())
            folder = Path(stack.enter_context(TemporaryDirectory()))
            small = miniature.small_settings(model, folder, _words())
            recipe = miniature.full_size_recipe(model, small)
        elif entry.import_path.startswith(KERNEL):
            # The smallest encoder, in float32, since lower precisions differ between CPUs.
            encoders = entry.settings.get("encoders")
            count = len(encoders) if isinstance(encoders, list) else 1
            small = {"encoders": [DEFAULT_ENCODER] * count, "runtime": "onnx"}
            small |= {"precision": "float32"} if "precision" in entry.settings else {}
        return _train(ModelHandle(name, entry.with_settings(small)), recipe)


def _train(handle: ModelHandle, recipe: dict[str, float]) -> Canary:
    """Train on the seen and novel intents, and answer among the novel ones and then among all."""
    train = [Row(text, intent) for intent, texts in (SEEN | NOVEL).items() for text in texts]
    supports = [Row(text, intent) for intent, texts in SEEN.items() for text in texts[:SHOTS]]
    split = Split("canary", train, novel=tuple(NOVEL), supports=supports)
    losses, predictions = list[float](), []
    for number, candidates in enumerate([tuple(NOVEL), (*SEEN, *NOVEL)]):
        if number == 0 or handle.trains_per_test:
            handle.fit(replace(split, candidates=candidates), seed=0)
            losses += getattr(handle.model, "losses", ())
        predictions += handle.predict(QUERIES, candidates)
    return Canary(
        recipe=recipe,
        losses=[round(loss, DIGITS) for loss in losses],
        answers=[each.intent for each in predictions],
        scores=[round(each.confidence, DIGITS) for each in predictions],
    )


def _words() -> list[str]:
    texts = [text for intent, own in (SEEN | NOVEL).items() for text in (intent, *own)]
    return sorted({word for text in texts for word in text.replace("_", " ").split()})
