"""A model that reads its answers off the utterances, so that a test can give it any score."""

import csv
from dataclasses import dataclass
from pathlib import Path

MODEL = '[models.parrot]\nclass = "tests.parrot:Parrot"\ncache = true\n'
OUT_OF_SCOPE = "out_of_scope"
TRAINING = [(f"{intent} example {n}", intent) for intent in ("bank", "zoo") for n in range(3)]


@dataclass
class Parrot:
    """Answers "q7 zoo:0.9 bank" with zoo at 0.9 under seed 0, and bank at 1 under seed 1.

    `turn` moves it on as further seeds would.
    """

    turn: int = 0

    latencies = ()

    def fit(self, texts, intents, *, seed):
        self.seed = seed
        self.fit_seconds = 60.0 * (seed + 1)

    def predict(self, texts):
        return [self._answer(text.split()[1:]) for text in texts]

    def _answer(self, script):
        intent, _, confidence = script[(self.turn + self.seed) % len(script)].partition(":")
        return None if intent == OUT_OF_SCOPE else intent, float(confidence or 1)


def scoring(*rights, rows=100):
    """Test rows of two intents, of which the parrot gets this many right under each seed."""
    lines = []
    for number in range(rows):
        own, other = ("bank", "zoo") if number % 2 else ("zoo", "bank")
        script = " ".join(own if number < right else other for right in rights)
        lines.append((f"q{number} {script}", own))
    return lines


def write(name, lines):
    """Writes pairs of a text and an intent as a CSV file, and gives its name."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "intent"), *lines])
    return name


def dataset(name, test, train=TRAINING, **more_parts):
    """Writes a dataset's files in the working folder, and gives its entry."""
    entry = f'[datasets.{name}]\nlayout.kind = "delimited"\nout_of_scope = "{OUT_OF_SCOPE}"\n'
    for part, lines in {"train": train, "test": test, **more_parts}.items():
        if lines:
            entry += f'{part} = "{write(f"{name}-{part}.csv", lines)}"\n'
    return entry
