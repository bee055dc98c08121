"""A slight edit of a large bot takes one training, and no edit takes none."""

import pytest

import intentbench
from intentbench.core.rows import Row
from intentbench.jobs.gate import shortcut
from intentbench.models.tfidf import Tfidf
from tests.toys import bot, of, relabelled, utterances, without

ROWS = bot()
SLIGHT = ROWS[1:] + utterances("track", 22)[20:]
RECALLED = "Nothing was trained*"
TAKEN = "*only the changed*"


@pytest.fixture
def trainings(project, monkeypatch):
    """The size of each training after `init`, on a bot that counts as large."""
    monkeypatch.setattr(shortcut, "FEWEST_ROWS", 100)
    monkeypatch.setattr(shortcut, "MOST_CHANGED", 0.1)
    project.init(ROWS, "tfidf")
    sizes, fit = [], Tfidf.fit

    def counted(self, texts, intents, *, seed):
        sizes.append(len(texts))
        fit(self, texts, intents, seed=seed)

    monkeypatch.setattr(Tfidf, "fit", counted)
    return sizes


def test_unchanged_rows_train_nothing_and_show_the_same_score(project, trainings):
    accuracy = intentbench.gate().metrics["accuracy"]

    result = project.pytest()

    assert (result.ret, trainings) == (0, [])
    result.stdout.fnmatch_lines([f"*passed: accuracy {accuracy:.1%} on 120*", RECALLED])


def test_unchanged_rows_fill_a_cold_cache(project, trainings, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("INTENTBENCH_CACHE", str(tmp_path_factory.mktemp("cold")))

    project.pytest().stdout.no_fnmatch_line(RECALLED)
    project.pytest().stdout.fnmatch_lines([RECALLED])
    assert len(trainings) == 5


@pytest.mark.parametrize(
    "setting", ["threshold = 1.0", "must_refuse = ['booka the bookb']", "folds = 4"]
)
def test_a_changed_setting_is_never_answered_from_memory(project, trainings, setting):
    project.configure(setting)

    assert [project.pytest().ret for _ in range(2)] == [1, 1]


def test_a_model_of_ones_own_is_never_answered_from_memory(project):
    project.answer(ROWS)
    project.init(ROWS, "remote")
    project.answer(ROWS, ROWS[:20])

    assert project.pytest().ret == 1


def test_it_trains_once_and_claims_no_comparison(project, trainings):
    project.write(SLIGHT)

    result = project.pytest()

    assert (result.ret, trainings) == (0, [len(ROWS)])
    result.stdout.fnmatch_lines([TAKEN])
    result.stdout.no_fnmatch_line("*Against the baseline*")


@pytest.mark.parametrize(
    ("rows", "setting", "flags"),
    [
        (SLIGHT, "floors.accuracy = 0.5", ()),
        (SLIGHT, "", ("--ib-update",)),
        (without(ROWS, of(ROWS, "book")[:6]), "", ()),
        (relabelled(ROWS, ROWS[:1], "track"), "", ()),
        (ROWS + [Row(row.text, "track") for row in utterances("book", 23)[20:]], "", ()),
        (ROWS + utterances("wifi", 5), "", ()),
        (bot(count=23), "", ()),
    ],
    ids=["floor", "update", "starved", "moved", "disputed", "new intent", "many"],
)
def test_anything_more_is_tested_in_full(project, trainings, rows, setting, flags):
    project.write(rows)
    project.configure(setting)

    result = project.pytest(*flags)

    result.stdout.no_fnmatch_line(TAKEN)
    result.stdout.fnmatch_lines(["*Against the baseline*"])
    assert len(trainings) >= 5
