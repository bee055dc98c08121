"""Which bot a change is compared with, and that the change itself cannot choose it."""

import shutil

import pytest

import intentbench
from intentbench.core.rows import Row
from tests.project import kinds
from tests.repository import Repository
from tests.toys import INTENTS, bot, of, utterances, without

ROWS = bot()
HARMED = without(ROWS, of(ROWS, "refund"))
TEST = without(bot(count=28), ROWS)


def edit_config(project, old, new):
    assert old in project.config.read_text()
    project.config.write_text(project.config.read_text().replace(old, new))


def forge_baseline(project):
    """Write the baseline that `init` would write for the bot as it is now."""
    shutil.move(project.folder / ".git", project.folder / ".hidden")
    intentbench.gate(update=True)
    shutil.move(project.folder / ".hidden", project.folder / ".git")


@pytest.fixture
def job(repository, tmp_path_factory, monkeypatch):
    """Enters a runner's shallow clone of a ref, with a job's variables."""

    def enter(ref, **variables):
        clone = repository.runner(tmp_path_factory.mktemp("runner"), ref)
        monkeypatch.chdir(clone.folder)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return clone

    return enter


def test_a_new_baseline_does_not_change_the_old_bot(project, repository):
    project.write(HARMED)
    forge_baseline(project)
    repository.commit()

    verdict = intentbench.gate()

    assert kinds(verdict) == ["removed"]
    assert verdict.against == f"main ({repository.git('rev-parse', '--short=7', 'main')})"


def test_what_was_merged_is_guarded_with_no_new_baseline(project, repository):
    assert project.gate(ROWS + utterances("wifi")).passed
    repository.git("branch", "-f", "main", repository.commit())

    assert kinds(project.gate(ROWS)) == ["removed"]


def test_a_branch_is_not_blamed_for_what_main_gained_since(project, repository):
    repository.git("checkout", "main")
    project.write(ROWS + utterances("wifi"))
    repository.commit()
    repository.git("checkout", "edit")

    assert intentbench.gate().passed


@pytest.mark.parametrize("branch", ["main", "master", "trunk"])
def test_on_the_default_branch_the_last_edit_is_judged(project, branch):
    repository = Repository.create(project.folder, branch)
    project.init(ROWS, "tfidf")
    assert intentbench.gate().against == "the baseline"
    repository.commit()
    assert intentbench.gate().passed

    assert project.gate(HARMED).against.startswith("the last commit")
    assert kinds(intentbench.gate()) == ["removed"]
    repository.commit()
    (project.folder / "notes.md").write_text("Not the bot's.")
    assert kinds(intentbench.gate()) == ["removed"]
    assert project.gate(HARMED + utterances("wifi")).passed


def test_a_default_branch_that_cannot_be_told_must_be_named(project, repository, cli):
    repository.git("branch", "-m", "main", "one")
    project.write(HARMED)

    outcome = cli("gate")

    assert (outcome.status, "--against" in outcome.err) == (2, True)
    assert cli("gate", "--against", "one").status == 1


def test_a_named_commit_gives_one_verdict_from_every_interface(project, repository, cli):
    project.write(HARMED)
    repository.commit()

    for against, failed in [("HEAD~1", True), ("HEAD", False)]:
        assert intentbench.gate(against=against).passed is not failed
        assert cli("gate", "--against", against).status == failed
        assert project.pytest("--ib-against", against).ret == failed
    assert cli("gate", "--against", "mian").status == 3
    assert cli("gate", "--against=--all").status == 3


@pytest.mark.parametrize("checkout", ["merge", "head", "gitlab"])
def test_a_runner_fetches_the_base_itself(project, repository, job, checkout):
    base = repository.git("rev-parse", "main")
    project.write(HARMED)
    for _ in range(3):
        repository.commit()
    merge = repository.pull_request("edit")
    project.write(ROWS + utterances("wifi"))
    repository.commit()
    named = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base} if checkout == "gitlab" else {}
    job(merge if checkout == "merge" else "refs/heads/edit", **named or {"GITHUB_BASE_REF": "main"})

    verdict = intentbench.gate()

    assert [alarm.intent for alarm in verdict.alarms] == ["refund"]
    assert base[:7] in verdict.against


@pytest.mark.parametrize("branch", ["main", "edit"])
def test_a_push_is_judged_in_a_shallow_clone(project, repository, job, branch):
    repository.git("checkout", branch)
    project.write(HARMED)
    repository.commit()
    repository.git("checkout", "main")
    job(f"refs/heads/{branch}")

    assert kinds(intentbench.gate()) == ["removed"]


def test_a_base_that_cannot_be_fetched_is_an_error(project, repository, job, cli):
    repository.commit()
    clone = job(repository.pull_request("edit"), GITHUB_BASE_REF="main")
    clone.git("remote", "set-url", "origin", str(clone.folder / "absent"))

    outcome = cli("gate", "--summary", "gate.md")

    assert (outcome.status, 'cannot get "main"' in outcome.err) == (3, True)
    assert "could not be judged" in (clone.folder / "gate.md").read_text()
    assert project.pytest().ret == 2


