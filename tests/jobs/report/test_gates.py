import pytest

import intentbench
from tests import toys
from tests.jobs.report.pages import Page

ROWS = toys.bot()
MOVED = toys.of(ROWS, "refund")[:14]
REPORT = ("--ib-report", "page.html")

pytestmark = pytest.mark.usefixtures("no_drawing")


@pytest.fixture
def broken(project):
    project.init(ROWS)
    project.write(toys.relabelled(ROWS, MOVED, "cancel"))
    return project


def assert_leads_with_the_failure(page):
    body = page.part("<main", "</main>")
    assert page.opening.startswith("intentbench report Gate “bot” failed on bot.csv refund ")
    order = [body.index(title) for title in ("Lines at fault", "What broke", "Scores", "Audit")]
    assert order == sorted(order)
    line = ROWS.index(MOVED[0]) + 2
    assert (
        f"{MOVED[0].text} moved from refund to cancel, but looks like refund bot.csv:{line}" in body
    )


@pytest.mark.parametrize("workers", [(), ("-n", "1")], ids=["in-process", "xdist"])
def test_pytest_writes_the_failure(broken, workers):
    assert broken.pytest(*REPORT, *workers).ret == 1
    assert_leads_with_the_failure(Page("page.html"))


@pytest.mark.parametrize("data", [(), ("./bot.csv",)], ids=["no-data", "its-data"])
def test_the_command_finds_the_gate_and_moves_no_baseline(broken, cli, data):
    baseline = broken.baseline.read_bytes()
    outcome = cli("report", *data, "--out", "page.html", "--skip", "papers", "--skip", "curves")

    assert (outcome.status, outcome.out) == (0, 'Gate "bot" failed.\nWrote page.html\n')
    assert_leads_with_the_failure(Page("page.html"))
    assert broken.baseline.read_bytes() == baseline


def test_pytest_puts_the_failed_gate_before_one_that_passed(broken):
    intentbench.init(broken.write(ROWS, "calm.csv"), name="a-calm-one", model="words")

    assert broken.pytest(*REPORT).ret == 1
    page = Page("page.html")
    assert page.opening.index("“bot” failed") < page.opening.index("“a-calm-one” passed")
    assert page.part("<main", "</h2>").endswith("Gate “bot” on bot.csv")


@pytest.mark.filterwarnings("ignore:.*have only one example")
def test_a_bot_that_cannot_be_cross_validated_still_passes(project):
    test = toys.bot(count=28)[20::28]
    project.answer(test)
    project.init(ROWS, "remote", test=project.write(test, "test.csv"))

    assert project.pytest(*REPORT).ret == 0
    text = Page("page.html").text
    assert "Gate “bot” passed" in text
    assert "No threshold is recommended" in text


@pytest.mark.parametrize(
    ("gate", "status", "message"),
    [('model = "offline"', 1, "The service is down."), ('modle = "words"', 2, '"modle"')],
)
def test_a_gate_that_cannot_be_judged_is_shown_as_failed(project, gate, status, message):
    project.configure(f'[gates.bot]\ndata = "{project.write(ROWS)}"\n{gate}')

    assert project.pytest(*REPORT).ret == status
    page = Page("page.html")
    assert "1 of 1 case failed" in page.opening
    assert message in page.opening


def test_a_crash_lends_the_page_none_of_its_words(project):
    (project.folder / "test_crash.py").write_text(
        "from intentbench.plugin.cases import case_marks\n"
        "pytestmark = case_marks()\n"
        "def test_call(): raise OSError('token=hunter2')\n"
    )

    assert project.pytest(*REPORT, "--import-mode=importlib").ret == 1
    page = Page("page.html")
    assert "test_call It raised OSError" in page.text
    assert "hunter2" not in page.html


def test_a_run_of_nothing_is_not_shown_as_a_pass(project):
    project.pytest(*REPORT)

    assert "No case was run" in Page("page.html").text


@pytest.mark.parametrize(
    ("name", "problem"), [("bot.csv", "is read by this command"), ("other.csv", "already exists")]
)
def test_the_option_overwrites_no_data(project, name, problem):
    project.configure(f'[gates.bot]\ndata = "{project.write(ROWS)}"\nmodel = "words"')
    data = project.folder / project.write(ROWS, name)
    before = data.read_bytes()
    result = project.pytest("--ib-report", name)

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert problem in result.stderr.str()
    assert data.read_bytes() == before
