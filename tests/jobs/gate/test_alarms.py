"""What each alarm says, and which rows it stands on. An acceptance covers exactly those."""

from dataclasses import replace

import pytest

from intentbench.core.rows import Row
from intentbench.data.logs import Message
from intentbench.jobs.gate.baseline import Baseline
from intentbench.jobs.gate.rules import alarms_of, doubtful
from intentbench.metrics.comparison import Pair
from intentbench.registry.loading import bundled_registry
from tests.jobs.gate.test_rules import INTENTS, ROWS, added, evidence, pairs, rows, steady

TEST = rows("a", 4, 100)
TESTS = (TEST, TEST)
EMPTY = Baseline.empty()
MEND = (
    "Correct or undo the change that cost these answers. If the change is right, add examples like "
    "the utterances that broke."
)
RESTORE = "Restore the examples, or write new ones."
RELABEL = "Check each row's label, and move those that are misfiled."


def told(found):
    """Each alarm as its kind, intent, message, next step and rows."""
    return [
        (
            alarm.kind,
            alarm.intent,
            alarm.message,
            alarm.next_step,
            ", ".join(
                [f"{c.row.text} {c.kind} {c.source}" for c in alarm.changes]
                + [f"{pair.row.text} lost" for pair in alarm.lost]
            ),
        )
        for alarm in alarms_of(found)
    ]


def each(some, what):
    return ", ".join(f"{text} {what}" for text in sorted(row.text for row in some))


def before(found, **settings):
    """The same evidence, had the base's gate these settings."""
    gate = found.base.gate.model_copy(update=settings)
    return replace(found, base=replace(found.base, gate=gate))


def under(intent, some):
    return [replace(row, intent=intent) for row in some]


def test_a_conflict():
    assert told(evidence([*ROWS, Row("a1", "b", "new.csv", 7)])) == [
        (
            "conflict",
            "b",
            '"a1" is now under a (bot.csv:1) and b (new.csv:7).',
            "Keep each utterance under one intent, and remove the other copy.",
            "a1 copied a",
        )
    ]


def test_a_domain_that_disagrees():
    new = [*ROWS[20:], *rows("faq/x/y", 2), *rows("ok/x", 1)]

    assert told(evidence(new, domain=frozenset([*INTENTS, "ok"]))) == [
        (
            "domain",
            "faq",
            "faq has examples, but the domain does not list it.",
            'Add the intent under "intents" in the domain, or correct its name.',
            "faq/x/y0 added faq/x/y",
        ),
        (
            "domain",
            "a",
            "a lost all of its examples, but the domain still lists it.",
            "Restore the examples, or remove the intent from the domain too.",
            each(ROWS[:20], "removed a"),
        ),
    ]


def test_a_domain_that_drops_an_intent_or_goes():
    found = evidence(domain=frozenset(INTENTS))

    dropped, gone = (replace(found.new, domain=each) for each in (frozenset(INTENTS[1:]), None))

    assert [alarm[:2] for alarm in told(replace(found, new=dropped))] == [("domain", "a")]
    assert told(replace(found, new=gone)) == [
        (
            "loosened",
            None,
            "The gate checks less: the Rasa domain is gone.",
            "Undo the change to the gate.",
            "",
        )
    ]


def test_every_intent_that_shrinks_is_named_after_one_that_the_domain_dropped():
    alike = [Row("c0 " * (n + 2), "c") for n in range(20)]
    new = [*rows("b", 9), *alike, *ROWS[60:]]

    assert told(evidence(new, [*ROWS, *rows(None, 1)], domain=frozenset(INTENTS[1:]))) == [
        (
            "removed",
            None,
            "(out of scope) lost all of its examples (1).",
            RESTORE,
            "None0 removed None",
        ),
        (
            "removed",
            "b",
            "b went from 20 examples that fit it to 9.",
            RESTORE,
            each(rows("b", 11, 9), "removed b"),
        ),
        (
            "removed",
            "c",
            "c has less varied examples: they went from 20 different words to 1.",
            RESTORE,
            each(rows("c"), "removed c"),
        ),
    ]


def test_a_bot_that_is_thinned_all_over():
    gone = [row for row in ROWS if row.line < 4]

    assert told(evidence([row for row in ROWS if row not in gone] + rows("x", 1))) == [
        (
            "removed",
            None,
            "The examples are less varied: the intents lost 20% of their words.",
            RESTORE,
            ", ".join(f"{row.text} removed {row.intent}" for row in gone),
        )
    ]


