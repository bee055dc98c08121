from pathlib import Path

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.formats.folders import would_read
from intentbench.data.formats.reader import read_rows

NLU = "nlu:\n- intent: greet\n  examples: |\n    - hi\n"
HI = [("hi", "greet")]
RECORDS = [{"text": "hi", "intent": "greet"}]


def test_a_project_gives_only_its_training_data(write_many):
    project = write_many(
        {
            "data/nlu.yml": NLU,
            "data/stories.yml": "stories:\n- story: a\n  steps:\n  - intent: greet\n",
            "domain.yml": "intents:\n- greet\n",
            "endpoints.yml": "nlu:\n  url: somewhere\n",
            "empty.yml": "",
            "README.md": "## intent:example\n- not data\n",
            "docs/guide.md": "# Guide\n- a point\n```\n## intent:example\n- not data\n```\n",
            "requirements.txt": "rasa>=3,<4\n",
            "intentbench.toml": 'data = "."\n',
            "intentbench-baseline.json": RECORDS,
            "saved-run.json": {"format": "intentbench run", "rows": RECORDS},
            "package.json": {"files": ["a"], "keywords": ["b"]},
            ".git/nlu.yml": NLU,
            "__MACOSX/data/._nlu.yml": b"\0\5",
            "~$sheet.xlsx": b"lock",
            "node_modules/bot/nlu.yml": NLU,
        }
    )
    [row] = read_rows(project)
    assert (row.text, row.file, row.line) == ("hi", str(project / "data/nlu.yml"), 4)


def test_a_row_keeps_the_path_as_it_was_given(write, tmp_path, monkeypatch):
    write("data/nlu.yml", NLU)
    monkeypatch.chdir(tmp_path)
    assert read_rows(Path("data"))[0].file == str(Path("data/nlu.yml"))


def test_formats_mix_and_the_format_option_picks_among_them(write_many, read):
    folder = write_many(
        {"b.CSV": "text;intent\nciao;bye\n", "a.yml": NLU, "c.tsv": "label\ttext\nbye\tlater\n"}
    )
    assert read(folder) == [*HI, ("ciao", "bye"), ("later", "bye")]
    with pytest.warns(DataWarning, match=r"[bc]\.(CSV|tsv): is csv, and only .* rasa-yaml"):
        assert read(folder, format="rasa-yaml") == HI


def test_tables_with_no_header_are_read_when_there_is_no_export(write_many, read):
    folder = write_many({"a.csv": "hi you,greet\nhello,greet\n", "b.csv": "bye now,bye\nciao,bye"})
    assert [intent for _, intent in read(folder)] == ["greet", "greet", "bye", "bye"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cities.csv", "Oslo,NO\nBergen,NO\n", "no header names a text"),
        ("results.csv", "text,intent,predicted\nhi,greet,bye\n", "holds predictions"),
        ("errors.json", [{"text": "a", "intent": "b", "intent_prediction": {}}], "predictions"),
        ("old.zip", b"PK", "not opened in a folder"),
        ("tsconfig.json", '{"a": 1 // a comment\n}', "not valid JSON"),
    ],
)
def test_a_doubtful_file_is_left_out_with_a_warning(write_many, read, name, content, message):
    with pytest.warns(DataWarning, match=f"Left out .*{name}.*{message}"):
        assert read(write_many({"nlu.yml": NLU, name: content})) == HI


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("more.yml", "nlu:\n- intent: a\n examples: b\n"),
        ("more.json", '{"intents": ['),
        ("intents/a_usersays_en.json", '[{"data": '),
        ("more.csv", 'text,intent\n"open,a\n'),
        ("more.jsonl", '{"text": "a", "label": "b"}\n{'),
    ],
)
def test_damaged_training_data_stops_the_whole_read(write_many, read, name, content):
    with pytest.raises(InputError, match=rf"{Path(name).name}:\d"):
        read(write_many({"nlu.yml": NLU, name: content}))


def test_a_folder_with_no_utterances_says_what_it_left_out(write_many, read):
    with pytest.raises(InputError, match=r"no labelled utterances. Left out .*a\.csv.*one column"):
        read(write_many({"a.csv": "one\ntwo\n"}))


def test_a_link_that_loops_is_followed_once(write, read, tmp_path):
    write("bot/nlu.yml", NLU)
    (tmp_path / "bot/again").symlink_to(tmp_path / "bot")
    assert read(tmp_path / "bot") == HI


def test_a_missing_path_is_an_error(read, tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: cannot read"):
        read(tmp_path / "gone.csv")


def test_a_zip_writes_nothing_wherever_its_members_point(write_zip, read, tmp_path):
    (tmp_path / "inner").mkdir()
    archive = write_zip("inner/bot.zip", {"../up.yml": NLU, f"{tmp_path}/absolute.yml": NLU})
    assert read(archive) == HI * 2
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "inner", archive]