def test_a_pull_request_outside_a_clone_is_an_error(project, cli, monkeypatch):
    project.init(ROWS, "tfidf")
    monkeypatch.setenv("GITHUB_BASE_REF", "main")

    assert cli("gate").status == 2


def test_a_forks_own_main_is_not_its_base(project, repository, job):
    project.write(HARMED)
    repository.commit()
    job("refs/heads/edit", GITHUB_BASE_REF="main").git("checkout", "-b", "main")

    assert kinds(intentbench.gate()) == ["removed"]


def test_two_sound_branches_that_clash_are_red_together(project, repository, job):
    wifi = utterances("wifi", 28)
    for branch, rows in [
        ("a", wifi[::2] + ROWS),
        ("b", ROWS + [Row(r.text, "net") for r in wifi[1::2]]),
    ]:
        repository.branch(branch)
        assert project.gate(rows, update=True).accepted == []
        repository.git("checkout", "--", project.baseline.name)
        repository.commit()
    repository.git("branch", "-f", "main", "a")
    job(repository.pull_request("b"), GITHUB_BASE_REF="main")

    assert {alarm.intent for alarm in intentbench.gate().alarms} >= {"wifi"}


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        ("alpha = 0.05", "alpha = 0.04"),
        ("min_drop = 0.01", "min_drop = 0.02"),
        ("min_intent_drop = 0.1", "min_intent_drop = 1"),
        ("floors.accuracy = 0.6", "floors.accuracy = 0.5"),
        ("floors.accuracy = 0.6", ""),
        ("intent_floors.book.recall = 0.6", "intent_floors.book.recall = 0.5"),
        ('must_pass.book = ["booka", "bookb"]', 'must_pass.book = ["booka"]'),
        ('traffic = "log.txt"', ""),
        ('traffic = "log.txt"', 'traffic = "log.txt"\ntraffic_limit = 40'),
    ],
)
@pytest.mark.parametrize("source", ["git", "baseline"])
def test_loosening_is_an_alarm_and_tightening_is_not(project, source, strict, loose):
    (project.folder / "log.txt").write_text("\n".join(row.text for row in TEST))
    repository = Repository.create(project.folder) if source == "git" else None
    project.init(ROWS, "tfidf")
    plain = project.config.read_text()

    for old, new, alarms in [(strict, loose, ["loosened"]), (loose, strict, [])]:
        project.config.write_text(f"{plain}\n{old}\n")
        intentbench.gate(update=True)
        if repository:
            repository.commit()
        project.config.write_text(f"{plain}\n{new}\n")
        assert kinds(intentbench.gate()) == alarms


def test_a_change_is_held_to_the_limits_that_it_loosens(project, repository):
    project.configure("threshold = 0.9999\nmin_drop = 1\nmin_intent_drop = 1\nalpha = 0.001")

    assert {"loosened", "drop", "collapse"} == set(kinds(intentbench.gate()))


def test_a_gate_cannot_be_pointed_at_a_copy_but_its_data_may_move(project, repository):
    edit_config(project, '"bot.csv"', f'"{project.write(ROWS, "copy.csv")}"')
    assert kinds(project.gate(HARMED)) == ["loosened"]

    (project.folder / "bot.csv").unlink()
    assert intentbench.gate().passed


def test_a_deleted_gate_is_red_until_accepted(project, repository, cli):
    project.config.write_text("format_version = 1\n")
    project.baseline.unlink()

    assert (cli("gate").status, project.pytest().ret) == (1, 1)
    assert intentbench.gate().alarms[0].message == "The gate was deleted."
    assert cli("gate", "--update").status == 0
    assert len(cli("gate", "--json").json["gates"][0]["accepted"]) == 1


def test_a_project_that_is_moved_keeps_its_base(project, repository, monkeypatch):
    project.write(HARMED)
    forge_baseline(project)
    (project.folder / "bots").mkdir()
    repository.git("mv", "bot.csv", project.config.name, project.baseline.name, "bots")
    monkeypatch.chdir("bots")

    assert kinds(intentbench.gate()) == ["removed"]


def test_a_gate_that_the_base_lacks_uses_its_baseline(project, repository):
    project.init(ROWS, "tfidf", name="second")

    verdict = project.gate(HARMED, name="second")

    assert (verdict.against, kinds(verdict)) == ("the baseline", ["removed"])


def test_a_model_of_your_own_is_held_to_the_bases_copy_of_its_answers(project):
    repository = Repository.create(project.folder)
    project.answer(ROWS)
    project.init(ROWS, "remote")
    repository.commit()
    repository.branch("edit")
    project.answer(ROWS, of(ROWS, "refund"))
    forge_baseline(project)
    assert "collapse" in kinds(intentbench.gate())

    project.answer(ROWS)
    project.baseline.unlink()
    assert kinds(intentbench.gate()) == ["unchecked"]


