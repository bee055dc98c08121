"""The account of a reading, and the options that pin it."""

import warnings

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.formats.reader import pinned, read, read_rows
from intentbench.registry.base import ReadOptions

NLU = "nlu:\n- intent: greet\n  examples: |\n    - hi [Bo](name) of [Oslo](city)\n    - hello\n"
GUESSED = {
    "packed.csv": "intent,text\ngreet,hi|hello\nbye,ciao|later\n",
    "columns.csv": "track,refund\ntrack it,refund it\nwhere is it,money back\n",
    "groups.csv": "intent,text\ngreet,hi\n,hello\nbye,ciao\n,later\n",
    "header.csv": "maneno,lengo\nhi you,a\nhello,a\nyo there,a\nbye now,b\nciao,b\nso long,b\n",
    "plain.csv": "hi you,greet\nhello,greet\nbye now,bye\nciao,bye\n",
    "nlu.yml": NLU,
}


def pin(folder, *paths):
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        readings = [read(path) for path in paths]
    return pinned(ReadOptions(), readings, folder), [reading.rows for reading in readings]


@pytest.mark.parametrize("name", GUESSED)
@pytest.mark.parametrize("as_folder", [False, True])
def test_a_pinned_reading_gives_the_same_rows_with_nothing_to_guess(
    write, tmp_path, name, as_folder
):
    file = write(f"data/{name}", GUESSED[name])
    path = file.parent if as_folder else file
    options, [rows] = pin(tmp_path, path)
    assert options != ReadOptions()
    assert read_rows(path, options) == rows


def test_training_and_test_files_are_pinned_apart(write, tmp_path):
    paths = [write(name, content) for name, content in GUESSED.items()]
    options, rows = pin(tmp_path, *paths)
    assert [read_rows(path, options) for path in paths] == rows


def test_an_edit_cannot_change_a_pinned_reading(write, tmp_path):
    path = write("a.csv", "text,label\nhi,a\nbye,b\n")
    options, _ = pin(tmp_path, path)
    write("a.csv", "text,label,intent\nhi|ho,a,x\nbye|ciao,b,y\n")
    assert [(row.text, row.intent) for row in read_rows(path, options)] == [
        ("hi|ho", "a"),
        ("bye|ciao", "b"),
    ]
    write("a.csv", "text,topic\nhi,a\nbye,b\n")
    with pytest.raises(InputError, match='has no column "label"'):
        read_rows(path, options)


def test_the_account_holds_every_file_and_counts_annotations(write_many):
    folder = write_many({"nlu.yml": NLU, "domain.yml": "intents: [greet]\n", "run.py": ""})
    reading = read(folder)
    assert (reading.formats, reading.annotations) == ({"rasa-yaml": 1}, 2)
    assert reading.ignored == [folder / "domain.yml", folder / "run.py"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("more.yml", "topics:\n- title: bye\n  examples: [see you]\n"),
        ("more.json", {"bye": ["see you"], "thank": ["thank you"]}),
        ("more.json", {"rows": [{"text": "ciao", "intent": "bye"}]}),
        ("more.json", [["ciao", "bye"]]),
        ("more.txt", "text,intent\nciao,bye\n"),
    ],
)
def test_a_file_that_seems_to_hold_utterances_is_never_skipped_in_silence(
    write_many, name, content
):
    with pytest.warns(DataWarning, match=f"Left out .*{name}"):
        assert len(read_rows(write_many({"nlu.yml": NLU, name: content}))) == 2


@pytest.mark.parametrize("name", ["more.yml", "more.csv"])
def test_a_file_that_git_lfs_did_not_fetch_is_an_error(write_many, name):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"
    with pytest.raises(InputError, match="git lfs pull"):
        read_rows(write_many({"nlu.yml": NLU, name: pointer}))


def test_a_bot_that_is_kept_twice_is_a_warning(write_many):
    nlu = f"{NLU}    - yo\n"
    with pytest.warns(DataWarning, match=r"repeat the rows .*old\.yml"):
        read_rows(write_many({"nlu.yml": nlu, "old.yml": nlu}))
