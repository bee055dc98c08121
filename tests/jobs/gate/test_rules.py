"""Each number that decides a verdict, with a case on either side of it. Nothing is trained."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from intentbench.core.rows import Row
from intentbench.data.edits import find_edit
from intentbench.data.logs import Message
from intentbench.jobs.gate.baseline import Baseline, Line, Replayed
from intentbench.jobs.gate.bot import GatedBot, Guesses
from intentbench.jobs.gate.evidence import (
    ConfidenceRanks,
    Evidence,
    Opinion,
    Replay,
    _stored_answers,
    _sure,
    replayed_texts,
)
from intentbench.jobs.gate.project import Base
from intentbench.jobs.gate.rules import alarms_of, doubtful
from intentbench.metrics.comparison import Pair
from intentbench.models.protocol import Prediction
from intentbench.registry.gates import Gate
from intentbench.registry.loading import bundled_registry
from intentbench.splits.split import Split

INTENTS = "abcdefghij"


def rows(intent, count=20, start=0):
    """Each has one word of its own."""
    return [Row(f"{intent}{n}", intent, "bot.csv", n) for n in range(start, start + count)]


ROWS = [row for intent in INTENTS for row in rows(intent)]


def pairs(intent, count, *, loss=0.0, lost=0, gained=0, to="j"):
    """Right answers that lose this much confidence each, but for those that flip."""
    made = [Pair(row, intent, intent, intent, 1, 1 - loss) for row in rows(intent, count)]
    made[:lost] = [replace(pair, answer=to) for pair in made[:lost]]
    made[count - gained :] = [replace(pair, old_answer=to) for pair in made[count - gained :]]
    return made


def steady(*changed):
    """Answers to every intent, which are as they were except in those given."""
    named = {pair.old_intent for group in changed for pair in group}
    groups = [*changed, *(pairs(intent, 20) for intent in INTENTS if intent not in named)]
    return [pair for group in groups for pair in group]


def evidence(new=ROWS, old=ROWS, *, answers=None, disputed=None, log=(), tests=((), ()), **more):
    """`disputed` gives the old bot's guess and rank for some rows. It agrees with the others."""
    gate = Gate(data="bot.csv", model="tfidf", test="test.csv" if tests[1] else None)
    before = GatedBot("bot", gate, bundled_registry().model("tfidf"), Split("bot", old, tests[0]))
    traffic = [Message(pair.row.text) for pair in log]
    bot = replace(before, split=Split("bot", new, tests[1]), earlier=before, traffic=traffic)
    bot = replace(bot.with_gate(**more.pop("gate", {})), domain=more.pop("domain", None))
    edit, answers = find_edit(old, new), answers or steady()
    opinions = {each.row: Opinion(each.row.intent, 1, True) for each in edit.written}
    opinions |= {row: Opinion(*said, False) for row, said in (disputed or {}).items()}
    base = replace(Base("main", gate, replace(before, domain=bot.domain)), **more)
    return Evidence(base, bot, edit, answers, answers, opinions, Replay(log, len(log)))


def raised(*arguments, **more):
    return [(alarm.kind, alarm.intent) for alarm in alarms_of(evidence(*arguments, **more))]


def messages(*arguments, **more):
    return [alarm.message for alarm in alarms_of(evidence(*arguments, **more))]


def added(intent, count, guess, rank, start=100):
    return dict.fromkeys(rows(intent, count, start), (guess, rank))


def test_nothing_changed():
    assert raised() == []


@pytest.mark.parametrize(
    ("count", "loss", "fails"),
    [
        # The noise margin: 0.55 × √(12 + 4) is 2.2, and 0.55 × √(2 + 4) is 1.35.
        (12, 2.19, False),
        (12, 2.21, True),
        (2, 1.34, False),
        (2, 1.36, True),
        # min_intent_drop
        (100, 9.9, False),
        (100, 10.1, True),
    ],
)
def test_the_support_that_an_intent_may_lose(count, loss, fails):
    answers = steady(pairs("a", count, loss=loss / count))

    assert raised(answers=answers) == [("collapse", "a")] * fails


