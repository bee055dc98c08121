"""A model that logs its trainings, for tests that span processes. They copy it into a project."""

import os
import random
import time
from dataclasses import dataclass
from pathlib import Path


def log(event, seed):
    with Path(os.environ["PROBE_LOG"]).open("a") as file:
        file.write(f"{event} {seed} {os.environ.get('PROBE_HOST', 'client')} {os.getpid()}\n")


@dataclass
class Probe:
    """It guesses by its seed. Seeds from `slow_from` on take `seconds`."""

    seconds: float = 0.0
    slow_from: int = 0
    crashes: bool = False
    notes: str = ""

    def fit(self, texts, intents, *, seed):
        log("began", seed)
        if self.crashes:
            raise RuntimeError("the loss is NaN")
        if seed >= self.slow_from:
            time.sleep(self.seconds)
        self.intents, self.seed = sorted(set(intents)), seed
        log("ended", seed)

    def predict(self, texts):
        draws = [random.Random(f"{self.seed} {text}") for text in texts]
        return [(draw.choice(self.intents), draw.random()) for draw in draws]
