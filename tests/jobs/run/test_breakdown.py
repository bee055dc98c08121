"""What `run` says beside its headline: intents, intervals and a threshold."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

from intentbench.core.rows import Answer, Row
from intentbench.metrics.intents import intent_scores
from intentbench.metrics.scores import advise, intervals, score
from intentbench.metrics.statistics import wilson_interval
from tests.toys import bot, without

labels = st.sampled_from(["a", "b", "c", None])
answer_lists = st.lists(
    st.builds(Answer, st.builds(Row, st.just(""), labels), labels, st.floats(0, 1)), min_size=1
)


@given(answer_lists.filter(lambda answers: any(each.row.intent for each in answers)))
def test_intent_scores_are_scikit_learns(answers):
    scores = intent_scores(answers)
    pairs = [(a.row.intent, a.predicted or "-") for a in answers if a.row.intent]
    expected = precision_recall_fscore_support(
        *zip(*pairs, strict=True),
        labels=[each.intent for each in scores],
        average=None,
        zero_division=0,
    )
    for field, figures in zip(("precision", "recall", "f1", "rows"), expected, strict=True):
        assert [getattr(each, field) or 0 for each in scores] == pytest.approx(figures)
    assert sum(each.f1 for each in scores) / len(scores) == pytest.approx(
        score(answers)["macro_f1"]
    )


@given(rows=st.integers(1, 5000), share=st.floats(0, 1))
def test_wilson_intervals_are_scipys(rows, share):
    hits = round(share * rows)
    expected = binomtest(hits, rows).proportion_ci(method="wilson")
    assert wilson_interval(hits / rows, rows) == pytest.approx(tuple(expected), abs=1e-9)


def test_the_interval_of_macro_f1_covers_the_truth():
    draw, intents, covered = random.Random(0), "abcde", 0
    for _ in range(30):
        gold = draw.choices(intents, k=300)
        guesses = [each if draw.random() < 0.75 else draw.choice(intents) for each in gold]
        answers = [Answer(Row("", a), b, 1) for a, b in zip(gold, guesses, strict=True)]
        low, high = intervals(answers, score(answers))["macro_f1"]
        assert high - low < 0.12
        covered += low <= 0.8 <= high
    assert covered >= 26


@given(answers=answer_lists, budget=st.floats(0, 1))
def test_the_advice_is_the_lowest_threshold_within_budget(answers, budget):
    def within(threshold):
        answered = [a for a in answers if a.predicted and a.confidence >= threshold]
        wrong = sum(a.predicted != a.row.intent for a in answered)
        return answered and wrong / len(answered) <= budget

    advice = advise(answers, budget, "validation")
    lowest = next((each / 100 for each in range(101) if within(each / 100)), None)
    assert (advice.recommended and advice.recommended.threshold) == lowest


@pytest.mark.parametrize("chosen_on", ["out-of-fold", "validation"])
def test_test_rows_have_no_say_in_the_threshold(project, cli, chosen_on):
    train, validation = bot(count=10), without(bot(count=15), bot(count=10))
    test = without(bot(), bot(count=15))
    doubtful = {"out-of-fold": train, "validation": validation}[chosen_on][::5]
    project.script(
        {row.text: (row.intent, 0.9) for row in train + validation}
        | {row.text: ("other", 0.4) for row in doubtful}
        | {row.text: ("other", 0.8) for row in test}
    )
    parts = {"train": train, "test": test}
    parts |= {"validation": validation} if chosen_on == "validation" else {}
    names = {part: project.write(rows, f"{part}.csv") for part, rows in parts.items()}
    files = [f'{part} = "{name}"' for part, name in names.items()]
    project.configure("\n".join(["[datasets.ours]", *files]))

    run = ("run", "ours", "--model", "remote", "--max-wrong", 0.05)
    advice = cli(*run, "--json").json["results"][0]["advice"]
    assert (advice["chosen_on"], advice["recommended"]["threshold"]) == (chosen_on, 0.41)
    assert advice["on_test"]["wrong"] == 1
    assert "Threshold 0.41 keeps remote to at most 5% wrong answers." in cli(*run).out


def test_a_budget_that_cannot_be_met_is_said_to_be_so(project, cli):
    project.answer(bot(), bot()[::2])
    run = "run", project.write(bot()), "--model", "remote"
    assert "No threshold keeps" in cli(*run, "--max-wrong", 0.05).out
    assert "No threshold keeps" not in cli(*run).out
    assert cli("run", "bot.csv", "--model", "remote", "--max-wrong", 5).status == 2
