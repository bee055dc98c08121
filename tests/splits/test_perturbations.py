"""The changes that the robustness tests make to a row."""

import re
import string
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import intentbench
from intentbench.core.errors import InputError
from intentbench.core.rows import Row, normalise
from intentbench.registry.datasets import PERTURBATIONS
from intentbench.splits.perturbations import perturb, perturbed
from tests.parrot import dataset

KINDS = st.sampled_from(PERTURBATIONS)
WORDS = st.lists(st.text(string.ascii_lowercase, min_size=1, max_size=9), min_size=1, max_size=25)
MESSAGE = "I don't know where my 2 cards are, they were due at 7:30."


def slip(word, typed):
    """Which single typo turns `word` into `typed`, if any does."""
    places = range(len(word))
    if typed in {word[:at] + word[at + 1 :] for at in places}:
        return "dropped"
    if typed in {word[: at + 1] + word[at:] for at in places}:
        return "doubled"
    if typed in {word[:at] + word[at : at + 2][::-1] + word[at + 2 :] for at in places}:
        return "swapped"
    if len(typed) == len(word) and sum(map(str.__ne__, word, typed)) == 1:
        return "replaced"
    return None


def mistyped(words, seed):
    typed = perturb(" ".join(words), "typos", seed).split()
    return [pair for pair in zip(words, typed, strict=True) if pair[0] != pair[1]]


@given(words=WORDS, seed=st.integers())
def test_three_in_ten_longer_words_get_one_typo(words, seed):
    changed = mistyped(words, seed)

    assert abs(len(changed) - 0.3 * sum(len(word) >= 4 for word in words)) < 1
    assert all(len(word) >= 4 and slip(word, typed) for word, typed in changed)


@pytest.mark.parametrize("words", [["balance"], ["проверь", "мой", "баланс"]])
def test_short_messages_get_typos_at_the_same_rate_and_of_every_kind(words):
    slips = Counter(slip(*pair) for seed in range(1500) for pair in mistyped(words, seed))

    longer = sum(len(word) >= 4 for word in words)
    assert slips.total() / 1500 / longer == pytest.approx(0.3, abs=0.03)
    assert set(slips) == {"dropped", "doubled", "swapped", "replaced"}


def test_every_machine_makes_the_same_changes():
    assert {kind: perturb(MESSAGE, kind) for kind in PERTURBATIONS} == {
        "typos": "I don't know were my 2 cards are, they were due at 7:30.",
        "case": "I Don't Know Where My 2 Cards Are, They Were Due At 7:30.",
        "punctuation": "I dont know where my 2 cards are they were due at 7:30...",
        "fillers": "um, I don't know where my 2 cards are, they were due at 7:30.",
        "numbers": "I don't know where my 8 cards are, they were due at 3:30.",
        "robustness": "Um, I Dont Know Were My 8 Cards Are They Were Due At 3:30...",
    }


@given(text=st.text(min_size=1), kind=KINDS, seed=st.integers())
def test_any_text_keeps_its_label_its_place_and_some_content(text, kind, seed):
    row = perturbed(Row(text, "zoo", "bot.csv", 7), kind, seed)

    assert (row.intent, row.place, row.unperturbed.text) == ("zoo", "bot.csv:7", text)
    assert (row.original is None) == (row.text == text)
    assert row.text.strip() or not text.strip()


@pytest.mark.parametrize("kind", ["case", "punctuation"])
@pytest.mark.parametrize("text", [MESSAGE, "Is C# 1.50, or -5%?", "Где моя карта?"])
def test_case_and_punctuation_change_nothing_else(text, kind):
    changed = {perturb(text, kind, seed) for seed in range(20)}

    assert text not in changed
    assert {normalise(each) for each in changed} == {normalise(text)}


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("2 at 7:30 in 2024", r"[3-9] at [2-689]:30 in 202[2-35-9]"),
        ("my mp3 on the 21st", "my mp3 on the 21st"),
        ("等了３天", "等了[２４-９]天"),
        ("بطاقة ٥", "بطاقة [٢-٤٦-٩]"),
    ],
)
def test_a_number_stays_a_number_of_its_shape_and_script(text, pattern):
    assert all(re.fullmatch(pattern, perturb(text, "numbers", seed)) for seed in range(20))


@pytest.mark.parametrize(
    "text", ["где моя карта", "我的卡在哪里", "カードは何処", "मेरी जानकारी बताइए", "أين بطاقتي"]
)
@pytest.mark.parametrize("kind", ["typos", "fillers"])
def test_other_scripts_are_changed_and_gain_no_latin_letter(text, kind):
    changed = {perturb(text, kind, seed) for seed in range(20)}

    assert changed - {text}
    assert not re.search("[A-Za-z]", "".join(changed))


def test_a_script_with_no_fillers_is_left_alone():
    assert perturb("სად არის ბარათი", "fillers") == "სად არის ბარათი"


def test_a_misspelt_kind_gets_a_suggestion():
    with pytest.raises(InputError, match='Did you mean "typos"'):
        perturb("hello", "typo")


@pytest.mark.parametrize(
    ("training", "plain"), [("full", "full"), ("3-shot", "full"), ("kumar-1-shot", "gfsid")]
)
def test_a_split_has_the_same_rows_but_for_their_text(training, plain):
    before, after = (intentbench.load_split(f"example/{training}/{t}") for t in (plain, "typos"))

    assert after.name == f"example/{training}/typos"
    assert (after.train, after.candidates) == (before.train, before.candidates)
    assert [(row.text, row.intent, row.place) for row in after.test] == [
        (perturb(row.text, "typos"), row.intent, row.place) for row in before.test
    ]


def test_a_projects_own_test_set_keeps_its_name(project):
    entry = dataset("mine", [("some longer words", "zoo")])
    project(
        f'{entry}[splits."mine/case"]\nkind = "test"\nlayout.kind = "delimited"\n'
        'files = "mine-test.csv"'
    )

    assert [row.text for row in intentbench.load_split("mine/full/case").test] == [
        "some longer words"
    ]
