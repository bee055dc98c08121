"""Added rows, judged by the default model on the bundled example."""

import pytest

import intentbench
from intentbench.core.rows import Row
from intentbench.jobs.gate.text import gate_markdown
from tests.project import kinds
from tests.toys import of

BIKE_REQUESTS = [
    "is there a bike close to me",
    "find a bike near my office",
    "where are the free bikes",
    "I'm looking for a bike nearby",
    "any bike available by the museum",
    "show bikes on the map",
    "locate a bike for me",
    "closest bike to the harbour",
]
HELMETS = [
    "do you provide helmets",
    "where can I get a helmet",
    "is a helmet included",
    "do I have to wear a helmet",
    "can I rent a helmet",
    "are helmets available",
    "what are the helmet rules",
    "is it legal to ride without a helmet",
    "do bikes come with helmets",
    "I need a helmet",
    "what helmet sizes are there",
    "can I borrow a helmet",
]


def under(intent, texts):
    return [Row(text, intent) for text in texts]


@pytest.fixture
def example(project, encoder, tmp_path_factory, monkeypatch):
    """Its split, with a gate. The tests share a cache, so its rows are embedded once."""
    monkeypatch.setenv("INTENTBENCH_CACHE", str(tmp_path_factory.getbasetemp() / "example"))
    split = intentbench.load_split("example")
    project.init(split.train, "fast")
    return split


@pytest.mark.parametrize(
    ("added", "kind"),
    [
        (under("get_receipt", BIKE_REQUESTS), "misfiled"),
        (under("locate_bike", BIKE_REQUESTS), "misfiled"),
    ],
)
def test_rows_that_do_not_belong_fail_and_are_named_without_the_right_ones(
    project, example, added, kind
):
    rows = [*example.train, *of(example.test, "reset_password"), *added]

    verdict = project.gate(rows)

    assert kinds(verdict)[0] == kind
    assert {each.change.row for each in verdict.culprits} <= set(added)
    assert verdict.culprits[0].place == f"bot.csv:{rows.index(verdict.culprits[0].change.row) + 2}"


def test_right_rows_that_the_old_bot_got_wrong_pass(project, example):
    [run] = intentbench.run("example")
    answers = run.evaluation.trials[0].answers
    missed = [each.row for each in answers if each.predicted != each.row.intent]

    assert len(missed) >= 5
    assert project.gate([*example.train, *missed]).passed


def test_a_real_new_intent_passes(project, example):
    assert project.gate([*example.train, *under("helmets", HELMETS)]).passed


def test_a_few_misfiled_rows_are_shown_with_their_lines(project, example):
    added = under("get_receipt", ["cancel my subscription", "I want to cancel"])

    verdict = project.gate([*example.train, *added])

    assert {each.place for each in [*verdict.culprits, *verdict.doubtful]} == {
        f"bot.csv:{len(example.train) + line}" for line in (2, 3)
    }
    assert gate_markdown(verdict).count("but looks like cancel_membership") == 2


def test_wrong_rows_are_told_from_right_ones_in_the_same_intent(project, example):
    wrong = under("get_receipt", BIKE_REQUESTS[:3])

    verdict = project.gate([*example.train, *of(example.test, "get_receipt"), *wrong])

    assert not verdict.passed
    assert {each.change.row for each in verdict.culprits} == set(wrong)


@pytest.mark.parametrize("length", [20, 22])
def test_cutting_every_text_short_fails(project, example, length):
    assert not project.gate([Row(row.text[:length], row.intent) for row in example.train]).passed


def test_rewording_does_not_hide_its_own_harm(project, example):
    """In another fold, a row that was cut short would give away its old self."""
    cut = [Row(row.text[:12], row.intent) for row in example.train]

    assert "drop" in kinds(project.gate(cut))
