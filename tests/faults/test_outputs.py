"""No output replaces an input, and a rewritten file is the old one or the new one."""

import os
import shutil
import stat
import tempfile
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

import intentbench
from intentbench.core.errors import InputError
from intentbench.data.outputs import Output
from tests import toys
from tests.project import project  # noqa: F401

ROWS = toys.bot(count=6)
TFIDF = ("--model", "tfidf")
BARE_REPORT = (*TFIDF, "--skip", "audit", "--skip", "curves", "--skip", "papers")
posix = pytest.mark.skipif(os.name != "posix", reason="it needs modes and links")


@pytest.fixture
def bot(project):  # noqa: F811
    project.write(ROWS)
    project.write(ROWS[::3], "test.csv")
    project.write(ROWS, "data/en.csv")
    with project.config.open("a") as config:
        config.write('[datasets.mine]\ntrain = "data"\ntest = "test.csv"\n')
        config.write('[models.own]\nclass = "own_model:Own"\nsettings.notes = "notes.json"\n')
    Path("own_model.py").write_text(
        "from tests.toys import Words\nclass Own(Words):\n    def __init__(self, notes): pass\n"
    )
    Path("model.json").write_text('{"format":"intentbench trained model"}')
    Path("notes.json").write_text("{}")
    return project


def contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file() and "cache" not in str(each))
    return {each: each.read_bytes() for each in files}


@pytest.mark.parametrize(
    "command",
    [
        ("run", "bot.csv", *TFIDF, "--save", "bot.csv"),
        ("run", "bot.csv", *TFIDF, "--save", "data/../bot.csv"),
        ("run", "bot.csv", "--test", "test.csv", *TFIDF, "--save", "test.csv"),
        ("run", "data", *TFIDF, "--save", "data/en.csv"),
        ("run", "data", *TFIDF, "--save", "data/new/run.json"),
        ("run", "mine", *TFIDF, "--save", "test.csv"),
        ("run", "mine/5-shot", *TFIDF, "--save", "data/run.json"),
        ("run", "bot.csv", *TFIDF, "--save", "intentbench.toml"),
        ("run", "bot.csv", "--model", "own", "--save", "notes.json"),
        ("run", "bot.csv", *TFIDF, "--save", "test.csv"),
        ("run", "bot.csv", *TFIDF, "--save", "own_model.py"),
        ("run", "bot.csv", *TFIDF, "--save", "model.json"),
        ("run", "bot.csv", *TFIDF, "--save", ""),
        ("run", "bot.csv", *TFIDF, "--save", "."),
        ("run", "bot.csv", *TFIDF, "--save", "bot.csv/run.json"),
        ("run", "bot.csv", *TFIDF, "--save", "x" * 300),
        ("convert", "data", "data/de.csv", "--overwrite"),
        ("convert", "mine", "test.csv", "--overwrite"),
        ("train", "data", *TFIDF, "--out", "data/model"),
        ("report", "data", *BARE_REPORT, "--out", "data/page.md"),
    ],
    ids=lambda command: " ".join(command)[:70],
)
def test_a_command_refuses_to_write_what_it_reads(bot, cli, cache, command):
    before = contents(bot.folder)

    outcome = cli(*command)

    assert (outcome.status, contents(bot.folder)) == (2, before)
    assert not list(cache.glob("results/*")), "it is refused before the work"


@posix
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_another_name_for_an_input_is_refused_too(bot, cli, link):
    link(bot.folder / "data/en.csv", "alias.json")
    before = contents(bot.folder)

    assert cli("run", "data", *TFIDF, "--save", "alias.json").status == 2
    assert contents(bot.folder) == before


@pytest.mark.parametrize(("flag", "status"), [("--ib-summary", 2), ("--ib-report", 4)])
@pytest.mark.parametrize(
    "name",
    [
        "data/en.csv",
        "data/new.md",
        "own_model.py",
        "intentbench.toml",
        "intentbench-baseline-bot.json",
    ],
)
def test_pytest_refuses_to_write_what_its_gates_read(bot, flag, status, name):
    intentbench.init("data", model="words")
    before = contents(bot.folder)

    result = bot.pytest(f"{flag}={name}")

    assert (result.ret, contents(bot.folder)) == (status, before)


def test_a_summary_of_a_broken_project_replaces_no_data(bot):
    bot.configure("[gates.bot]\ndata = 'bot.csv'\nmodle = 'words'")
    before = contents(bot.folder)

    assert bot.pytest("--ib-summary=bot.csv").ret == 2
    assert contents(bot.folder) == before


