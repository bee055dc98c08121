"""The gate as a pytest case."""

from xml.etree import ElementTree

import pytest

from intentbench.core.rows import Row
from tests.toys import bot, of, relabelled

ROWS = bot()
HARMED = relabelled(ROWS, of(ROWS, "refund")[::4], "track")
HOSTILE = "<img src=x> | *b* [l](u) @team \x1b[31m ]]> refunda refundb"


def test_green_then_red_then_accepted(project):
    project.init(ROWS)
    project.pytest().assert_outcomes(passed=1)
    project.write(HARMED)
    red = project.pytest()
    assert red.ret == 1
    red.stdout.fnmatch_lines(
        ['Gate "bot" failed: 5 rows put under track look like refund; look at bot.csv:*.']
    )
    red.stdout.fnmatch_lines(['  bot.csv:82: "refundg the refundh" moved from refund to track, *'])
    project.pytest("--ib-update").stdout.fnmatch_lines(["- Accepted: 5 rows put under track*"])
    project.pytest().assert_outcomes(passed=1)


def test_plain_pytest_trains_nothing(project):
    project.init(ROWS)
    assert project.pytest(marks="").ret == pytest.ExitCode.NO_TESTS_COLLECTED


def test_a_missing_baseline_fails(project):
    project.init(ROWS)
    project.baseline.unlink()
    result = project.pytest()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*intentbench-baseline-bot.json, is missing*", "*--ib-update*"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-20],
        lambda text: text.replace('"format_version": 3', '"format_version": 4'),
        lambda text: text.replace('"text"', '"txet"'),
    ],
)
def test_an_unreadable_baseline_is_an_error_and_is_kept(project, damage):
    project.init(ROWS)
    project.baseline.write_text(damaged := damage(project.baseline.read_text()))
    assert project.pytest("--ib-update").ret == 2
    assert project.baseline.read_text() == damaged


def test_a_gate_never_skips(project):
    project.init(ROWS)
    project.config.write_text(project.config.read_text().replace('= "words"', '= "offline"'))
    project.pytest("--ib-summary", "summary.md").assert_outcomes(failed=1)
    assert "The service is down." in (project.folder / "summary.md").read_text()


@pytest.mark.parametrize("where", ["below", "above", "testpaths"])
def test_the_gate_is_found_from_any_folder(project, monkeypatch, where):
    project.init(ROWS)
    project.write(HARMED)
    (below := project.folder / "tests").mkdir()
    if where == "testpaths":
        (project.folder / "pytest.ini").write_text("[pytest]\ntestpaths = tests")
    monkeypatch.chdir({"below": below, "above": project.folder.parent}.get(where, project.folder))
    result = project.pytest(*[project.folder.name] * (where == "above"))
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*bot.csv:82: *"])


def test_reports_reach_ci_from_workers_and_text_stays_text(project):
    rows = [*ROWS, Row(HOSTILE, "refund")]
    project.init(rows)
    project.write([*HARMED, Row(HOSTILE, "track")])
    result = project.pytest("-n", "1", "--junitxml", "junit.xml", "--ib-summary", "out/gate.md")
    assert result.ret == 1
    assert "\x1b" not in result.stdout.str()
    assert "<img src=x>" in ElementTree.parse(project.folder / "junit.xml").find(".//failure").text
    summary = (project.folder / "out/gate.md").read_text()
    assert summary.startswith('### Gate "bot" failed')
    assert r"\<img src=x\> \| \*b\* \[l\](u) \@team" in summary


def test_a_configuration_error_exits_with_2_under_workers(project):
    project.init(ROWS)
    project.configure("intent_floors = { refnd = { recall = 0.5 } }")
    assert project.pytest("-n", "1", "--ib-summary", "gate.md").ret == 2
    assert 'Did you mean "refund"?' in (project.folder / "gate.md").read_text()


def test_utterances_that_must_pass_outlast_an_update(project):
    project.init(ROWS)
    project.configure('must_pass = { refund = ["zorp refundh"] }\nmust_refuse = ["weather"]')
    assert project.gate(ROWS).passed

    rows = [*ROWS, Row("zorp refundh bookh", "book"), Row("weather hoursh", "hours")]
    verdict = project.gate(rows)
    assert [alarm.message.partition(" (conf")[0] for alarm in verdict.alarms] == [
        '"zorp refundh" must be refund, but the bot answers book',
        '"weather" must be refused, but the bot answers hours',
    ]
    assert {each.place for each in verdict.culprits} == {"bot.csv:122", "bot.csv:123"}
    assert not project.gate(rows, update=True).passed
