"""What `train` and `run` gain from a log, with labels and without."""

import csv
import random
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import pytest

import intentbench
from intentbench.core.rows import by_intent, normalise
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.support.progress import track

REGISTRY = bundled_registry()
HINT3 = ("sofmattress", "curekart", "powerplay11")
LARGE = ("clinc150", "hwu64", "banking77")
LABELS, DRAWS = 200, 20

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")


def shuffled(rows, seed):
    rows = [row for row in rows if row.text.strip()]
    return random.Random(seed).sample(rows, len(rows))


def trained_with_labels(bot, log, seed, **options):
    """What a team does: draw a sheet, fill it in, and train."""
    truth, texts = {normalise(row.text): row.intent for row in log}, [row.text for row in log]
    with TemporaryDirectory() as folder:
        sheet = Path(folder, "sheet.csv")
        intentbench.traffic(texts, bot, sample=LABELS, out=sheet, seed=seed)
        with sheet.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        for row in rows:
            row[2] = truth[normalise(row[1])] or "out_of_scope"
        with sheet.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return intentbench.train(bot, Path(folder, "model"), traffic=texts, labels=sheet, **options)


def share_right(model, rows):
    answers = model.predict([row.text for row in rows])
    return fmean(each.intent == row.intent for each, row in zip(answers, rows, strict=True))


@cache
def with_labels(name):
    """Means over the draws. The log is 240 live messages, and the rest are new."""
    split, outcomes = intentbench.load_split(name), []
    for seed in track(range(DRAWS), name, DRAWS):
        live = shuffled(split.test, seed)
        model = trained_with_labels(split.train, live[:240], seed)
        right, stated = share_right(model, live[240:]), model.right
        outcomes.append(
            {
                "right": right,
                "coverage": stated.low <= right <= stated.high,
                "stated": stated.value,
                "width": stated.high - stated.low,
                "before": model.right_before.value,
            }
        )
    means = {key: fmean(each[key] for each in outcomes) for key in outcomes[0]}
    print(name, {key: round(mean, 4) for key, mean in means.items()})
    return means


@pytest.mark.parametrize(
    ("name", "figure"),
    [target_case(REGISTRY, f"learning-labels-{each}", each) for each in ("right", "coverage")],
)
def test_labels(name, figure, bench):
    bench.target(name, fmean(with_labels(bot)[figure] for bot in HINT3))


def accuracies(data, log, test=None):
    """Without the log, and with it."""
    texts = [row.text for row in log]
    runs = (intentbench.run(data, test=test, threshold=0, traffic=each) for each in (None, texts))
    figures = [results[0].metrics["accuracy"] for results in runs]
    print(data, [round(each, 4) for each in figures])
    return figures


def other_training_rows(dataset, part):
    drawn = {normalise(row.text) for row in intentbench.load_split(f"{dataset}/{part}").train}
    rows = intentbench.load_split(dataset).train
    return shuffled((row for row in rows if normalise(row.text) not in drawn), 0)


@pytest.mark.parametrize(
    ("name", "part"),
    [
        target_case(REGISTRY, "learning-5-shot", "zhang-5-shot"),
        target_case(REGISTRY, "learning-1-shot", "1-shot"),
    ],
)
def test_few_shots(name, part, bench):
    runs = (accuracies(f"{d}/{part}", other_training_rows(d, part)[:3000]) for d in LARGE)

    bench.target(name, fmean(after for _, after in runs))


@pytest.mark.parametrize("name", [target_case(REGISTRY, "learning-toole")])
def test_descriptions(name, bench):
    rows = shuffled(intentbench.load_split("toole").test, 0)

    bench.target(name, accuracies("toole", rows[:2000], test=rows[2000:])[1])


@pytest.mark.parametrize("name", [target_case(REGISTRY, "learning-uneven")])
def test_a_log_in_which_a_few_intents_dominate(name, bench):
    """The nth commonest intent has a share of 1/n, in the log and in the test set."""
    gains = []
    for dataset in LARGE:
        ranked = random.Random(0).sample(
            intents := intentbench.load_split(dataset).intents, len(intents)
        )
        log, test = (
            [row for at, each in enumerate(ranked, 1) for row in groups[each][: most // at]]
            for groups, most in (
                (by_intent(other_training_rows(dataset, "5-shot")), 600),
                (by_intent(intentbench.load_split(dataset).test), 150),
            )
        )
        before, after = accuracies(f"{dataset}/5-shot", log, test)
        gains.append(after - before)
    # Three in four of ATIS's requests are of one intent.
    before, after = accuracies("atis/1-shot", other_training_rows("atis", "1-shot")[:1000])

    bench.target(name, min(*gains, after - before))


@pytest.mark.parametrize("name", [target_case(REGISTRY, "learning-off-topic")])
def test_a_log_that_is_mostly_off_topic(name, bench, tmp_path):
    """Each half of the live messages is the log for the other."""
    gains = []
    for bot in HINT3:
        split = intentbench.load_split(bot)
        live, before = shuffled(split.test, 0), intentbench.train(split.train, tmp_path / "model")
        for log, test in ((live[::2], live[1::2]), (live[1::2], live[::2])):
            texts = [row.text for row in log]
            after = intentbench.train(split.train, tmp_path / "model", traffic=texts)
            gains.append(share_right(after, test) - share_right(before, test))
            print(bot, after.messages_learnt, round(gains[-1], 4))

    bench.target(name, min(gains))