SAMPLE = ("traffic", "test.csv", "--bot", "bot.csv", *TFIDF, "--sample", 5, "--out")
OUTPUTS = {
    "march.csv": SAMPLE,
    "intents.json": ("run", "bot.csv", *TFIDF, "--save"),
    "index.html": ("report", "bot.csv", *BARE_REPORT, "--out"),
    "notes.md": ("gate", "--summary"),
    "pom.xml": ("gate", "--junitxml"),
    "gate.html": ("gate", "--report"),
    "schema.json": ("schema", "--out"),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_output_replaces_only_an_empty_file_or_its_own_kind_unless_told(bot, cli, name):
    if "gate" in OUTPUTS[name]:
        intentbench.init("bot.csv", model="words")
    asked, path = (*OUTPUTS[name], name), Path(name)
    path.write_text("my own\n")

    refused = cli(*asked)
    assert (refused.status, path.read_text()) == (2, "my own\n")
    assert "--overwrite" in refused.err
    assert cli(*asked, "--overwrite").status == 0
    assert path.read_bytes() != b"my own\n"
    assert cli(*asked).status == 0
    path.write_text("")
    assert (cli(*asked).status, bool(path.stat().st_size)) == (0, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_sheet_with_a_labellers_own_column_is_never_replaced(bot, cli, encoding):
    cli(*SAMPLE, "sheet.csv")
    worked = Path("sheet.csv").read_text().replace("\n", ",mine\n").encode(encoding)
    Path("sheet.csv").write_bytes(worked)

    for flags in ((), ("--overwrite",)):
        assert "other work, which would be lost" in cli(*SAMPLE, "sheet.csv", *flags).err
    assert Path("sheet.csv").read_bytes() == worked


WRITERS = {
    "run.json": lambda: intentbench.run("bot.csv", "tfidf", save="run.json"),
    "out.yml": lambda: intentbench.convert("bot.csv", "out.yml", overwrite=True),
    "intentbench-baseline-bot.json": lambda: intentbench.gate(update=True),
    "model/svm.npz": lambda: intentbench.train("bot.csv", "model", "tfidf"),
    "model": lambda: intentbench.train("bot.csv", "model", "tfidf"),
}


@posix
@pytest.mark.parametrize("name", WRITERS)
def test_a_rewritten_file_keeps_its_mode_and_its_link(bot, name, tmp_path_factory):
    bot.init(ROWS)
    WRITERS[name]()
    path = Path(name)
    target = Path(shutil.move(path, tmp_path_factory.mktemp("elsewhere")))
    target.chmod(mode := 0o700 if target.is_dir() else 0o600)
    path.symlink_to(target)
    before = contents(target.parent)
    bot.write([*ROWS, *toys.utterances("new", 6)])

    WRITERS[name]()

    assert (path.is_symlink(), stat.S_IMODE(target.stat().st_mode)) == (True, mode)
    assert contents(target.parent) != before


@posix
def test_a_pipe_is_written_to_and_not_replaced(bot):
    os.mkfifo("pipe.csv")
    pipe = os.open("pipe.csv", os.O_RDONLY | os.O_NONBLOCK)

    intentbench.convert("bot.csv", "pipe.csv")

    assert (os.read(pipe, 11), Path("pipe.csv").is_fifo()) == (b"text,intent", True)
    os.close(pipe)


def test_a_model_survives_a_checkout_on_windows_and_a_visit_by_finder(bot):
    intentbench.train("bot.csv", "model", "tfidf")
    for file in Path("model").glob("*.json"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    Path("model/.DS_Store").write_bytes(b"\0")

    assert intentbench.predict("model", ROWS[0].text)[0].intent == ROWS[0].intent
    intentbench.train("bot.csv", "model", "tfidf")
    assert Path("model/.DS_Store").exists()


def test_a_folder_that_refuses_files_is_tried_once(tmp_path, monkeypatch):
    tries = []

    def refuse(path, *_, **__):
        tries.append(path)
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "open", refuse)
    # `tempfile` then behaves as on Windows, though it gives up sooner.
    monkeypatch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(tempfile, "TMP_MAX", 5)

    with pytest.raises(InputError, match="cannot write"):
        Output(tmp_path / "run.json", reads=())
    assert len(tries) == 1


def states_at_each_step(work, folder, copies, monkeypatch):
    """Copies of `folder` as a kill would leave it, before each rename or removal of `work`."""
    states, numbers = [], count()

    def watched(step):
        def watch(path, *arguments, **options):
            if "cache" not in str(path):
                states.append(shutil.copytree(folder, copies / str(next(numbers))))
            return step(path, *arguments, **options)

        return watch

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        work()
    assert len(states) > 1
    return states


@pytest.mark.parametrize("has_old_model", [True, False])
def test_a_killed_train_leaves_the_old_model_or_the_new(
    bot, monkeypatch, tmp_path_factory, has_old_model
):
    if has_old_model:
        intentbench.train(bot.write(toys.relabelled(ROWS, ROWS[:6], "old")), "model", "tfidf")
    bot.write(toys.relabelled(ROWS, ROWS[:6], "new"))

    def train():
        intentbench.train("bot.csv", "model", "tfidf")

    def answer():
        return intentbench.predict("model", ROWS[0].text)[0].intent

    for state in states_at_each_step(train, bot.folder, tmp_path_factory.mktemp("k"), monkeypatch):
        monkeypatch.chdir(state)
        assert not has_old_model or answer() in {"old", "new"}
        train()
        assert answer() == "new"


def test_a_killed_init_is_finished_by_running_it_again(bot, monkeypatch, tmp_path_factory):
    def init():
        return intentbench.init("bot.csv", model="words")

    for state in states_at_each_step(init, bot.folder, tmp_path_factory.mktemp("k"), monkeypatch):
        monkeypatch.chdir(state)
        if not intentbench.load_registry().gates:
            init()
        assert intentbench.gate().passed


def test_train_names_the_file_that_is_in_its_way(cli, tmp_path):
    (folder := tmp_path / "saved").mkdir()
    (folder / "todo.txt").write_text("keep me")

    outcome = cli("train", "example", "--model", "tfidf", "--out", folder)

    assert (outcome.status, "todo.txt" in outcome.err) == (2, True)
