"""The batched, padded matchers against the papers' formulas, worked one sentence at a time."""

import math

import pytest

pytest.importorskip("torch")

import torch
from torch.nn.functional import cosine_similarity, pad
from torch.nn.utils.rnn import pad_sequence

from intentbench.models.neural.episodic import sman
from intentbench.models.neural.episodic.hatt import HattMatcher
from intentbench.models.neural.episodic.mlman import MlmanMatcher
from intentbench.models.neural.episodic.sman import match_heads

WIDTH = 6
TABLE = torch.zeros(1, WIDTH)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


def episode(shots):
    """Supports for two classes, and three queries, of unequal lengths."""
    lengths = iter([3, 1, 5, 2, 4, 2, 6, 3, 1, 4])
    supports = [[torch.randn(next(lengths), WIDTH) for _ in range(shots)] for _ in range(2)]
    return supports, [torch.randn(length, WIDTH) for length in (2, 7, 1)]


def batched(matcher, supports, queries):
    def encode(sentences):
        present = [torch.ones(len(each), dtype=torch.bool) for each in sentences]
        return matcher.encode(*(pad_sequence(each, True) for each in (sentences, present)))

    flat = encode([sentence for own in supports for sentence in own])
    by_class = tuple(each.unflatten(0, (len(supports), -1)) for each in flat)
    return matcher.match_with_penalty(by_class, encode(queries))


def aggregate(scorer, query, supports):
    weights = torch.cat([scorer(torch.cat([query, each])) for each in supports]).softmax(0)
    prototype = sum(weight * each for weight, each in zip(weights, supports, strict=True))
    return scorer(torch.cat([query, prototype])).item(), prototype


@pytest.mark.parametrize("shots", [1, 3])
def test_mlman(shots):
    net = MlmanMatcher(TABLE, hidden=5).eval()
    supports, queries = episode(shots)

    def fuse(x, echo):
        return net.fusion(torch.cat([x, echo, (x - echo).abs(), x * echo], 1)).relu()

    def pool(x):
        states = net.lstm(x)[0]
        return torch.cat([states.max(0).values, states.mean(0)])

    logits, distances = [], []
    for q in (net.context(query.T).T for query in queries):
        for own in supports:
            s = torch.cat([net.context(each.T).T for each in own])
            fused = fuse(s, (s @ q.T).softmax(1) @ q).split([len(each) for each in own])
            vectors = [pool(each) for each in fused]
            query_vector = pool(fuse(q, (q @ s.T).softmax(1) @ s))
            logit, prototype = aggregate(net.aggregation, query_vector, vectors)
            logits.append(logit)
            distances += [(each - prototype).square().sum().item() for each in vectors]

    found, penalty = batched(net, supports, queries)

    assert found.flatten().tolist() == pytest.approx(logits, abs=1e-6)
    assert penalty.item() == pytest.approx(sum(distances) / len(distances), abs=1e-6)
    assert (penalty == 0) == (shots == 1)


@pytest.mark.parametrize("shots", [1, 2, 5])
def test_hatt(shots):
    net = HattMatcher(TABLE, shots, features=16).eval()
    supports, queries = episode(shots)

    def encode(sentence):
        return net.context(pad(sentence.T, (0, 40 - len(sentence)))).relu().max(1).values

    logits, f = [], net.instance_attention
    for q in map(encode, queries):
        for own in supports:
            s = torch.stack([encode(each) for each in own])
            z = net.feature_attention(s[None])[0, 0]
            prototype = torch.stack([(f(each) * f(q)).tanh().sum() for each in s]).softmax(0) @ s
            logits.append(-(z @ (prototype - q) ** 2).item())

    assert batched(net, supports, queries)[0].flatten().tolist() == pytest.approx(logits, rel=1e-4)
    assert max(logits) < 0