def test_a_renamed_intent_has_lost_nothing():
    assert told(evidence(under("new", ROWS[:20]) + ROWS[20:])) == []


def test_misfiled_rows_a_twin_and_a_scattering():
    scattered = {rows(INTENTS[n], 1, 200)[0]: (INTENTS[n - 1], 0.9 - n / 100) for n in range(10)}
    refused = {Row(f"none{n}", None): ("abce"[n % 4], 0.1) for n in range(10)}
    disputed = added("b", 3, "j", 1) | added("x", 3, "c", 0.95) | added(None, 3, "d", 0.92)
    disputed |= scattered | refused
    found = evidence(
        [*ROWS, *disputed], disputed=disputed, answers=steady(pairs("d", 20, loss=0.1))
    )

    assert told(found) == [
        (
            "misfiled",
            "j",
            "3 rows put under b look like j.",
            RELABEL,
            each(rows("b", 3, 100), "added b"),
        ),
        (
            "misfiled",
            "c",
            "The new intent x overlaps c: the bot mixes them up.",
            "Merge them, or set them apart.",
            each(rows("x", 3, 100), "added x"),
        ),
        (
            "misfiled",
            "d",
            "3 rows put under (out of scope) look like d.",
            RELABEL,
            each(rows(None, 3, 100), "added None"),
        ),
        (
            "misfiled",
            None,
            "10 new rows look like other intents than their own.",
            RELABEL,
            ", ".join(f"{row.text} added {row.intent}" for row in scattered),
        ),
    ]


def test_a_row_that_the_new_bot_learns_is_doubtful_only_in_an_old_intent():
    disputed = added("b", 1, "a", 1) | added("x", 1, "a", 1)
    found = evidence([*ROWS, *disputed], disputed=disputed)
    learnt = {row: replace(each, is_learnt=True) for row, each in found.opinions.items()}

    assert [each.row.intent for each in doubtful(replace(found, opinions=learnt))] == ["b"]


@pytest.mark.parametrize(
    ("found", "message", "step"),
    [
        (evidence(fault="It is broken."), "It is broken.", ""),
        (
            evidence(stored=EMPTY),
            "tfidf cannot be asked as it was, and the baseline has its answers to too few of the "
            "200 tested rows.",
            "",
        ),
        (
            evidence(tests=(TEST, TEST[:1])),
            "The tested rows went from 4 to 1 utterances, and only 1 are in both, which is too few "
            "to compare.",
            "Restore the test rows.",
        ),
        (
            evidence(forgotten=3),
            "3 rows left the test set, and cannot be asked again.",
            "Restore the test rows.",
        ),
        (
            evidence(log=pairs("a", 1), gate={"traffic": "log.txt"}),
            "The old bot has a sure answer to 1 message of log.txt, which is too few for a replay "
            "to show anything.",
            "Check that the log holds this bot's real messages.",
        ),
    ],
)
def test_what_could_not_be_compared(found, message, step):
    assert told(found) == [("unchecked", None, message, step, "")]


def test_a_log_that_shows_nothing_matters_once_something_changes():
    found = replace(evidence(log=pairs("a", 3)[:2]), retrained=())
    old = replace(found.base.bot, traffic=[Message("a0")])
    swapped = replace(evidence(log=pairs("a", 3)), retrained=(), base=replace(found.base, bot=old))

    assert told(found) == []
    assert [alarm[0] for alarm in told(swapped)] == ["unchecked"]


def test_a_flood():
    assert told(evidence(ROWS + ROWS[:1] * 30 + ROWS[1:2] * 29)) == [
        (
            "unchecked",
            "a",
            '"a0" gained 30 copies, which skews the bot and its scores.',
            "Remove the extra copies.",
            "a0 added a",
        )
    ]


def test_a_leak():
    assert told(evidence(ROWS + TEST[:2], tests=TESTS)) == [
        (
            "leak",
            None,
            "2 more test utterances are now trained on, so the scores are too high.",
            "Remove them from the training data.",
            "a100 added a, a101 added a",
        )
    ]


@pytest.mark.parametrize(
    ("heir", "why", "moved"),
    [
        (under("b2", ROWS[18:20]), "the training data now calls it b2", "a18 moved a, a19 moved a"),
        ([], "it has no examples", ""),
    ],
)
def test_a_tested_intent_with_no_examples(heir, why, moved):
    assert told(evidence([*heir, *ROWS[20:]], ROWS[18:], tests=TESTS))[-1] == (
        "unchecked",
        "a",
        f"a can get none of its 4 test rows: {why}.",
        "Give the intent one name in the training data and the test set.",
        moved,
    )


