"""Formats with an utterance on each line, and references between `.lu` files."""

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.formats.reader import read_rows

ROWS = [("hi, Bo", "Greet_User"), ("hello, you", "Greet_User"), ("bye, now", "Say_Bye")]


@pytest.mark.parametrize(
    "line",
    [
        "__label__{1} {0}",
        "__label__{1}\t{0}",
        "{0} __label__{1}",
        "__label__{1} , {0}",
        '__label__{1},"{0}"',
    ],
)
@pytest.mark.parametrize("name", ["bot.train", "bot.csv"])
def test_fasttext(write, read, line, name):
    assert read(write(name, "\n".join(line.format(*row) for row in ROWS))) == ROWS


def test_a_fasttext_line_with_several_labels_or_none_is_reported(write, read):
    path = write("a.txt", "__label__a hi\n__label__a __label__b both\nneither\n")
    with pytest.warns(DataWarning) as caught:
        assert read(path) == [("hi", "a")]
    assert ["several labels" in str(caught[0].message), ":3:" in str(caught[1].message)] == [
        True
    ] * 2


FOLDERS = {
    "seq.in": {
        "train/seq.in": "hi, Bo\nhello, you\nbye, now\n",
        "train/label": "Greet_User\nGreet_User\nSay_Bye\n",
        "train/seq.out": "O O\nO O\nO O\n",
        "intent_label.txt": "UNK\nGreet_User\nSay_Bye\n",
    },
    "botium": {
        "a.utterances.txt": "Greet_User\nhi, Bo\n\nhello, you\n",
        "b.utterances.txt": "Say_Bye\nbye, now",
        "a.convo.txt": "greet\n\n#me\nGreet_User\n",
    },
    "alexa": {
        "SampleUtterances.txt": "Greet_User hi, {Bo|Name}\nGreet_User\thello, {you}\n"
        "\nSay_Bye bye, now",
        "IntentSchema.json": {"intents": [{"intent": "Greet_User"}]},
        "LIST_OF_NAMES.txt": "Bo\nAnn Lee\n",
    },
}


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_of_text_files(write_many, read, name):
    assert read(write_many(FOLDERS[name] | {"notes.txt": b"caf\xe9\n"})) == ROWS


def test_seq_in_needs_a_label_for_each_line(write, read):
    path = write("seq.in", "hi\nbye\n")
    with pytest.raises(InputError, match='no file "label"'):
        read(path)
    write("label", "greet\n")
    with pytest.raises(InputError, match=r"has 2 lines, but .*label has 1"):
        read(path)


def test_the_first_word_of_a_sentence_is_no_intent(write, read):
    with pytest.raises(InputError, match="one column"):
        read(write("SampleUtterances.txt", "What is this\nWhat is that\nTell me more\n"))


SHARED = "# Greeting\n- hiya\n- hi [there]\n# Weather\n- is it sunny\n"


@pytest.mark.parametrize(
    ("target", "texts"),
    [
        ("../shared.lu#Greeting", ["hiya", "hi"]),
        ("../shared.lu#Greeting*utterances*", ["hiya"]),
        ("../shared.lu#*patterns*", ["hi"]),
        ("../shared.lu#*utterancesAndPatterns*", ["hiya", "hi", "is it sunny"]),
        ("../loop.lu#Round", ["again"]),
    ],
)
def test_a_reference_gives_its_lines_to_the_intent_that_holds_it(write, target, texts):
    write("shared.lu", SHARED)
    write("loop.lu", "# Round\n- again\n- [back](bot/root.lu#Welcome)\n")
    rows = read_rows(write("bot/root.lu", f"# Welcome\n- [more]({target})\n"))
    assert [(row.text, row.intent) for row in rows] == [(text, "Welcome") for text in texts]
    assert not any(row.file.endswith("root.lu") for row in rows)


def test_references_are_followed_in_a_folder(write_many, read):
    bot = {"root.lu": "[all](shared.lu)\n# None\n- [a](./shared.lu#Weather)\n", "shared.lu": SHARED}
    assert read(write_many(bot))[0] == ("is it sunny", None)


@pytest.mark.parametrize("target", ["gone.lu#Greeting", "shared.lu#Gone", "shared.lu#?"])
def test_a_reference_that_leads_nowhere_is_reported(write_many, read, target):
    with pytest.warns(DataWarning, match=r"root\.lu:2: this reference leads to no"):
        read(write_many({"root.lu": f"# a\n- [b]({target})\n", "shared.lu": SHARED}))


def test_a_chain_of_references_has_a_limit(write, read):
    chain = "".join(f"# i{number}\n- [next](#i{number + 1})\n" for number in range(200))
    with pytest.raises(InputError, match="100 levels of nesting"):
        read(write("a.lu", chain))


@pytest.mark.parametrize(
    ("switches", "intents"),
    [
        ("", ["ByDate", "ByPlace", "Help"]),
        ("> !# @enableSections = true", ["Book", "Book", "Help"]),
        (
            "> !# @enableSections = true\n> !# @enableMergeIntents = false",
            ["Book.ByDate", "Book.ByPlace", "Help"],
        ),
    ],
)
def test_sections(write, read, switches, intents):
    text = f"{switches}\n# Book\n## ByDate\n- a\n- b\n## ByPlace\n- c\n- d\n# Help\n- e\n- f\n"
    assert [intent for _, intent in read(write("a.lu", text))][::2] == intents
