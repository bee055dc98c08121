"""`discover` on the test parts of three datasets, taken as logs."""

from collections import Counter
from functools import cache
from statistics import fmean

import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix

import intentbench
from intentbench.core.rows import Row
from intentbench.data.formats.writers import write_rows
from intentbench.data.logs import open_log
from intentbench.encoders.encoder import load_encoder
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.support.digest import digest

REGISTRY = bundled_registry()
DATASETS = ("banking77", "clinc150", "hwu64")
SEEDS = range(3)
KNOWN = 0.75
# A proposal finds an intent if it is this pure, and holds this share of the intent's messages.
PURITY, SHARE = 0.7, 1 / 3

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")


@cache
def log_of(dataset):
    """The test rows, out-of-scope ones included, with their texts as a log has them."""
    rows = intentbench.load_split(dataset, registry=REGISTRY).test
    messages = open_log([row.text for row in rows])
    return [Row(each.text, row.intent) for each, row in zip(messages, rows, strict=True)]


@cache
def finds(dataset, folder):
    """The share of missing intents found, and of proposals that find one, over the seeds."""
    log = log_of(dataset)
    intent_of, sizes = {row.text: row.intent for row in log}, Counter(row.intent for row in log)
    outcomes = []
    for seed in SEEDS:
        split = intentbench.load_split(f"{dataset}/10-shot", seed=seed, registry=REGISTRY)
        intents = sorted(split.intents, key=lambda intent: digest(seed, intent))
        missing = intents[round(KNOWN * len(intents)) :]
        write_rows([row for row in split.train if row.intent not in missing], folder / "bot.jsonl")
        texts = [row.text for row in log]
        proposals = intentbench.discover(texts, folder / "bot.jsonl", registry=REGISTRY).proposals
        found = set()
        for each in proposals:
            [(intent, count)] = Counter(map(intent_of.get, each.texts)).most_common(1)
            if intent in missing and count >= max(PURITY * each.size, SHARE * sizes[intent]):
                found.add(intent)
        outcomes.append((len(found) / len(missing), len(found) / max(len(proposals), 1)))
    means = [fmean(column) for column in zip(*outcomes, strict=True)]
    print(dataset, "intents found {:.4f}, proposals right {:.4f}".format(*means))
    return means


def clustering_accuracy(log, groups):
    """On the in-scope messages, under the best matching. A message in no group is wrong."""
    in_scope = [(row.intent, group) for row, group in zip(log, groups, strict=True) if row.intent]
    table = contingency_matrix(
        *zip(*(pair for pair in in_scope if pair[1] is not None), strict=True)
    )
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(in_scope)


def draft_against_k_means(dataset):
    log = log_of(dataset)
    texts = [row.text for row in log]
    proposals = intentbench.discover(texts, registry=REGISTRY).proposals
    group_of = {text: each.name for each in proposals for text in each.texts}
    draft = clustering_accuracy(log, map(group_of.get, texts))
    vectors, intents = load_encoder().embed(texts), len({row.intent for row in log} - {None})
    peer = fmean(
        clustering_accuracy(log, KMeans(intents, random_state=seed).fit_predict(vectors))
        for seed in SEEDS
    )
    print(dataset, f"draft {draft:.4f} in {len(proposals)} groups, k-means {peer:.4f}")
    return draft - peer


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("bots")


@pytest.mark.parametrize(
    ("name", "figure"),
    [
        target_case(REGISTRY, "discover-intents-found", 0),
        target_case(REGISTRY, "discover-proposals-right", 1),
    ],
)
def test_missing_intents(name, figure, folder, bench):
    bench.target(name, fmean(finds(dataset, folder)[figure] for dataset in DATASETS))


@pytest.mark.parametrize("name", [target_case(REGISTRY, "discover-draft-against-k-means")])
def test_a_draft_from_the_log_alone(name, bench):
    bench.target(name, fmean(map(draft_against_k_means, DATASETS)))