@pytest.mark.parametrize(("loss", "fails"), [(4.37, False), (4.4, True)])
def test_a_model_that_varies_is_allowed_three_deviations(loss, fails):
    """Ten gains in 200 give a deviation of 0.316, and a margin of √(0.55² + 0.95²) × √16."""
    answers = steady(pairs("a", 12, loss=loss / 12), pairs("b", 28, gained=10))

    assert raised(answers=answers) == [("collapse", "a")] * fails


@pytest.mark.parametrize(
    ("lost", "loss", "fails"), [(3, 0.0052, True), (3, 0.0049, False), (2, 0.05, False)]
)
def test_the_support_that_the_whole_bot_may_lose(lost, loss, fails):
    groups = [pairs(name, 20, loss=loss, lost=int(n < lost)) for n, name in enumerate(INTENTS)]

    assert raised(answers=steady(*groups)) == [("drop", None)] * fails


def test_a_loss_is_told_in_answers_and_confidence():
    flat = [replace(pair, confidence=1) for pair in pairs("a", 5, lost=2)]

    assert messages(answers=steady(flat)) == ["a fell from 5 to 3 right answers out of 5."]
    assert messages(answers=steady(pairs("a", 5, loss=0.5))) == [
        "a keeps its right answers, but its mean confidence in the right answer fell from 1.00 to "
        "0.50."
    ]


def test_the_paired_test_names_the_lost_answers_once():
    drop, collapse = alarms_of(
        evidence(answers=steady(pairs("a", 20, lost=8), pairs("b", 9, lost=1)))
    )

    assert (drop.kind, drop.intent, len(drop.lost)) == ("drop", None, 9)
    assert (collapse.kind, collapse.intent, len(collapse.lost)) == ("collapse", "a", 8)


@pytest.mark.parametrize(
    ("count", "rank", "agreed", "cost", "fails"),
    [
        # Plainly misfiled, whatever it costs.
        (3, 0.41, 6, 0, True),
        (2, 1.0, 0, 2, False),
        (3, 0.39, 0, 0, False),
        (3, 1.0, 7, 0, False),
        # Less plainly, at a cost to the rival of half of its noise margin, 1.35.
        (3, 0.31, 9, 1.36, True),
        (3, 0.29, 9, 1.36, False),
        (3, 0.31, 9, 1.34, False),
    ],
)
@pytest.mark.parametrize("label", ["b", "new", None])
def test_rows_that_the_old_bot_gives_to_one_other_intent(label, count, rank, agreed, cost, fails):
    disputed = added(label, count, "a", rank)
    new = [*ROWS, *disputed, *rows(label, agreed, 200)]
    found = evidence(new, disputed=disputed, answers=steady(pairs("a", 20, loss=cost / 20)))

    alarms = alarms_of(found)

    assert [(each.kind, each.intent) for each in alarms] == [("misfiled", "a")] * fails
    assert {change.row for alarm in alarms for change in alarm.changes} == set(
        disputed if fails else ()
    )
    assert {change.row for change in doubtful(found)} == set(disputed)


@pytest.mark.parametrize(
    ("count", "rank", "fails"), [(10, 0.31, True), (9, 1, False), (10, 0.29, False)]
)
def test_disputed_rows_all_over(count, rank, fails):
    disputed = {rows(INTENTS[n], 1, 100)[0]: (INTENTS[n - 1], rank) for n in range(count)}

    assert raised([*ROWS, *disputed], disputed=disputed) == [("misfiled", None)] * fails


@pytest.mark.parametrize(("learnt", "fails"), [(2, True), (3, False)])
def test_costly_rows_that_the_new_bot_learns_were_only_missed(learnt, fails):
    disputed = added("b", 4, "a", 0.35)
    found = evidence(
        [*ROWS, *disputed], disputed=disputed, answers=steady(pairs("a", 20, loss=0.1))
    )
    opinions = {row: Opinion("a", 0.35, n < learnt) for n, row in enumerate(disputed)}

    assert len(alarms_of(replace(found, opinions=opinions))) == fails


