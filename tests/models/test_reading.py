"""Confidence rests on what the model really read."""

import pytest

import intentbench
from intentbench.models.lexical import plain

BOT = {
    "affirm": ["yes", "yeah", "sure", "ok", "that's right", "👍"],
    "deny": ["no", "nope", "no thanks", "not really", "I don't want that"],
    "cancel": ["cancel my order", "stop the order", "call off my purchase", "cancel order 52"],
    "refund": ["refund please", "I want my money back", "give me a refund", "pay me back"],
    "track": ["where is my parcel", "track order 88213", "has it shipped", "it is late"],
    "thanks": ["thanks", "thank you", "cheers", "much appreciated"],
}
RAMBLING = "we spent the whole summer by the lake with my sister and her three noisy children "


@pytest.fixture(scope="module", params=["fast", "fast-v1"])
def bot(request, encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bot") / "model"
    intentbench.train(BOT, folder, request.param, threshold=0.5)
    return intentbench.load_model(folder)


def intents(bot, *texts):
    return [each.intent for each in bot.predict(texts)]


def test_an_unknown_symbol_is_like_itself_alone(bot):
    assert intents(bot, "👍", "👍👍", "👍🏽") == ["affirm"] * 3
    assert intents(bot, "👎", "🛑", "❌") == [None] * 3
    assert intents(bot, "cancel my order😡", "cancel my order 😡 😡 😡") == ["cancel"] * 2


def test_traffic_finds_an_unknown_symbol_unfamiliar(encoder):
    assert intentbench.traffic(["👎", "🛑", "❌"], BOT, threshold=0).unfamiliar == 1
    assert intentbench.traffic(["👍"], BOT, threshold=0).unfamiliar == 0


def test_full_width_letters_get_the_plain_forms_answer(bot):
    wide, usual = bot.predict(["ｒｅｆｕｎｄ ｐｌｅａｓｅ", "refund please"])

    assert wide == pytest.approx(usual)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("أُرِيدُ طَلَبِي", "أريد طلبي"),
        ("شـــكرا", "شكرا"),
        ("שָׁלוֹם", "שלום"),
        ("re\u200bfund\u00a0cafe\u0301", "refund café"),
        ("\u200b", "\u200b"),
    ],
)
def test_what_changes_only_the_look_is_dropped(typed, read):
    assert plain(typed) == read


@pytest.mark.parametrize("text", ["well… it's 20° and £5™", "मेरा ऑर्डर कहाँ है", "ไม่ใช่", "niño"])
def test_ordinary_text_is_read_as_typed(text):
    assert plain(text) == text


def test_tfidf_ignores_vowel_marks(tmp_path):
    rows = {"cancel": ["الغاء طلبي"], "track": ["اين شحنتي"]}
    bot = intentbench.train(rows, tmp_path / "model", "tfidf")

    marked, bare = bot.predict(["طَلَبِي", "طلبي"])

    assert marked == bare


@pytest.mark.parametrize(
    "text",
    [
        f"{RAMBLING * 12}. Please cancel my order.",
        f"{RAMBLING * 12} anyway please cancel my order",
        f"Hi.\n{RAMBLING * 9}. I need you to cancel my order. {RAMBLING * 9}. Thanks.",
    ],
    ids=["at the end", "with no punctuation", "in the middle"],
)
def test_a_request_in_a_long_message_is_read(bot, text):
    assert intents(bot, "ok", text, RAMBLING * 12) == ["affirm", "cancel", None]
    assert bot.rank([text], 1)[0][0].intent == "cancel"


def test_a_bare_number_is_refused_unless_an_example_is_one(bot, tmp_path):
    taught = intentbench.train(BOT | {"number": ["4471", "90210", "73"]}, tmp_path / "model")

    assert intents(bot, "88213", "52", "#4471-2") == [None] * 3
    assert taught.predict(["5512"])[0] == ("number", pytest.approx(1, abs=0.2))


def test_one_negated_example_does_not_excuse_forbidding_the_intents_own_act(encoder, tmp_path):
    """The bundled bot's `cancel_membership` has negated examples, but not of "cancel"."""
    model = intentbench.train("example", tmp_path / "model")

    assert intents(model, "do not cancel my membership", "cancel my membership") == [
        None,
        "cancel_membership",
    ]


def test_declining_is_doubted_unless_the_intent_has_a_negated_example(bot):
    assert intents(bot, "don't cancel my order", "I do not want a refund") == [None] * 2
    assert intents(bot, "I don't want this", "it hasn't shipped") == ["deny", "track"]