@pytest.mark.parametrize("seed", range(8))
def test_hatt_starts_with_every_feature_counting(seed):
    torch.manual_seed(seed)
    net = HattMatcher(TABLE, shots=1).eval()

    assert net.feature_attention(torch.rand(2, 1, 1, 230)).all()


def heads_matched(own, other, weights):
    def m(u, v, matrix):
        return torch.stack([cosine_similarity(w * u, w * v, dim=0) for w in matrix])

    rows = []
    for u, facing in zip(own, other, strict=True):
        cosines = [cosine_similarity(u, v, dim=0) for v in other]
        weighted = torch.stack([c * v for c, v in zip(cosines, other, strict=True)])
        matches = [
            m(u, facing, weights[0]),
            torch.stack([m(u, v, weights[1]) for v in other]).max(0).values,
            m(u, weighted.sum(0) / max(sum(cosines), 1e-8), weights[2]),
            m(u, weighted.max(0).values, weights[3]),
        ]
        rows.append(torch.cat(matches))
    return torch.stack(rows)


def test_smans_four_matchers():
    own, other, weights = torch.randn(4, 8), torch.randn(4, 8), torch.rand(4, 5, 8)

    torch.testing.assert_close(match_heads(own, other, weights), heads_matched(own, other, weights))


def test_sman():
    net = sman.SmanMatcher(TABLE, (1.0, 0.0, 0.0)).eval()
    # Sharp attention, so that the heads differ.
    torch.nn.init.normal_(net.head_scores[0].weight)
    supports, queries = episode(2)
    overlaps = []

    def encode(sentence):
        states = net.encoder(sentence)[0]
        first, second, _ = net.head_scores
        attention = (second.weight @ first.weight @ states.T).tanh().softmax(1)
        overlaps.append(torch.linalg.matrix_norm(attention @ attention.T - torch.eye(4)) ** 2)
        return attention @ states

    def view(u, v):
        forward = heads_matched(u[:, :64], v[:, :64], net.perspectives[0])
        backward = heads_matched(u[:, 64:], v[:, 64:], net.perspectives[1])
        states = net.reader(torch.cat([forward, backward], 1))[0]
        return torch.cat([states[-1, :64], states[0, 64:]])

    logits, classes = [], [[encode(each) for each in own] for own in supports]
    for q in map(encode, queries):
        for own in classes:
            views = [(view(s, q), view(q, s)) for s in own]
            query = sum(torch.cat(pair[::-1]) for pair in views) / len(views)
            logits.append(aggregate(net.aggregation, query, list(map(torch.cat, views)))[0])

    found, penalty = batched(net, supports, queries)

    assert found.flatten().tolist() == pytest.approx(logits, abs=1e-6)
    torch.testing.assert_close(penalty, sum(overlaps))


def test_smans_unevenness_ignores_padding():
    attention = torch.tensor([[[1.0, 0.0, 0.0], [0.5, 0.5, 0.0]]])
    first = 1 / (1 + math.exp(0.5 - 1.5))
    divergence = 0.5 * math.log(0.5 / first) + 0.5 * math.log(0.5 / (1 - first))

    found = sman.unevenness(attention, torch.tensor([[True, True, False]]))

    assert found.item() == pytest.approx(divergence / 2, rel=1e-5)


@pytest.mark.parametrize("other", [[0.6, 0.4], [0.0, 1.0]], ids=["near", "capped"])
def test_smans_class_divergence(other):
    def divergence(support):
        p, q = ([(x + 1e-3) / 1.003 for x in each] for each in ([*support, 0], [0.7, 0.1, 0.2]))
        return sum(a * math.log(a / b) for a, b in zip(p, q, strict=True))

    supports, query = torch.tensor([[other], [[0.9, 0.1]]]), torch.tensor([[0.7, 0.1, 0.2]])

    found = sman.class_divergence(supports, query, predicted=torch.tensor([1]))

    expected = divergence([0.9, 0.1]) - min(1, divergence(other))
    assert found.item() == pytest.approx(expected, rel=1e-4)
