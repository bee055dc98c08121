import pytest
from hypothesis import given
from hypothesis import strategies as st

from intentbench.models.kernel.spelling import Speller

BOT = [
    "where is my card",
    "my card has not arrived",
    "I want a refund for my order",
    "change my password",
    "what is the interest on my account",
    "book a table at Zorblax",
    "tell me whether I can withdraw money",
]


@pytest.fixture(scope="module")
def repair():
    return Speller(Speller.count(BOT), {"kia"}.__contains__).repair


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("change my pasword", "change my password"),
        ("I want a reffund!", "I want a refund!"),
        ("where is my crad?", "where is my card?"),
        ("my crd, my accoumt (and my oredr)", "my card, my account (and my order)"),
        ("can I widraw money", "can I withdraw money"),
        ("a table at zorbalx", "a table at zorblax"),
        ("Hello. Chnage my password", "Hello. change my password"),
        ("CHANGE MY PASWORD", "CHANGE MY password"),
    ],
)
def test_a_typo_in_one_of_the_bots_words_is_mended(repair, typed, meant):
    assert repair(typed) == meant


def test_a_short_word_with_another_letter_is_a_doubtful_repair(repair):
    typed = "my pasword, my carf and my oredr"

    assert repair(typed) == "my password, my card and my order"
    assert repair(typed, doubtful=False) == "my password, my carf and my order"


def test_an_off_topic_word_is_restored_and_not_drawn_to_the_bots_words(repair):
    assert repair("the weatehr in the mountians") == "the weather in the mountains"


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("my cart is refined, older and a border", id="real words"),
        pytest.param("dont pay, it's kia", id="a contraction, and a word of the encoder's"),
        pytest.param("send it to Refundo and Carda at the CRD", id="names"),
        pytest.param("Marek lost it", id="a name that starts the sentence"),
        pytest.param("open pinterest and gaana for janes", id="names in small letters"),
        pytest.param("pay by venmo or revolut for my lyrica", id="brands that are near a word"),
        pytest.param("order 1234 crad2 4crad crad_x", id="numbers and codes"),
        pytest.param("crad@oredr.com @crad #crad http://crad.com/oredr crad.com", id="addresses"),
        pytest.param("mera oredr kyun nahi aaya bhai", id="another language"),
        pytest.param("где моя crádo 我的卡", id="other scripts"),
        pytest.param("", id="nothing"),
        pytest.param("a" * 100_000 + "1", id="one endless word"),
    ],
)
def test_what_is_not_a_typo_is_left_alone(repair, text):
    assert repair(text) == text


def test_the_order_of_the_training_rows_settles_no_tie():
    rows = ["zrack my parcel", "zrick my parcel"]

    spellers = [Speller(Speller.count(each), set().__contains__) for each in (rows, rows[::-1])]

    assert [each.repair("zrck") for each in spellers] == ["zrack", "zrack"]


@given(st.text(st.sampled_from("acdr oe1.@'CÉ\n"), max_size=30))
def test_only_letters_ever_change(repair, text):
    def others(text):
        return [char for char in text if not (char.isascii() and char.isalpha()) and char != "'"]

    assert others(repair(text)) == others(text)