def test_labels_that_follow_the_bot():
    followed = [Pair(row, "b", "b", "a") for row in TEST[:3]]
    others = [Pair(TEST[3], "b", "c", "a"), Pair(Row("x0", "x"), "b", "b", "x")]

    assert told(evidence(tests=TESTS, answers=steady() + followed + others)) == [
        (
            "unchecked",
            None,
            "3 test rows were relabelled as the bot's answers to them changed.",
            "Check the test set's new labels.",
            each(TEST[:3], "lost"),
        )
    ]


def test_lost_answers():
    lost = each(rows("a", 8), "lost")

    assert told(evidence(answers=steady(pairs("a", 20, lost=8)))) == [
        ("drop", None, "The bot fell from 200 to 192 right answers out of 200.", MEND, lost),
        ("collapse", "a", "a fell from 20 to 12 right answers out of 20.", MEND, lost),
    ]


def test_lost_support_comes_the_largest_first():
    answers = steady(pairs("a", 20, lost=1, loss=0.2), pairs("b", 20, lost=2, loss=0.5))
    fell = "and its mean confidence in the right answer fell from 1.00 to"

    assert [alarm[2:] for alarm in told(evidence(answers=answers))] == [
        (
            f"The bot fell from 200 to 197 right answers out of 200, {fell} 0.92.",
            MEND,
            "a0 lost, b0 lost, b1 lost",
        ),
        (f"b fell from 20 to 18 right answers out of 20, {fell} 0.45.", MEND, "b0 lost, b1 lost"),
        (f"a fell from 20 to 19 right answers out of 20, {fell} 0.76.", MEND, "a0 lost"),
    ]


def test_a_few_lost_answers_count_only_where_no_training_could_have_lost_them():
    found = replace(evidence(), pairs=steady(pairs("a", 3, lost=2)))

    assert told(found) == []
    assert [alarm[:2] for alarm in told(replace(found, retrained=()))] == [("collapse", "a")]


def test_moved_messages_come_the_most_first():
    log = pairs("a", 10, lost=4) + pairs("b", 10, lost=5, to=None) + pairs("b", 1, lost=1)
    step = "Read those messages. If their old intent was right, add examples like them."
    sure = "logged messages that the old bot was sure of, most of them to"

    assert told(evidence(log=log)) == [
        (
            "traffic",
            "b",
            f"b lost 6 of the 11 {sure} (out of scope).",
            step,
            f"{each(rows('b', 5), 'lost')}, b0 lost",
        ),
        ("traffic", "a", f"a lost 4 of the 10 {sure} j.", step, each(rows("a", 4), "lost")),
    ]


def test_messages_that_were_added_as_rows_have_the_labels_that_they_were_given():
    log = [
        replace(pair, row=Row(f"j{100 + n}", "a")) for n, pair in enumerate(pairs("a", 9, lost=9))
    ]

    assert told(evidence(ROWS + rows("j", 9, 100), log=log)) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ({"traffic": "a"}, {"traffic": "a", "traffic_limit": 5}, "traffic_limit fell to 5"),
        ({"traffic": "a", "traffic_limit": 5}, {"traffic": "a", "traffic_limit": 5}, None),
        ({"traffic": "a", "traffic_limit": 4}, {"traffic": "a", "traffic_limit": 5}, None),
        ({}, {"traffic": "a", "traffic_limit": 5}, None),
        ({"leave_out": ("a",)}, {"leave_out": ("a",)}, None),
        ({"test": "a"}, {}, 'it no longer tests the same rows, since "test" or "perturb" changed'),
        ({"data": "old"}, {}, "it reads bot.csv in place of old, which is still there"),
        ({"data": "old"}, {"data": "."}, None),
        ({"data": "gone"}, {}, None),
        ({"model": "fast"}, {}, None),
    ],
)
def test_which_settings_check_less(tmp_path, monkeypatch, old, new, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old").touch()

    said = [alarm[2] for alarm in told(before(evidence(gate=new), **old))]

    assert said == [f"The gate checks less: {message}."] * bool(message)


def test_a_model_that_cannot_be_trained_again_may_not_come_or_go():
    found, changed = before(evidence(), model="mine"), "its model changed from mine to tfidf"
    uncached = bundled_registry().model("tfidf").model_copy(update={"cache": False})
    came = replace(found, new=replace(found.new, model=uncached))
    went = replace(found, base=replace(found.base, stored=EMPTY))

    assert [told(each)[0][2] for each in (came, went)] == [f"The gate checks less: {changed}."] * 2
