"""Made-up bots and models that train at once."""

import csv
import json
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

from intentbench.core.rows import Row, normalise

INTENTS = ("book", "cancel", "hours", "price", "refund", "track")


def utterances(intent, count=20):
    """Each has two of its intent's eight words, and one word that all intents use."""
    pairs = list(combinations("abcdefgh", 2))[::-1]
    return [Row(f"{intent}{a} the {intent}{b}", intent) for a, b in pairs[:count]]


def bot(intents=INTENTS, count=20):
    return [row for intent in intents for row in utterances(intent, count)]


def of(rows, intent):
    return [row for row in rows if row.intent == intent]


def without(rows, unwanted):
    return [row for row in rows if row not in unwanted]


def relabelled(rows, chosen, intent):
    return [Row(row.text, intent) if row in chosen else row for row in rows]


def write_csv(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        lines = [(row.text, row.intent or "NO_NODES_DETECTED") for row in rows]
        csv.writer(file).writerows([("text", "intent"), *lines])
    return path


class Words:
    """Each word votes for the intents that it was seen with."""

    def fit(self, texts, intents, *, seed):
        self.seen = defaultdict(Counter)
        for text, intent in zip(texts, intents, strict=True):
            for word in normalise(text).split():
                self.seen[word][intent] += 1

    def predict(self, texts):
        return [self._guess(text) for text in texts]

    def _guess(self, text):
        votes = Counter()
        for word in normalise(text).split():
            for intent, count in self.seen[word].items():
                votes[intent] += count / self.seen[word].total()
        best = min(votes, key=lambda intent: (-votes[intent], intent), default=None)
        return best, votes[best] / votes.total() if votes else 0.0


class Remote:
    """A bot that lives elsewhere: it learns nothing, and its answers change unannounced."""

    def fit(self, texts, intents, *, seed):
        self.answers = json.loads(Path("answers.json").read_text(encoding="utf-8"))

    def predict(self, texts):
        return [self.answers[text] for text in texts]


class Broken(Words):
    def __init__(self, fault):
        self.fault = fault

    def fit(self, texts, intents, *, seed):
        if self.fault in {"crash", "memory"}:
            raise {"crash": ZeroDivisionError("boom"), "memory": MemoryError()}[self.fault]
        super().fit(texts, intents, seed=seed)

    def predict(self, texts):
        if self.fault == "offline":
            from intentbench.core.errors import UnavailableError

            raise UnavailableError("The service is down.")
        return {"silent": [], "nan": [("book", float("nan"))] * len(texts)}[self.fault]


MODELS = """\
[models.words]
class = "tests.toys:Words"

[models.remote]
class = "tests.toys:Remote"
""" + "".join(
    f'\n[models.{fault}]\nclass = "tests.toys:Broken"\nsettings = {{ fault = "{fault}" }}\n'
    for fault in ("crash", "memory", "offline", "silent", "nan")
)
