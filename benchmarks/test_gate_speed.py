"""The time that a team waits for its gate, from the command to its exit, and its memory."""

import json
import os
import random
import subprocess
import sys
import time
from itertools import count, islice

import pytest

from benchmarks.processes import run_python
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()
UTTERANCES, SPARE = 2500, 30
FEW_MESSAGES, MANY_MESSAGES = 10_000, 100_000


def cases(*figures):
    return [target_case(REGISTRY, f"gate-{figure}") for figure in figures]


@pytest.fixture(scope="module")
def figures():
    """By target. A case fills it, since only a case can skip when the data cannot be had."""
    return {}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """It starts empty."""
    return tmp_path_factory.mktemp("cache")


def banking_rows():
    """A bot's rows, with more for later edits. The encoder's weights are fetched beforehand."""
    from intentbench.encoders.encoder import load_encoder
    from intentbench.splits.loading import Data

    load_encoder().network.load()
    rows = Data(REGISTRY, "banking77").split().train
    return random.Random(0).sample(rows, UTTERANCES + SPARE)


class Team:
    """A project in `folder`."""

    def __init__(self, folder, cache):
        folder.mkdir()
        self.folder = folder
        self.environment = os.environ | {"INTENTBENCH_CACHE": str(cache)}
        # An installed package is not compiled again for every command.
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def write(self, rows):
        from intentbench.data.formats.writers import write_rows

        write_rows(rows, self.folder / "nlu.yml")

    def seconds(self, *command):
        started = time.perf_counter()
        arguments = [sys.executable, "-m", *command]
        subprocess.run(arguments, cwd=self.folder, env=self.environment, check=True)
        return time.perf_counter() - started


@pytest.mark.parametrize("name", cases("first"))
def test_time_to_set_up(name, cache, bench, tmp_path):
    team = Team(tmp_path / "ours", cache)
    team.write(banking_rows()[:UTTERANCES])
    bench.target(name, team.seconds("intentbench", "init", "nlu.yml"))


def cached_messages(rows):
    """Different messages, whose vectors are put in the cache without running the encoder.

    It takes no notice of extra spaces, so a text with more of them has the vector that it had.
    """
    from intentbench.encoders.encoder import EmbeddingStore, load_encoder

    encoder, texts = load_encoder(precision="int8"), sorted({row.text for row in rows})
    vectors = dict(zip(texts, encoder.embed_layers(texts), strict=True))
    spaced = (
        (text.replace(" ", " " * spaces, 1), vectors[text])
        for spaces in count(2)
        for text in texts
        if " " in text and "\n" not in text
    )
    messages = dict(islice(spaced, MANY_MESSAGES))
    with EmbeddingStore(encoder.network.identity) as store:
        store.put(messages)
    return list(messages)


@pytest.mark.parametrize("name", cases("replay-memory", "replay-growth"))
def test_replay(name, figures, cache, bench, tmp_path, monkeypatch):
    """Through the old bot and the new one, neither of which has answered them before."""
    if name not in figures:
        import intentbench

        monkeypatch.setenv("INTENTBENCH_CACHE", str(cache))
        team, rows = Team(tmp_path / "ours", cache), banking_rows()
        team.write(rows[:UTTERANCES])
        log, project = team.folder / "log.jsonl", team.folder / "intentbench.toml"
        log.write_text('{"text": "hello"}\n{"text": "my card"}\n')
        intentbench.init(team.folder / "nlu.yml", folder=team.folder, traffic=log)
        messages, runs = cached_messages(rows), []
        for turn, size in enumerate((FEW_MESSAGES, MANY_MESSAGES), 1):
            team.write(rows[: UTTERANCES + turn])
            log.write_text("".join(f"{json.dumps({'text': t})}\n" for t in messages[:size]))
            runs.append(run_python(cache, "-m", "pytest", "--rootdir", team.folder, project))
            assert f"Replayed {size:,} different messages" in runs[-1].output
            print(f"{size:,} messages: {runs[-1].seconds:.1f} s, {runs[-1].peak_gigabytes:.2f} GB.")
        figures["gate-replay-memory"] = runs[1].peak_gigabytes
        figures["gate-replay-growth"] = runs[1].seconds / runs[0].seconds
    bench.target(name, figures[name])