@pytest.mark.parametrize(("mixed", "fails"), [(4, False), (5, True)])
def test_two_new_intents_that_the_new_bot_mixes_up(mixed, fails):
    new = [*ROWS, *rows("x", 8, 100), *rows("y", 8)]

    assert raised(new, disputed=added("x", mixed, "y", 0)) == [("misfiled", "y")] * fails


def test_rows_that_the_old_bot_refuses_are_only_doubtful():
    disputed = added("b", 12, None, 1)

    assert raised([*ROWS, *disputed], disputed=disputed) == []


@pytest.mark.parametrize(
    ("size", "kept", "fails"), [(20, 10, False), (20, 9, True), (3, 1, False), (4, 1, True)]
)
def test_the_examples_that_an_intent_may_lose(size, kept, fails):
    assert raised(ROWS + rows("x", kept), ROWS + rows("x", size)) == [("removed", "x")] * fails


@pytest.mark.parametrize(("words", "fails"), [(10, False), (9, True)])
def test_the_words_that_an_intent_may_lose(words, fails):
    alike = [Row(f"a{n % words} " * (n + 2), "a") for n in range(20)]

    assert raised(alike + ROWS[20:]) == [("removed", "a")] * fails


def test_doubtful_rows_do_not_make_up_for_a_loss_but_a_split_is_none():
    garbled = added("a", 15, "b", 0)
    split_off = [replace(row, intent="new") for row in ROWS[:15]]

    assert raised([*garbled, *ROWS[15:]], disputed=garbled) == [("removed", "a")]
    assert raised([*rows("a", 15, 100), *ROWS[15:]]) == []
    assert raised([*split_off, *ROWS[15:]]) == []


@pytest.mark.parametrize(
    ("old", "gone", "fails"), [(200, 25, False), (200, 26, True), (60, 9, False), (60, 10, True)]
)
def test_the_words_that_the_whole_bot_may_lose(old, gone, fails):
    thinned = sorted(ROWS[:old], key=lambda row: row.line)[gone:]

    assert raised(thinned, ROWS[:old]) == [("removed", None)] * fails


@pytest.mark.parametrize(("kept", "heir"), [(10, {"a": "new"}), (9, {})])
def test_an_intent_is_renamed_if_half_of_it_has_the_new_name(kept, heir):
    renamed = [replace(row, intent="new") for row in ROWS[:kept]]

    assert find_edit(ROWS, renamed + ROWS[20:]).renamed == heir


def test_an_intent_that_is_gone_is_named_unless_the_domain_drops_it():
    merged = [replace(row, intent="b") for row in ROWS[:20]] + ROWS[20:]

    assert messages(ROWS[20:]) == ["a lost all of its examples (20)."]
    assert messages(merged) == ["a was merged into b."]
    assert raised(merged, domain=frozenset(INTENTS[1:])) == []
    assert raised(merged, domain=frozenset(INTENTS)) == [("domain", "a")]
    assert raised(ROWS + rows("x"), domain=frozenset(INTENTS)) == [("domain", "x")]
    assert raised(ROWS + rows("restart"), domain=frozenset(INTENTS)) == []


def test_a_conflict_counts_only_when_it_is_new():
    twice, thrice = [*ROWS, Row("A0!", "b")], [*ROWS, Row("A0!", "b"), Row("a0", None)]

    assert raised(twice) == [("conflict", "b")]
    assert raised(twice, twice) == []
    assert raised(thrice, twice) == [("conflict", None)]


@pytest.mark.parametrize(
    ("old", "copies", "fails"), [(200, 25, False), (200, 26, True), (40, 10, False), (40, 11, True)]
)
def test_the_copies_that_one_row_may_gain(old, copies, fails):
    assert raised(ROWS[:old] + ROWS[:1] * copies, ROWS[:old]) == [("unchecked", "a")] * fails


