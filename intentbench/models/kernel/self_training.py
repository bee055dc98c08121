"""Learns from users' messages that have no labels, by training on the model's own guesses.

Each message's guess is pooled with those of its neighbours, and then remade from all the other
messages, several times over. One factorisation serves every round, since only the targets change.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse, special

from intentbench.encoders.encoder import Vectors
from intentbench.models.kernel.head import (
    DOUBT_SHARE,
    OUT_OF_SCOPE,
    ROWS_FOR_ONE_EXPERT,
    USUAL_LINE,
    Blend,
    Calibration,
    Head,
    calibration_rows,
)
from intentbench.models.kernel.ridge import (
    Expert,
    Features,
    Labels,
    Positions,
    WholeRidge,
    kernel,
    one_hot,
)

# The log is sampled down to this many texts, and to this many together with the training rows.
MOST_MESSAGES, MOST_ROWS = 4000, 6000
FEWEST_MESSAGES, MESSAGES_PER_INTENT = 50, 3

# A message counts as on topic if its score passes this share of a held-out example's usual score.
ON_TOPIC_SCORE, ON_TOPIC_SHARPNESS = 0.6, 8
# With less of the log on topic, it would teach the bot to answer what it should refuse.
LEAST_ON_TOPIC = 0.75

ROUNDS = 6
GUESS_SHARPNESS = 32
# How much of a message's score the other messages may remake. Unless the intents' shares can be
# evened out, that lets a large intent swallow its neighbours, so it then shrinks.
MOST_REVISION = 0.6
NEIGHBOURS, NEIGHBOURS_PULL, STEPS = 6, 3.0, 10
# Mistakes alone spread the intents' shares of a log, by a variance of about this many times their
# rate. Only that part of the spread is evened out, and never all of it. The rest is real.
SPREAD_OF_MISTAKES, MOST_EVENING = 1.5, 0.75
# Where few neighbours get the same guess, one large intent may be split among many, and the shares
# look more even than they are. So evening fades out between these shares of agreeing neighbours.
TRUST_IN_SHARES = ((0.6, 0.75), (0, 1))
# The examples agree with the guesses that came from them, which flatters a calibration.
MODESTY = 0.7


def messages_wanted(head: Head, available: int) -> int:
    """How many messages to learn from: none if they are too few, or the examples too many."""
    rows, intents = len(head.features), len(head.prototypes.sizes)
    if rows > ROWS_FOR_ONE_EXPERT or available < max(
        FEWEST_MESSAGES, MESSAGES_PER_INTENT * intents
    ):
        return 0
    return min(available, MOST_MESSAGES, MOST_ROWS - rows)


def self_trained(head: Head, labels: Labels, utterances: int, log: Features) -> Head | None:
    """The head, trained again with the log's messages, or `None` if too many are off topic.

    `labels` are those of its rows, of which the first `utterances` are in-scope examples.
    """
    links, sample = _links(log.meaning), calibration_rows(utterances)
    on_topic = _pooled(_on_topic(head.features, labels, sample, log), links)
    if on_topic.mean() < LEAST_ON_TOPIC:
        return None

    scores = head.scores(log)
    first = scores[:, :-1]
    features, known = head.features + log, len(labels)
    ridge = WholeRidge(kernel(features, features, upper_only=True))
    targets = np.zeros((len(features), scores.shape[1]), dtype=np.float32)
    targets[:known] = one_hot(labels, scores.shape[1])
    evening, opinion = _evening(first, on_topic, links), first
    revision = MOST_REVISION * (evening / MOST_EVENING) ** 2
    for _ in range(ROUNDS):
        guesses = _evened(special.softmax(GUESS_SHARPNESS * opinion, axis=1), on_topic, evening)
        # An off-topic message is trained towards no intent, so its like stays unsure.
        targets[known:, :-1] = on_topic * _evened(_pooled(guesses, links), on_topic, evening)
        weights, left_out = ridge.solve(targets)
        opinion = (1 - revision) * first + revision * left_out[known:, :-1]

    line = Calibration.fit(left_out[sample], labels[sample])
    if not utterances:
        line = replace(line, doubt=DOUBT_SHARE * float(np.median(left_out[known:].max(axis=1))))
    columns = np.arange(scores.shape[1])
    return replace(
        head,
        features=features,
        experts=[Expert(np.arange(len(features)), columns, weights)],
        blend=Blend(np.ones(len(columns), np.float32), np.zeros(len(columns) - 1, np.float32)),
        calibration=Calibration(line.doubt, MODESTY * line.slope, float(USUAL_LINE[1])),
    )


def _on_topic(rows: Features, labels: Labels, sample: Positions, log: Features) -> Vectors:
    """How surely each message is of some intent, judged against the `sample` of examples.

    It uses the regression alone, whose held-out scores are exact. With no examples to go by, the
    log's own usual score serves.
    """
    expert, held_out = Expert.fit(rows, labels, np.arange(len(rows)), sample)
    scores, is_intent = kernel(log, rows) @ expert.weights, expert.labels != OUT_OF_SCOPE
    best = scores[:, is_intent].max(axis=1)
    usual = max(float(np.median(held_out[:, is_intent].max(axis=1) if len(sample) else best)), 1e-3)
    lead = (best - scores[:, ~is_intent].max(axis=1, initial=0)) / usual
    return np.asarray(special.expit(ON_TOPIC_SHARPNESS * (lead - ON_TOPIC_SCORE))[:, None])


def _links(meaning: Vectors) -> sparse.csr_array:
    """How strongly each message is tied to each of its nearest neighbours."""
    cosines = meaning @ meaning.T
    np.fill_diagonal(cosines, -1)
    nearest = np.argpartition(cosines, -NEIGHBOURS, axis=1)[:, -NEIGHBOURS:]
    strengths = np.maximum(np.take_along_axis(cosines, nearest, axis=1), 0) ** 3
    starts = np.arange(0, nearest.size + 1, NEIGHBOURS)
    links = sparse.csr_array((strengths.ravel(), nearest.ravel(), starts), shape=cosines.shape)
    return (links + links.T) * np.float32(NEIGHBOURS_PULL / 2)


def _pooled(own: Vectors, links: sparse.csr_array) -> Vectors:
    """Each message's values, drawn towards those of its neighbours (label propagation)."""
    pooled, totals = own, 1 + links @ np.ones_like(own[:, :1])
    for _ in range(STEPS):
        pooled = (own + links @ pooled) / totals
    return pooled


