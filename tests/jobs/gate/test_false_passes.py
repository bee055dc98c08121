"""Ways in which a ruined or unchecked bot could pass."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import intentbench
from intentbench.core.rows import Row
from tests.jobs.report.pages import Page
from tests.project import kinds
from tests.toys import INTENTS, bot, of, relabelled, without

ROWS = bot()
TEST = without(bot(count=28), ROWS)
REFUNDS = of(ROWS, "refund")


@pytest.fixture
def tested(project):
    """A gate with a test set."""
    project.init(ROWS, test=project.write(TEST, "test.csv"))
    return project


def test_each_further_ruined_intent_fails_too(project, cli):
    small = [Row(f"small {n} {m}", f"small_{n}") for n in range(3) for m in range(6)]
    rows = small + [Row(f"large {n}", f"large_{n % 20}") for n in range(1000)]
    project.answer(rows)
    project.init(rows, "remote")
    cli("run", "bot.csv", "--model", "remote", "--save", "old.json")
    for ruined in (1, 2, 3):
        project.answer(rows, small[: 6 * ruined])
        cli("run", "bot.csv", "--model", "remote", "--save", "new.json")
        names = [f"small_{n}" for n in range(ruined)]

        assert [alarm.intent for alarm in intentbench.gate().alarms if alarm.intent] == names
        assert cli("compare", "old.json", "new.json", "--json").json["collapsed"] == names


def test_respelling_the_test_set_hides_no_harm(tested, cli):
    cli("run", "bot.csv", "--test", "test.csv", "--model", "words", "--save", "old.json")
    tested.write([replace(row, text=f"{row.text}.") for row in TEST], "test.csv")
    assert tested.gate(ROWS).passed

    verdict = tested.gate([Row(row.text.replace(row.intent, "x"), row.intent) for row in ROWS])
    cli("run", "bot.csv", "--test", "test.csv", "--model", "words", "--save", "new.json")

    for comparison in (verdict.comparison, intentbench.compare("old.json", "new.json")):
        assert (comparison.dropped, comparison.overall.paired) == (True, len(TEST))


def test_a_test_set_that_was_cut_is_too_little_to_compare(tested, cli):
    cli("run", "bot.csv", "--test", "test.csv", "--model", "words", "--save", "old.json")
    tested.write(TEST[:1], "test.csv")
    cli("run", "bot.csv", "--test", "test.csv", "--model", "words", "--save", "new.json")

    compared = cli("compare", "old.json", "new.json")

    assert kinds(intentbench.gate()) == ["unchecked"]
    assert (compared.status, "too few to compare" in " ".join(compared.out.split())) == (1, True)


def test_labels_that_follow_a_broken_bot_hide_no_harm(project):
    project.answer(TEST)
    project.init(ROWS, "remote", test=project.write(TEST, "test.csv"))
    project.answer(followed := relabelled(TEST, of(TEST, "refund"), "track"))
    project.write(followed, "test.csv")

    assert kinds(intentbench.gate()) == ["unchecked"]


@pytest.mark.parametrize("heir", ["misc", "book"])
def test_a_merge_is_called_one_and_fails_until_it_is_accepted(project, heir):
    project.init(ROWS)
    merged = relabelled(ROWS, ROWS[20:100], heir)

    first = project.gate(merged).alarms[0]

    assert (first.kind, first.message) == ("removed", f"cancel was merged into {heir}.")
    assert project.gate(merged, update=True).passed
    assert project.gate(merged).passed


@pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")
def test_a_name_must_change_in_the_test_set_too(project):
    project.init(ROWS, test=project.write(TEST[::8], "test.csv"))
    misspelt = relabelled(ROWS, REFUNDS, "refnud")

    verdict = project.gate(misspelt)
    assert "the training data now calls it refnud" in verdict.alarms[0].message
    assert "refund renamed to refnud" in verdict.notes[0]
    assert not any(pair.is_relabelled for pair in verdict.comparison.broken)
    assert verdict.culprits[0].change.row.intent == "refnud"

    project.write(relabelled(TEST[::8], of(TEST, "refund"), "refnud"), "test.csv")
    assert project.gate(misspelt).passed


def test_a_flood_of_one_row_fails_and_a_few_copies_pass(project):
    project.init(ROWS)
    assert project.gate(ROWS + REFUNDS * 2).passed

    flooded = ROWS + ROWS[:1] * 3000
    assert "gained 3,000 copies" in project.gate(flooded).alarms[0].message
    assert project.gate(flooded, update=True).passed
    assert project.gate(flooded).passed


def test_training_on_the_test_rows_fails(tested):
    assert tested.gate(ROWS + TEST[:1]).passed

    verdict = tested.gate(ROWS + TEST)

    assert kinds(verdict) == ["leak"]
    assert {each.change.row for each in verdict.culprits} == set(TEST)


@pytest.mark.filterwarnings("ignore:.*left out train_test_split")
def test_a_rasa_projects_old_split_does_not_stand_in_for_deleted_rows(project):
    def write(name, rows):
        path = project.folder / "rasa" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        intentbench.convert(project.write(rows), path, overwrite=True)

    for name in ("data/nlu.yml", "train_test_split/training_data.yml"):
        write(name, ROWS)
    intentbench.init("rasa", model="words")
    write("data/nlu.yml", without(ROWS, REFUNDS[3:]))

    assert kinds(intentbench.gate())[0] == "removed"


def test_an_intents_floor_is_on_what_clears_the_threshold(project):
    project.answer(ROWS)
    project.init(ROWS, "remote", threshold=1.0)
    project.configure("intent_floors.refund.recall = 0.6")

    assert "recall of refund is 0.00%" in intentbench.gate().alarms[0].message


@pytest.mark.parametrize("test", [None, "test.csv"])
def test_mending_labels_passes_and_spoiling_them_fails(project, test):
    project.write(TEST, "test.csv")
    spoilt = relabelled(ROWS, REFUNDS[::5], "track")
    project.init(spoilt, test=test)

    assert project.gate(ROWS, update=True).accepted == []
    assert kinds(project.gate(spoilt))[0] == "misfiled"


@pytest.mark.parametrize("base", ["", "||||||| base\n{ours}"], ids=["merge", "diff3"])
def test_a_merge_conflict_is_named_and_an_update_mends_it(project, base):
    project.init(ROWS)
    whole = project.baseline.read_text()
    lines = whole.splitlines(keepends=True)
    ours = lines[20]
    lines[20] = f"<<<<<<< HEAD\n{ours}{base.format(ours=ours)}=======\n{lines[21]}>>>>>>> other\n"
    project.baseline.write_text("".join(lines))

    refused = project.pytest()

    assert refused.ret == 2
    refused.stdout.fnmatch_lines(["*baseline-bot.json:21: has a merge conflict*--ib-update*"])
    assert project.pytest("--ib-update").ret == 0
    assert project.baseline.read_text() == whole


def test_a_warning_reaches_the_summary_junit_and_the_page(project):
    project.init(ROWS)
    project.write([*ROWS, Row("", "book")])
    assert "bot.csv:122" in (warning := intentbench.gate().warnings[0])

    result = project.pytest("--ib-summary", "a.md", "--junitxml", "a.xml", "--ib-report", "a.html")

    assert result.ret == 0
    assert warning in (project.folder / "a.md").read_text().replace("\\", "")
    assert warning in [each.get("value") for each in ElementTree.parse("a.xml").iter("property")]
    assert warning.replace("`", "") in Page("a.html").text


def test_a_change_in_a_models_own_code_or_files_is_seen(project):
    project.answer(ROWS)
    project.init(ROWS, "remote")
    project.answer(ROWS, REFUNDS)

    assert not project.gate(ROWS[1:]).passed


@pytest.mark.parametrize("model", ["tfidf", "variant"])
def test_another_release_of_our_model_alone_never_fails_but_its_floors_hold(project, model):
    project.configure('[models.variant]\nbase = "tfidf"\nsettings.c = 2')
    rows = ROWS + [Row(f"{name}{c} {name}{c}", "book") for name in INTENTS[1:3] for c in "abcd"]
    project.init(rows, model)
    stored = json.loads(project.baseline.read_bytes())
    assert sum(line.pop("wrong", False) for line in stored["train"]) >= 6
    project.baseline.write_text(json.dumps(stored))

    verdict = intentbench.gate()

    assert verdict.passed
    project.configure("floors.accuracy = 0.99")
    assert kinds(intentbench.gate()) == ["floor"]


def test_a_model_that_the_project_changed_is_held_to_the_old_answers(project):
    project.answer(ROWS)
    project.init(ROWS, "tfidf")
    project.answer(ROWS, REFUNDS)
    project.config.write_text(project.config.read_text().replace('"tfidf"', '"remote"'))

    assert "collapse" in kinds(intentbench.gate())