@pytest.mark.parametrize(
    ("count", "lost", "loss", "fails"),
    [
        # The noise margin: 0.7 × √(21 + 4) is 3.5.
        (21, 3, 0.49, False),
        (21, 3, 0.51, True),
        (21, 2, 9, False),
        # min_intent_drop
        (200, 19, 0, False),
        (200, 21, 0, True),
    ],
)
def test_the_logged_messages_that_an_intent_may_lose(count, lost, loss, fails):
    log = pairs("a", count, lost=lost, loss=loss / (count - lost))

    assert raised(log=log) == [("traffic", "a")] * fails


def test_messages_may_follow_a_new_intent_or_in_proportion_new_rows():
    taught = added("j", 5, "a", 0)

    assert raised(ROWS + rows("x"), log=pairs("a", 20, lost=20, to="x")) == []
    assert raised([*ROWS, *taught], disputed=taught, log=pairs("a", 20, lost=7)) == []
    assert messages([*ROWS, *taught], disputed=taught, log=pairs("a", 20, lost=8)) == [
        "a lost 8 of the 20 logged messages that the old bot was sure of, most of them to j."
    ]


@pytest.mark.parametrize(("sure", "fails"), [(2, True), (3, False)])
def test_a_log_must_show_something(sure, fails):
    assert raised(log=pairs("a", sure)) == [("unchecked", None)] * fails


@pytest.mark.parametrize(
    ("size", "leaked", "fails"), [(100, 5, False), (100, 6, True), (10, 1, False), (10, 2, True)]
)
def test_the_test_rows_that_may_leak(size, leaked, fails):
    test = rows("a", size, 100)

    assert raised(ROWS + test[:leaked], tests=(test, test)) == [("leak", None)] * fails


@pytest.mark.parametrize(("kept", "fails"), [(5, False), (4, True), (100, False)])
def test_a_test_set_may_grow_but_not_lose_most_of_its_rows(kept, fails):
    tests = rows("a", 10, 100), rows("a", kept, 100)

    assert raised(tests=tests) == [("unchecked", None)] * fails


@pytest.mark.parametrize(("count", "fails"), [(2, False), (3, True)])
def test_test_rows_that_are_forgotten_or_follow_the_bot(count, fails):
    tests = (rows("a", 10, 100),) * 2
    followed = [Pair(row, "b", "b", "a") for row in tests[0][:count]]

    assert raised(tests=tests, forgotten=count) == [("unchecked", None)] * fails
    assert raised(tests=tests, answers=steady() + followed) == [("unchecked", None)] * fails


@pytest.mark.parametrize(("known", "fails"), [(50, False), (49, True)])
def test_stored_answers_must_cover_a_quarter_of_the_rows(known, fails):
    lines = [Line(intent=row.intent, text=row.text, fold=0) for row in ROWS[:known]]
    stored = Baseline.empty().model_copy(update={"train": lines})

    assert raised(stored=stored) == [("unchecked", None)] * fails


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"alpha": 0.01}, "alpha went from 0.05 to 0.01"),
        ({"min_drop": 0.5}, "min_drop went from 0.01 to 0.5"),
        ({"min_intent_drop": 1}, "min_intent_drop went from 0.1 to 1"),
        ({"leave_out": ("old.yml",)}, "old.yml is now left out"),
        (
            {"perturb": "typos"},
            'it no longer tests the same rows, since "test" or "perturb" changed',
        ),
    ],
)
def test_a_looser_setting_is_named_and_excuses_nothing(setting, message):
    harm = steady(pairs("a", 20, lost=8))

    assert messages(gate=setting) == [f"The gate checks less: {message}."]
    assert raised(gate=setting, answers=harm)[1:] == [("drop", None), ("collapse", "a")]


