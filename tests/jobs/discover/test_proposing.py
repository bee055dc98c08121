import numpy as np
import pytest

from intentbench.encoders.encoder import unit
from intentbench.jobs.discover import proposing
from intentbench.jobs.discover.proposing import KnownIntents, Namer, propose

DIMENSIONS = 64


def around(topic, count, seed=0):
    centre = np.random.default_rng(topic).normal(size=DIMENSIONS)
    noise = np.random.default_rng([topic, seed]).normal(size=(count, DIMENSIONS))
    return unit((centre + 0.7 * noise).astype(np.float32))


def log_of(sizes):
    texts = [f"topic{topic} n{at}" for topic, size in enumerate(sizes) for at in range(size)]
    vectors = np.concatenate([around(topic, size) for topic, size in enumerate(sizes)])
    return texts, np.ones(len(texts), dtype=np.intp), vectors


def bot_knowing(topics, texts, confidence=0.3):
    examples = np.concatenate([around(topic, 5, seed=1) for topic in topics])
    intents = [f"intent{topic}" for topic in topics for _ in range(5)]
    return KnownIntents(examples, intents, np.full(len(texts), confidence))


def topics(proposals):
    return [sorted({text.split()[0] for text in each.texts}) for each in proposals]


@pytest.mark.parametrize("sizes", [[60, 30], [90, 70, 55, 40, 30, 20, 12]])
def test_a_draft_has_a_group_for_each_topic_with_the_largest_first(sizes):
    proposals = propose(*log_of(sizes))
    assert topics(proposals) == [[f"topic{topic}"] for topic in range(len(sizes))]
    assert [each.size for each in proposals] == sizes
    assert [each.name for each in proposals] == [f"topic{topic}" for topic in range(len(sizes))]


def test_a_log_larger_than_the_sample_is_placed_whole(monkeypatch):
    monkeypatch.setattr(proposing, "MOST_ANCHORS", 100)
    assert [each.size for each in propose(*log_of([300, 200, 100]))] == [300, 200, 100]


def test_only_what_the_bot_lacks_is_proposed():
    texts, counts, vectors = log_of([50, 40, 30, 20])
    # Nobody asks for topic 9, so its examples must not hide a group that they happen to be near.
    proposals = propose(texts, counts, vectors, bot_knowing([0, 2, 9], texts))
    assert topics(proposals) == [["topic1"], ["topic3"]]
    assert propose(texts, counts, vectors, bot_knowing([0, 1, 2, 3], texts)) == []
    assert propose(texts, counts, vectors, bot_knowing([0, 2], texts, confidence=0.92)) == []


def test_unrelated_messages_make_no_proposal():
    texts = [f"n{at}" for at in range(300)]
    vectors = unit(np.random.default_rng(0).normal(size=(300, 384)).astype(np.float32))
    bot = KnownIntents(np.eye(384, dtype=np.float32)[:2], ["a", "b"], np.zeros(300))
    assert propose(texts, np.ones(300, dtype=np.intp), vectors, bot) == []


def test_repeats_count_and_one_frequent_text_is_a_proposal():
    texts, counts, vectors = log_of([40, 30, 1])
    counts[-1] = 100
    [first] = propose(texts, counts, vectors, bot_knowing([0, 1], texts))
    assert (first.size, first.texts, first.typical) == (100, texts[-1:] * 100, texts[-1:])


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_a_tiny_log_does_not_crash(size):
    assert sum(each.size for each in propose(*log_of([size]))) <= size


def test_names_are_telling_words_in_their_order_and_are_never_reused():
    group = ["I want to cancel my order", "cancel the order", "can I cancel orders", "cancel order"]
    namer = Namer([*group, "I want my money", "can I talk to the boss", "👍"], ["Cancel Order"])
    assert namer.name(group).startswith("cancel_order_")
    assert namer.name(["👍"]) == "symbols"
    assert Namer(["oos"]).name(["oos"]) == "oos_2"
