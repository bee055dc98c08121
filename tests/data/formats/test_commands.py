"""The readers as the commands use them."""

import re
import tomllib
from pathlib import Path

import pytest

import intentbench
from intentbench.core.errors import InputError
from intentbench.data.formats.reader import read_rows
from intentbench.data.outputs import Output
from intentbench.registry.loading import load_registry
from tests.data.formats.test_entries import HELPDESK

TRACK = [
    "where is my parcel",
    "track my parcel",
    "find my parcel",
    "is my parcel late",
    "parcel status",
]
REFUND = [
    "i want a refund",
    "refund my money",
    "give me a refund",
    "refund please",
    "start a refund",
]
PACKED = f"intent,patterns\ntrack,{'|'.join(TRACK)}\nrefund,{'|'.join(REFUND)}\n"
NLU = "nlu:\n" + "".join(
    f"- intent: {intent}\n  examples: |\n" + "".join(f"    - {text}\n" for text in texts)
    for intent, texts in (("track", TRACK), ("refund", REFUND))
)
TEST = "utterance,label\nmy parcel is where,track\na refund now,refund\n"


@pytest.fixture(autouse=True)
def _no_unexpected_warning(tmp_path, monkeypatch):
    """A command prints its warnings."""
    monkeypatch.chdir(tmp_path)


def test_init_shows_a_guess_once_and_pins_it(write, cli):
    write("bot.csv", PACKED)
    done = cli("init", "bot.csv", "--model", "tfidf")
    assert "Read bot.csv as csv: 10 rows (10 in 2 intents" in done.out
    assert 'bot.csv:2  "where is my parcel" -> track' in done.out
    assert done.err.count("read as several utterances") == 1
    [pin] = tomllib.loads(Path("intentbench.toml").read_text())["gates"]["bot"]["per_file"]
    assert (pin["path"], pin["split_cells"]) == ("bot.csv", "|")

    # Unpinned, a new column called "text" would be taken for the utterances.
    write("bot.csv", PACKED.replace("patterns", "patterns,text"))
    assert cli("show", "bot.csv").status == 2
    assert intentbench.gate().passed


@pytest.mark.parametrize("at_first", [True, False])
def test_a_test_set_in_another_format_than_the_pinned_one(write, cli, at_first):
    write("data/nlu.yml", NLU)
    write("test.csv", TEST)
    assert cli("init", "data", "--model", "tfidf", *["--test", "test.csv"] * at_first).status == 0
    config = Path("intentbench.toml")
    assert tomllib.loads(config.read_text())["gates"]["bot"]["format"] == "rasa-yaml"
    if not at_first:
        config.write_text(f'{config.read_text()}test = "test.csv"\n')
    assert intentbench.gate(update=True).metrics["accuracy"] == 1


def test_commands_know_a_projects_own_format(write, cli):
    write("bot.json", HELPDESK)
    assert cli("show", "bot.json").status == 2
    entry = 'texts = "bot.topics.*.samples.*.body"\nintent = "bot.topics.*.id"'
    write("intentbench.toml", f"[formats.desk]\n{entry}")
    for flags in ([], ["--format", "desk"], ["--text-column", "1"]):
        assert cli("show", "bot.json", "--json", *flags).json["utterances"] == 3


def test_convert_counts_the_annotations_that_it_leaves_behind(write, cli):
    write("nlu.yml", NLU.replace("my parcel", "my [parcel](item)"))
    assert "annotations (4)" in cli("convert", "nlu.yml", "out.csv").err
    assert cli("convert", "out.csv", "out.yml").err == ""


@pytest.mark.parametrize(("key", "added"), [("per_file", 2), ("leave_out", 0)])
def test_a_new_file_that_a_gate_does_not_read_is_an_error(write, cli, key, added):
    write("data/nlu.yml", NLU)
    assert cli("init", "data", "--model", "tfidf").status == 0
    write("data/more.csv", TEST)
    with pytest.raises(InputError, match=r"more\.csv: is csv") as caught:
        intentbench.gate()

    # Each piece of the error's advice works as it is written.
    item = re.search(rf"adding (\{{.*\}}|\S+) to {key}", str(caught.value))[1]
    config = Path("intentbench.toml")
    config.write_text(config.read_text().replace("leave_out = []", f"{key} = [{item}]"))
    options = load_registry().gates["bot"].read_options
    assert len(read_rows(Path("data"), options)) == 10 + added


def test_a_pinned_table_of_a_folder_cannot_drop_out(write, cli):
    write("data/nlu.yml", NLU)
    write("data/more.csv", TEST)
    write("data/unknown.json", {"topics": [{"examples": ["hi there"]}]})
    assert "unknown.json" in cli("init", "data", "--model", "tfidf").err
    assert load_registry().gates["bot"].leave_out == ("unknown.json",)
    assert intentbench.gate().passed
    write("data/more.csv", TEST.replace("utterance", "sentence"))
    with pytest.raises(InputError, match=r'more\.csv: has no column "utterance"'):
        intentbench.gate()


def test_no_output_goes_where_a_projects_own_format_would_read_it(write):
    write("data/nlu.yml", NLU)
    Output("data/a.desk", reads=[Path("data")])
    write("intentbench.toml", '[formats.desk]\ntexts = "{intent}.*"\nextra_files = "*.desk"')
    with pytest.raises(InputError, match="would be read as data"):
        Output("data/a.desk", reads=[Path("data")])