def _evening(scores: Vectors, on_topic: Vectors, links: sparse.csr_array) -> float:
    """How far to even out the intents' shares: 0 for not at all, and 1 for wholly."""
    guesses = special.softmax(GUESS_SHARPNESS * scores, axis=1)
    mistakes, spread = 1 - guesses.max(axis=1).mean(), _shares(guesses, on_topic).var()
    best, ties = scores.argmax(axis=1), links.tocoo()
    agreement = (best[ties.row] == best[ties.col]) @ ties.data / max(ties.data.sum(), 1e-6)
    evening = min(MOST_EVENING, SPREAD_OF_MISTAKES * mistakes / max(spread, 1e-6))
    return float(evening * np.interp(agreement, *TRUST_IN_SHARES))


def _evened(guesses: Vectors, on_topic: Vectors, evening: float) -> Vectors:
    """The guesses, with less for an intent that takes many messages and more for a starved one."""
    evened, boost = guesses, np.ones(guesses.shape[1], dtype=np.float32)
    for _ in range(STEPS // 2):
        boost[:] = (boost / (_shares(evened, on_topic) + 1e-3)) ** evening
        evened = guesses * boost
        evened /= evened.sum(axis=1, keepdims=True)
    return evened


def _shares(guesses: Vectors, on_topic: Vectors) -> Vectors:
    """Each intent's share of the on-topic messages, where 1 is an even share."""
    totals: Vectors = (guesses * on_topic).sum(axis=0)
    return np.asarray(totals / totals.mean())
