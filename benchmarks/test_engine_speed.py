"""The training engine against transformers: the same weights, rows, precision and CPU."""

import random
import time
from statistics import fmean

import pytest

from benchmarks.engine.needs import require
from intentbench.core.rows import by_intent, intent_words
from intentbench.encoders.encoder import DEFAULT_ENCODER
from intentbench.models.building import build_model
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.splits.loading import Data

REGISTRY = bundled_registry()
ALL_LABELS = "clinc150/kumar-5-shot/gfsid"
WARM_UP_STEPS = 2
TIMED_STEPS = 8
SCORED_ROWS = 12


def seconds_per_step(train):
    """From one update to the next, so that loading and the first steps do not count."""
    from torch.optim.optimizer import register_optimizer_step_post_hook

    ends = []
    with register_optimizer_step_post_hook(lambda *_: ends.append(time.perf_counter())):
        train()
    return (ends[-1] - ends[WARM_UP_STEPS - 1]) / (len(ends) - WARM_UP_STEPS)


def seconds(work, texts):
    started = time.perf_counter()
    work(texts)
    return time.perf_counter() - started


def on_the_cpu(name, **settings):
    entry = REGISTRY.model(name).with_settings({"device": "cpu", "epochs": 1, **settings})
    require(entry, "transformers", "accelerate")
    return entry.settings, build_model(name, entry)


@pytest.mark.parametrize(
    ("name", "padded_to", "peer_steps"),
    [
        target_case(REGISTRY, "engine-fine-tuning", None, TIMED_STEPS),
        # Padded to a fixed length, every step costs the same.
        target_case(REGISTRY, "engine-fine-tuning-128", 128, 2),
    ],
)
def test_fine_tuning(name, padded_to, peer_steps, bench, tmp_path):
    settings, model = on_the_cpu("bert-base")
    from benchmarks.engine import peers
    from intentbench.models.neural.training import shuffled_batches

    size = settings["batch_size"]
    in_scope = [row for row in Data(REGISTRY, "clinc150").split().train if row.intent]
    rows = random.Random(0).sample(in_scope, (WARM_UP_STEPS + TIMED_STEPS) * size)
    batches = shuffled_batches(len(rows), size, epochs=1, seed=0)[: WARM_UP_STEPS + peer_steps]
    ordered = [rows[row] for batch in batches for row in batch]
    intents = list(by_intent(rows))
    texts, classes = [row.text for row in ordered], [intents.index(row.intent) for row in ordered]

    ours = seconds_per_step(
        lambda: model.fit([row.text for row in rows], [row.intent for row in rows], seed=0)
    )
    theirs = seconds_per_step(
        lambda: peers.fine_tune(settings, texts, classes, tmp_path, padded_to)
    )

    print(f"Seconds per step in {peers.DTYPE}: engine {ours:.2f}, Trainer {theirs:.2f}")
    bench.target(name, theirs / ours)


@pytest.mark.parametrize(
    ("name", "model_name"),
    [
        target_case(REGISTRY, "engine-nli-scoring", "nli-fsl"),
        target_case(REGISTRY, "engine-shortlist-scoring", "nli-fsl-shortlist"),
    ],
)
def test_nli_scoring(name, model_name, bench, tmp_path, monkeypatch):
    # Speed does not depend on what was learnt, so the training is a few steps.
    settings, model = on_the_cpu(model_name, least_steps=0, ratio=0.1)
    from benchmarks.engine import peers

    split = Data(REGISTRY, ALL_LABELS).split()
    first, *texts = [row.text for row in random.Random(0).sample(split.test, 1 + SCORED_ROWS)]
    # With an empty cache, the retriever's work counts in full.
    monkeypatch.setenv("INTENTBENCH_CACHE", str(tmp_path))
    model.fit([rows[0].text for rows in by_intent(split.train).values()], split.intents, seed=0)
    peer = peers.label_scorer(settings, [intent_words(intent) for intent in split.intents])
    model.predict([first])
    peer([first])

    ours, theirs = (seconds(work, texts) / len(texts) for work in (model.predict, peer))

    print(f"Seconds per utterance in {peers.DTYPE}: engine {ours:.3f}, plain loop {theirs:.3f}")
    bench.target(name, theirs / ours)


@pytest.mark.parametrize("name", [target_case(REGISTRY, "engine-shortlist-recall")])
def test_the_shortlist_keeps_the_right_label(name, bench):
    from intentbench.models.neural.transformer.nli_fsl import Shortlist

    split = Data(REGISTRY, ALL_LABELS).split()
    groups = by_intent(split.train)
    known_by = [[intent_words(name), *(row.text for row in groups[name])] for name in groups]
    count = REGISTRY.model("nli-fsl-shortlist").settings["shortlist"]
    position = {intent: index for index, intent in enumerate(groups)}

    kept = Shortlist.of(DEFAULT_ENCODER, known_by).nearest(
        [row.text for row in split.test], [*position.values()], count
    )

    hits = [position[row.intent] in own for row, own in zip(split.test, kept, strict=True)]
    bench.target(name, fmean(hits))