def test_each_requirement_that_goes_is_named():
    strict = Gate(
        data="bot.csv",
        model="tfidf",
        floors={"accuracy": 0.5},
        intent_floors={"a": {"f1": 0.5}},
        must_pass={"a": ["one"]},
        must_refuse=["two"],
        traffic="log.txt",
    )
    found = evidence()

    alarms = alarms_of(replace(found, base=replace(found.base, gate=strict)))

    assert [alarm.message.partition(": ")[2].removesuffix(" was removed.") for alarm in alarms] == [
        "the floor on accuracy",
        "the floor on the f1 of a",
        '"one" in must_pass.a',
        '"two" in must_refuse',
        '"traffic"',
    ]


@pytest.mark.parametrize(("metered", "limit"), [(True, 500), (False, 2000)])
def test_the_messages_that_a_model_of_your_own_or_a_service_is_asked(metered, limit):
    for size, asked in [(limit, limit), (limit + 1, limit)]:
        bot = evidence(log=pairs("a", size)).new
        bot = replace(bot, model=bot.model.model_copy(update={"cache": False}))
        bot.handle.model.metered = metered

        assert len(replayed_texts(bot, None)) == asked


@pytest.mark.parametrize(("kept", "compared"), [(5, 5), (4, 0)])
def test_a_log_must_keep_half_of_the_messages_whose_answers_are_stored(kept, compared):
    stored = [Replayed(message=str(n), intent="a") for n in range(10)]
    sample = {str(n): f"message {n}" for n in range(10 - kept, 20 - kept)}

    assert len(_stored_answers(stored, sample)) == compared


def guesses(right, wrong=()):
    said = [Prediction("a", each) for each in right] + [Prediction("b", each) for each in wrong]
    tested = rows("a", len(said), 100)
    bot = evidence(tests=(tested, tested)).new
    return bot, dict(zip((row.text for row in tested), said, strict=True))


@pytest.mark.parametrize(("confidence", "intent"), [(0.095, "a"), (0.085, None)])
def test_a_bot_is_unsure_of_the_lowest_tenth_of_confidences(confidence, intent):
    bot, held_out = guesses([n / 100 for n in range(100)], wrong=[1])
    said = Guesses(held_out, whole={"hello": Prediction("a", confidence)})

    assert _sure(bot, said, ["hello"])["hello"].intent == intent


@pytest.mark.parametrize(
    ("confidence", "mistake", "rank"), [(0.81, 0, 0.5), (0.79, 0, 0), (0.81, 0.82, 0)]
)
def test_a_bot_that_is_seldom_wrong_is_sure_of_nearly_its_usual_confidence(
    confidence, mistake, rank
):
    bot, held_out = guesses([1] * 10, wrong=[mistake])

    assert ConfidenceRanks(bot, Guesses(held_out))(Prediction("a", confidence)) == rank


@pytest.mark.parametrize(
    ("text", "follows"), [("where is my card now", True), ("is it lost now", False)]
)
def test_a_rewording_joins_the_fold_of_the_row_that_it_rewords(text, follows):
    old = [*ROWS, Row("where is my card", "a")]
    found = set()
    for fold in range(5):
        bot = evidence([*old, Row(text, "a")], old).new
        bot = replace(bot, earlier=replace(bot.earlier, pinned={"where is my card": fold}))
        found.add(bot.folds.fold_of[text] == fold)

    assert (found == {True}) == follows


HARM = st.lists(
    st.tuples(st.integers(0, 199), st.integers(1, 8), st.sampled_from([None, "j"])), max_size=6
)


@given(harm=HARM, more=HARM, gained=st.integers(0, 8), taught=st.integers(0, 5))
def test_more_harm_never_clears_an_alarm(harm, more, gained, taught):
    disputed = added("j", taught, "a", 0.4)

    def alarms(runs):
        answers = steady(pairs("a", 20, loss=0.05), pairs("b", 20, gained=gained))
        for start, length, answer in reversed(runs):
            harmed = answers[start : start + length]
            answers[start : start + length] = [
                replace(pair, answer=answer) if pair.old_intent != answer else pair
                for pair in harmed
            ]
        log = [pair for pair in answers if pair.was_right]
        return set(raised([*ROWS, *disputed], answers=answers, disputed=disputed, log=log))

    assert alarms(harm) <= alarms(harm + more)
