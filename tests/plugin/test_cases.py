from xml.etree import ElementTree

import pytest

FLOOR = """
[models.bot]
{model}
[floors.guard]
model = "bot"
split = "example"
measured = 0.52
margin = 0.03
"""
ALWAYS_THE_FIRST_INTENT = """
class Lazy:
    def fit(self, texts, intents, *, seed): self.intent = intents[0]
    def predict(self, texts): return [(self.intent, 1.0)] * len(texts)
"""
TARGETS = """
[models.lazy]
class = "lazy:Lazy"
[targets]
met = { model = "lazy", split = "example", goal = 0.05, measured = 0.0667 }
missed = { model = "lazy", split = "example", goal = 0.9, measured = 0.0667 }
met-at-last = { model = "lazy", split = "example", goal = 0.05, measured = 0.01 }
crashes = { model = "lazy", split = "curekart", goal = 0.9, measured = 0.5 }
"""
CASES_THAT_CANNOT_RUN = """
import pytest
from intentbench.core.errors import ChecksumError, MissingExtraError, UnavailableError
from intentbench.plugin.cases import case_marks

@pytest.mark.parametrize("error", [
    pytest.param(UnavailableError("No data. Set a mirror."), marks=case_marks(), id="data"),
    pytest.param(ChecksumError("Wrong file."), marks=case_marks("standard"), id="checksum"),
    pytest.param(MissingExtraError("It", "torch"), marks=case_marks("full"), id="extra"),
])
def test_case(error):
    raise error
"""


@pytest.fixture
def run_project(pytester):
    pytester.makepyfile(lazy=ALWAYS_THE_FIRST_INTENT)

    def run(toml, *flags):
        pytester.makefile(".toml", intentbench=toml)
        return pytester.runpytest_subprocess("-m", "benchmark", *flags)

    return run


def test_a_worse_model_turns_its_floor_red_and_explains_the_miss(run_project, pytester):
    pytester.makeini("[pytest]\ntestpaths = elsewhere")
    pytester.mkdir("elsewhere")

    good = run_project(FLOOR.format(model="base = 'tfidf'"))
    worse = run_project(FLOOR.format(model="class = 'lazy:Lazy'"), "-n", "1", "--junitxml=out.xml")

    good.assert_outcomes(passed=1)
    worse.assert_outcomes(failed=1)
    worse.stdout.fnmatch_lines(
        [
            "bot on example: accuracy 6.67% is 42.33 points under its floor of 49.00%",
            "Most confused on example: cancel_membership -> ask_price (5 of 5), *",
            "guard*6.67*>= 49.00*FAILED",
        ]
    )
    case = ElementTree.parse(pytester.path / "out.xml").find(".//testcase")
    assert case.get("name") == "floor[guard-example]"
    assert "under its floor" in case.find("failure").text


def test_a_missed_target_is_a_strict_expected_failure(run_project, monkeypatch, tmp_path):
    monkeypatch.setenv("INTENTBENCH_MIRROR", str(tmp_path))

    result = run_project(TARGETS, "-v")

    result.stdout.fnmatch_lines(
        [
            "*[[]met-example[]] PASSED*",
            "*[[]missed-example[]] XFAIL*",
            "*[[]met-at-last-example[]] FAILED*",
            "*[[]crashes-curekart[]] FAILED*",
            "missed*6.67*>= 90.00*missed",
        ]
    )


@pytest.mark.parametrize(("theirs", "status"), [("benchmark", 0), ("skip", 5)])
def test_a_gate_that_testpaths_hides_is_named(pytester, theirs, status):
    pytester.makeini("[pytest]\ntestpaths = tests")
    pytester.makepyfile(**{"tests/test_it": f"import pytest\n@pytest.mark.{theirs}\ndef test(): 0"})
    alone = pytester.runpytest_subprocess("-m", "benchmark")
    pytester.makefile(".toml", **{"bots/a/intentbench": '[gates.bot]\ndata = "bot.csv"'})

    result = pytester.runpytest_subprocess("-m", "benchmark")

    assert result.ret == status
    result.stdout.fnmatch_lines(["No gate * was run.", "*-m benchmark bots?a?intentbench.toml"])
    assert ("No gate" in alone.stdout.str()) == bool(status)


def test_a_broken_entry_is_a_configuration_error(run_project):
    result = run_project(FLOOR.format(model="base = 'tfdif'"))

    assert result.ret == 2
    result.stdout.fnmatch_lines(['*Did you mean "tfidf"?*'])


@pytest.mark.parametrize(
    ("flags", "outcomes"),
    [
        ("", {"deselected": 3}),
        ("-m benchmark", {"skipped": 1, "deselected": 2}),
        ("-m benchmark --ib-strict", {"failed": 1, "deselected": 2}),
        ("-m benchmark --ib-tier standard", {"skipped": 1, "failed": 1, "deselected": 1}),
        ("-m benchmark --ib-tier full -k extra", {"skipped": 1, "deselected": 2}),
    ],
)
def test_tiers_and_skips(pytester, flags, outcomes):
    pytester.makepyfile(test_cases=CASES_THAT_CANNOT_RUN)

    result = pytester.runpytest_subprocess(*flags.split())

    result.assert_outcomes(**outcomes)
    if flags == "-m benchmark":
        result.stdout.fnmatch_lines(["No data. Set a mirror."])