def test_another_model_is_compared_with_the_bases(project, repository):
    project.answer(ROWS, of(ROWS, "refund"))
    edit_config(project, 'model = "tfidf"', 'model = "remote"')

    assert kinds(intentbench.gate()) == ["loosened", "drop", "collapse"]


@pytest.mark.parametrize(
    "layout", ["link", "ignored", "partly ignored", "outside", "export-ignore"]
)
def test_data_that_git_holds_in_an_unusual_way_is_still_guarded(project, layout, tmp_path_factory):
    repository = Repository.create(project.folder)
    folder = tmp_path_factory.mktemp("outside") if layout == "outside" else project.folder / "real"
    project.write(HARMED, folder / "most.csv")
    project.write(of(ROWS, "refund"), folder / "refund.csv")
    (project.folder / "data").symlink_to("real" if layout != "outside" else folder)
    ignored = {"ignored": "real", "partly ignored": "refund.csv"}.get(layout, "")
    (project.folder / ".gitignore").write_text(ignored)
    (project.folder / ".gitattributes").write_text(
        "*.csv export-ignore" * (layout == "export-ignore")
    )
    intentbench.init("data" if layout in {"link", "outside"} else "real", model="tfidf")
    repository.commit()
    repository.branch("edit")
    assert intentbench.gate().passed

    project.write(of(ROWS, "refund")[:2], folder / "refund.csv")
    forge_baseline(project)

    assert kinds(intentbench.gate())[0] == "removed"


def test_deleting_the_test_rows_that_break_hides_no_harm(project):
    repository = Repository.create(project.folder)
    project.init(ROWS, test=project.write(TEST, "test.csv"))
    repository.commit()
    project.write(without(TEST, of(TEST, "refund")), "test.csv")
    garbled = [Row(row.text.replace("refund", "x"), "refund") for row in of(ROWS, "refund")]

    assert project.gate(HARMED + garbled).comparison.collapsed == ["refund"]


def test_deleting_the_messages_that_move_hides_no_harm(project):
    repository, log = Repository.create(project.folder), project.folder / "log.txt"
    plain = "".join(f"{row.text}\n" for row in TEST)
    log.write_text(plain + "".join(f"cashback{'!' * count}\n" for count in range(8)))
    project.init([*ROWS, Row("cashback", "refund")], "tfidf", traffic=log)
    repository.commit()
    log.write_text(plain)

    assert kinds(project.gate([*ROWS, Row("cashback", INTENTS[0])])) == ["traffic"]


@pytest.mark.parametrize("broken", ["bot.csv", "intentbench.toml"])
def test_the_mend_of_a_broken_base_can_be_accepted(project, repository, broken):
    whole = (project.folder / broken).read_text()
    (project.folder / broken).write_text("[")
    repository.git("branch", "-f", "main", repository.commit())
    (project.folder / broken).write_text(whole)

    [alarm] = intentbench.gate().alarms
    assert alarm.message.partition("There, ")[2].startswith(broken)
    assert kinds(project.gate(HARMED)) == ["removed", "unchecked"]
    project.gate(ROWS, update=True)
    assert intentbench.gate().passed
    assert not project.gate(HARMED).passed


def test_a_renamed_gate_keeps_its_base(project, repository):
    edit_config(project, "[gates.bot]", "[gates.shop]")
    project.write(HARMED)
    forge_baseline(project)

    assert kinds(intentbench.gate()) == ["removed"]


def test_a_merge_is_judged_before_it_is_committed_as_it_will_be_after(project, repository):
    repository.commit()
    repository.git("checkout", "main")
    project.gate(HARMED, update=True)
    repository.commit()
    repository.git("checkout", "edit")
    repository.git("merge", "--no-commit", "main")

    verdict = intentbench.gate()

    assert (verdict.passed, len(verdict.accepted)) == (True, 0)


def test_the_change_that_empties_the_log_is_the_one_that_fails(project):
    repository, log = Repository.create(project.folder), project.folder / "log.txt"
    log.write_text("\n".join(row.text for row in TEST))
    project.init(ROWS, "tfidf", traffic=log)
    repository.commit()
    log.write_text("hello")

    assert kinds(intentbench.gate()) == ["unchecked"]


def test_adding_a_test_set_changes_the_method_and_nothing_else(project, repository):
    project.configure(f'test = "{project.write(TEST, "test.csv")}"')

    assert kinds(intentbench.gate()) == ["loosened"]


def test_better_answers_of_a_model_of_your_own_ask_for_an_update(project):
    project.answer(ROWS, ROWS[:3])
    project.init(ROWS, "remote")
    project.answer(ROWS)

    assert intentbench.gate().warnings[0].startswith("3 answers got better")
    assert intentbench.gate(update=True).warnings == []
