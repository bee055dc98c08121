"""`traffic` on HINT3, whose test rows are live users' messages with every label known."""

from dataclasses import replace
from functools import cache
from statistics import fmean

import numpy as np
import pytest

from intentbench.core.rows import Row
from intentbench.core.threshold import clears
from intentbench.data.logs import open_log
from intentbench.engine.bot import Bot
from intentbench.jobs.traffic.api import LogStudy
from intentbench.jobs.traffic.estimates import promise, share_right
from intentbench.jobs.traffic.evidence import weigh
from intentbench.jobs.traffic.sampling import draw
from intentbench.jobs.traffic.sheet import Sheet
from intentbench.plugin.cases import target_case
from intentbench.registry.base import ReadOptions
from intentbench.registry.loading import bundled_registry
from intentbench.support.progress import track

REGISTRY = bundled_registry()
BOTS = ("sofmattress", "curekart", "powerplay11")
DRAWS, LABELS, MAX_WRONG = 1000, 200, 0.2
ADDED, RANDOM_ADDITIONS = 50, 10

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")


@cache
def live(name):
    """The bot, its answered log, and each text's label. A repeated text takes its first."""
    bot = Bot.open(name, "fast", None, ReadOptions(), REGISTRY)
    rows = [row for row in bot.split.test if row.text.strip()]
    messages = open_log([row.text for row in rows])
    study = LogStudy(name, messages, bot)
    labels = {each.text: row.intent for each, row in zip(messages[::-1], rows[::-1], strict=True)}
    return bot, study, [labels[text] for text in study.log.texts]


@cache
def sampling(name):
    """Means over the draws. A draw that promises nothing breaks nothing and answers nothing."""
    _, study, truth = live(name)
    log = study.log
    right = np.array([guess == label for guess, label in zip(log.guesses, truth, strict=True)])
    in_scope = np.array([label is not None for label in truth])

    unseen = log.counts * ~log.is_trained_on

    def covers(estimate, among):
        return estimate.low <= np.average(right, weights=unseen * among) <= estimate.high

    def wrong_at(threshold):
        return np.average(~right, weights=unseen * clears(log.confidence, threshold))

    outcomes = []
    for seed in track(range(DRAWS), name, DRAWS):
        rows = draw(log, LABELS, seed).tolist()
        evidence = weigh(log, Sheet(name, rows, {row: truth[row] for row in rows}, LABELS))
        overall, made = share_right(evidence), promise(evidence, MAX_WRONG)
        outcomes.append(
            {
                "right": covers(overall, True),
                "in_scope": covers(share_right(evidence, in_scope_only=True), in_scope),
                "width": overall.high - overall.low,
                "promised": made is not None,
                "kept": made is None or wrong_at(made.threshold) <= MAX_WRONG,
                "answered": made.answered if made else 0,
            }
        )
    means = {key: fmean(each[key] for each in outcomes) for key in outcomes[0]}
    print(name, {key: round(mean, 4) for key, mean in means.items()})
    return means


def gain(name, sheet, *, whole=True):
    """In `accuracy` and in `right` on the other rows, when a sheet joins the training data."""
    bot, study, truth = live(name)
    log = study.log
    rows = [Row(log.texts[number], truth[number]) for number in sheet if whole or truth[number]]
    grown = replace(bot, split=replace(bot.split, train=[*bot.split.train, *rows]))
    after = grown.answers(log.texts)
    changes = [
        (after[text].intent == label) - (before == label)
        for text, before, label in zip(log.texts, log.guesses, truth, strict=True)
    ]
    others = log.counts * ~np.isin(np.arange(len(truth)), sheet)
    in_scope = np.array([label is not None for label in truth])
    return [np.average(changes, weights=others * among) for among in (in_scope, True)]


@cache
def gains(name):
    """In `accuracy`, from the whole of a chosen sheet and of a random one. The rest is printed."""
    study = live(name)[1]
    chosen = [study.for_training(ADDED)]
    random = [draw(study.log, ADDED, seed).tolist() for seed in range(RANDOM_ADDITIONS)]
    found = {}
    for kind, sheets in {"chosen": chosen, "random": random}.items():
        found[kind], right = np.mean([gain(name, sheet) for sheet in sheets], axis=0)
        apart = fmean(gain(name, sheet, whole=False)[0] for sheet in sheets)
        print(
            f"{name}, {kind}: accuracy {found[kind]:.4f}, right {right:.4f}; "
            f"without the out-of-scope rows, accuracy {apart:.4f}"
        )
    return float(found["chosen"]), float(found["random"])


FIGURES = {
    "traffic-right-coverage": lambda: min(sampling(bot)["right"] for bot in BOTS),
    "traffic-in-scope-coverage": lambda: min(sampling(bot)["in_scope"] for bot in BOTS),
    "traffic-right-width": lambda: max(sampling(bot)["width"] for bot in BOTS),
    "traffic-promise-kept": lambda: min(sampling(bot)["kept"] for bot in BOTS),
    "traffic-curekart-answered": lambda: sampling("curekart")["answered"],
    "traffic-training-gain": lambda: fmean(gains(bot)[0] for bot in BOTS),
    "traffic-training-gain-over-random": lambda: fmean(a - b for a, b in map(gains, BOTS)),
}


@pytest.mark.parametrize("name", [target_case(REGISTRY, name) for name in FIGURES])
def test_on_live_traffic(name, bench):
    bench.target(name, FIGURES[name]())