def test_a_zip_that_is_cut_short_is_an_error(write, write_zip, read):
    whole = write_zip("whole.zip", {"nlu.yml": NLU}).read_bytes()
    with pytest.raises(InputError, match=r"cut\.zip: cannot unpack"):
        read(write("cut.zip", whole[:-30]))


@pytest.mark.parametrize("root", ["", "bots/shop/"])
def test_the_root_of_a_rasa_project_gives_its_data_folder(write_many, read, root):
    files = {
        "data/nlu.yml": NLU,
        "train_test_split/training_data.yml": NLU,
        "tests/test_nlu.yml": NLU,
        "results/intent_report.json": {"greet": {"precision": 1}},
        "actions/intents.json": '{"intents": [',
    }
    with pytest.warns(DataWarning, match=r"left out .*test_nlu\.yml, .*training_data\.yml, since"):
        assert read(write_many({root + name: text for name, text in files.items()})) == HI


OLD = "nlu:\n- intent: hello\n  examples: |\n    - good day\n"


@pytest.mark.parametrize("folder", ["bot", "bot/data"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("nlu.txt", OLD),
        ("nlu.csv", "text,intent\ngood day,hello\n"),
        ("nlu.md", "## intent:hello\n- good day\n"),
    ],
)
def test_a_file_that_rasa_does_not_read_is_skipped(write, read, tmp_path, folder, name, content):
    write("bot/domain.yml", "intents: [greet]\n")
    write("bot/data/nlu.yml", f'version: "3.1"\n{NLU}')
    write(f"bot/data/{name}", content)

    with pytest.warns(DataWarning, match=f"Left out .*{name}: this project's Rasa does not read"):
        assert read(tmp_path / folder) == HI


def test_rasa_2_reads_markdown_and_a_pin_includes_a_table(write_many, read):
    files = {"nlu.yml": NLU, "a.md": "## intent:a\n- b\n", "c.csv": "text,intent\nd,c\n"}
    bot = write_many({"domain.yml": "intents: []\n"} | {f"data/{k}": v for k, v in files.items()})

    assert read(bot, per_file=[{"path": "c.csv", "format": "csv"}]) == [("b", "a"), ("d", "c"), *HI]


def test_an_export_under_a_text_suffix_counts_only_alone(write_many, read):
    assert read(write_many({"old.txt": OLD})) == [("good day", "hello")]
    with pytest.warns(DataWarning, match=r"old\.txt: is rasa-yaml under another suffix"):
        assert read(write_many({"old.txt": OLD, "nlu.yml": NLU})) == HI


def test_show_lists_the_files_that_were_skipped(write_many, cli):
    bot = write_many({"nlu.yml": NLU, "notes.docx": "hi"})

    assert cli("show", bot, "--json").json["skipped"] == [str(bot / "notes.docx")]
    assert "notes.docx" in "".join(cli("show", bot).out.split())


def test_a_project_that_keeps_its_examples_outside_data_is_read_whole(write_many, read):
    files = {"nlu.yml": NLU, "domain.yml": "intents: []\n", "data/stories.yml": "stories: []\n"}
    assert read(write_many(files)) == HI


def test_what_intentbench_wrote_is_never_training_data(write_many, read):
    run = {"format": "intentbench run", "intents": [{"name": "a", "examples": ["b"]}]}
    assert read(write_many({"nlu.yml": NLU, "run.json": run})) == HI


@pytest.mark.parametrize(
    ("folder", "file", "expected"),
    [
        ("bot/data", "bot/data/de.csv", True),
        ("bot/data", "bot/data/new/deeper/de.YML", True),
        ("bot/data", "bot/data/../data/nlu.yml", True),
        ("bot/data", "linked/de.csv", True),
        ("bot/data", "bot/data/report.html", False),
        ("bot/data", "bot/data/.cache/de.csv", False),
        ("bot/data", "bot/de.csv", False),
        ("bot", "bot/data/de.csv", True),
        ("bot", "bot/de.csv", False),
        ("bot/data/nlu.yml", "bot/data/de.csv", False),
    ],
)
def test_whether_a_new_file_would_be_read(write, tmp_path, folder, file, expected):
    write("bot/data/nlu.yml", NLU)
    write("bot/domain.yml", "intents: []\n")
    (tmp_path / "linked").mkdir()
    (tmp_path / "bot/data/more").symlink_to(tmp_path / "linked")
    assert would_read(tmp_path / folder, tmp_path / file) is expected


def test_a_folder_with_no_utterances_lists_the_files_that_were_not_read(write_many):
    folder = write_many({"domain.yml": "intents:\n- greet\n", "notes/bot.docx": "hi"})

    with pytest.raises(InputError, match=r"were not read: domain\.yml, notes/bot\.docx\.$"):
        read_rows(folder)
