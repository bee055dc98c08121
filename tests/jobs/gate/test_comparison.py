"""The paired test, through `compare` and through a gate on a bot that lives elsewhere."""

from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from intentbench.core.rows import Row
from intentbench.metrics.statistics import paired_p_value
from tests.project import kinds

INTENTS = 10
ROWS = [Row(f"question {number}", f"intent_{number % INTENTS}") for number in range(200)]


@pytest.fixture
def save(project, cli, tmp_path_factory, monkeypatch):
    """Saves a run that is wrong on the given rows."""

    def save(name, wrong, rows=ROWS, *arguments):
        monkeypatch.setenv("INTENTBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        project.answer(rows, wrong)
        cli("run", project.write(rows), "--model", "remote", "--save", name, *arguments)
        return name

    return save


@given(lost=st.integers(0, 300), gained=st.integers(0, 300))
def test_p_is_the_exact_binomial_tail(lost, gained):
    flips = lost + gained
    tail = sum(comb(flips, each) for each in range(min(lost, gained) + 1)) / 2**flips
    assert paired_p_value(lost, gained) == pytest.approx(min(1, 2 * tail), rel=1e-9)


@pytest.mark.parametrize(
    ("lost", "gained", "p_value", "regression"),
    [(3, 1, 0.625, False), (12, 0, 2**-11, True), (0, 12, 2**-11, False), (0, 0, 1, False)],
)
def test_compare_and_the_gate_agree(project, cli, save, lost, gained, p_value, regression):
    before, after = ROWS[100 : 100 + gained], ROWS[:lost]
    outcome = cli("compare", save("old.json", before), save("new.json", after), "--json")
    expected = {"regression": regression, "lost": lost, "gained": gained, "p_value": p_value}
    assert {key: outcome.json[key] for key in expected} == pytest.approx(expected)
    assert outcome.status == regression

    project.answer(ROWS, before)
    project.init(ROWS, "remote")
    project.answer(ROWS, after)
    verdict = project.gate(ROWS)
    assert verdict.comparison.overall.p_value == pytest.approx(p_value)
    assert verdict.passed is not regression


def test_only_shared_utterances_are_paired_in_any_order(cli, save):
    old, new = save("old.json", [], ROWS[:150]), save("new.json", ROWS[147:], ROWS[:49:-1])
    result = cli("compare", old, new, "--json").json
    assert (result["paired"], result["lost"]) == (100, 3)


def test_duplicates_are_one_piece_of_evidence(cli, save):
    twins = [Row(ROWS[0].text + "!" * count, ROWS[0].intent) for count in range(12)]
    rows = ROWS[1:] + twins
    result = cli("compare", save("old.json", [], rows), save("new.json", twins, rows), "--json")
    assert (result.status, result.json["lost"]) == (0, 1)


def test_gains_elsewhere_do_not_hide_a_collapse(cli, save):
    old, new = save("old.json", ROWS[101:110]), save("new.json", ROWS[:90:INTENTS])
    result = cli("compare", old, new, "--json").json
    assert (result["p_value"], result["regression"], result["collapsed"]) == (1, True, ["intent_0"])
    printed = cli("compare", old, new).out
    assert 'bot.csv:2: "question 0" should be intent_0, but the bot now answers other' in printed


def test_a_drop_too_small_to_matter_passes(project, cli, save):
    old, new = save("old.json", []), save("new.json", ROWS[:12])
    assert cli("compare", old, new, "--min-drop", 0.06).status == 1
    assert cli("compare", old, new, "--min-drop", 0.07).status == 0

    project.answer(ROWS)
    project.init(ROWS, "remote")
    project.answer(ROWS, ROWS[:12])
    assert kinds(project.gate(ROWS)) == ["drop"]
    project.answer(ROWS)
    project.configure("min_drop = 0.07")
    project.gate(ROWS, update=True)
    project.answer(ROWS, ROWS[:12])
    assert project.gate(ROWS).passed


def test_too_little_data_is_said_to_be_so(project, cli, save):
    few = save("few.json", [], ROWS[:40])
    assert "too small" in cli("compare", few, few).err
    enough = save("enough.json", [])
    assert cli("compare", enough, enough).err == ""
    assert "at least 6 of its 40" in project.init(ROWS[:40], "remote").warnings[0]


def test_a_file_of_several_models_needs_one_named(cli, save):
    both = save("both.json", [], ROWS, "--model", "words")
    refused = cli("compare", both, both)
    assert refused.status == 2
    assert "remote, words" in refused.err
    assert cli("compare", both, both, "--model", "words").status == 0


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["absent.json"], "absent.json: cannot be read"),
        (["bot.csv"], "bot.csv: is not a complete"),
        (["other.json"], "share no utterance"),
        (["old.json", "--alpha", "0"], "--alpha is 0"),
    ],
)
def test_what_cannot_be_compared_is_bad_input(cli, save, arguments, problem):
    save("other.json", [], ROWS[100:])
    outcome = cli("compare", save("old.json", [], ROWS[:100]), *arguments)
    assert outcome.status == 2
    assert problem in outcome.err
