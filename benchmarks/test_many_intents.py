"""How the work grows with the number of intents. Each figure compares two runs of one process."""

import gc
import math
import random
import statistics
import string
import time
import warnings

import pytest

import intentbench
from intentbench import Row
from intentbench.core.rows import by_intent
from intentbench.data.formats.writers import write_rows
from intentbench.models import tfidf
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()
EXAMPLES = 20


def made_up_bot(intents, examples):
    """Each intent has five words of its own, among words that all of them use."""
    draw = random.Random(0)

    def word():
        return "".join(draw.choices(string.ascii_lowercase, k=draw.randint(3, 8)))

    common = [word() for _ in range(200)]
    for _ in range(intents):
        own = [word() for _ in range(5)]
        for _ in range(examples):
            words = draw.sample([*draw.sample(own, 2), *draw.sample(common, 5)], 7)
            yield Row(" ".join(words), "_".join(own[:3]))


def cpu_seconds(work, times):
    started = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - started) / times


def growth(small, large, *, factor, rounds):
    """The time of `large`, whose input is `factor` times as big, over that of `small`.

    A shared machine changes speed from second to second. So the two take turns of about equal
    length, and the median round counts.
    """
    small()
    # Otherwise the collector walks all that earlier cases left in memory, mostly in `large`.
    gc.freeze()
    try:
        return statistics.median(
            cpu_seconds(large, 1) / cpu_seconds(small, factor) for _ in range(rounds)
        )
    finally:
        gc.unfreeze()


def trained(rows):
    model = tfidf.Tfidf()
    model.fit([row.text for row in rows], [row.intent for row in rows], seed=0)
    return model


@pytest.mark.parametrize("name", [target_case(REGISTRY, "many-intents-audit")])
def test_audit_with_five_times_the_unseen_intents(name, bench, tmp_path):
    def audit_of(intents):
        rows = list(made_up_bot(intents, 5))
        write_rows(rows, train := tmp_path / f"train-{intents}.csv")
        misspelt = [Row(f"{row.text} please", f"{row.intent}s") for row in rows]
        write_rows(misspelt, test := tmp_path / f"test-{intents}.csv")

        def audit():
            with warnings.catch_warnings(action="ignore"):
                found = intentbench.audit(train, test=test, ignore=["suspect-label", "overlap"])
            assert sum("Did you mean" in each.message for each in found) == intents

        return audit

    bench.target(name, growth(audit_of(200), audit_of(1000), factor=5, rounds=11))


@pytest.mark.parametrize("name", [target_case(REGISTRY, "many-intents-tfidf-time")])
def test_tfidf_against_a_tenth_of_the_rows_and_intents(name, bench):
    small, large = (list(made_up_bot(intents, EXAMPLES)) for intents in (100, 1000))

    bench.target(name, growth(lambda: trained(small), lambda: trained(large), factor=10, rounds=3))


@pytest.mark.parametrize(
    ("name", "retrained_up_to"),
    [
        target_case(REGISTRY, "many-intents-tfidf-accuracy", 0),
        target_case(REGISTRY, "many-intents-tfidf-retrained", tfidf.RETRAINED_UP_TO_INTENTS),
    ],
)
def test_tfidf_against_the_exact_svm(name, retrained_up_to, bench, monkeypatch):
    """On the training rows of three datasets together, which make 291 intents."""
    train, held_out = [], []
    for dataset in ("clinc150", "banking77", "hwu64"):
        for intent, rows in by_intent(intentbench.load_split(dataset).train).items():
            drawn = [Row(row.text, f"{dataset} {intent}") for row in rows]
            random.Random(1).shuffle(drawn)
            train += drawn[:30]
            held_out += drawn[30:60]

    def right():
        answers = trained(train).predict([row.text for row in held_out])
        return sum(each.intent == row.intent for each, row in zip(answers, held_out, strict=True))

    assert len(train) > tfidf.RETRAINED_UP_TO_ROWS
    monkeypatch.setattr(tfidf, "RETRAINED_UP_TO_INTENTS", retrained_up_to)
    against_rivals = right()
    monkeypatch.setattr(tfidf, "EXACT_UP_TO_INTENTS_TIMES_ROWS", math.inf)
    bench.target(name, against_rivals / right())
