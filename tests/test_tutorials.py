"""Both tutorials work as written, and print what they quote."""

import re
import shutil
import sys
from importlib.util import find_spec
from itertools import takewhile

import pytest

from intentbench import load_split
from scripts.manual import TUTORIALS, walkthrough
from scripts.manual.markdown import read

FIRST_GATE, RESEARCH = TUTORIALS
REFRESH = "run scripts/refresh_docs.py"
# The encoder's rounding varies by CPU, and can flip a few of the tutorial's 75 test rows.
POINTS_BETWEEN_CPUS = 5


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def statements(output):
    """Each line of the output, with the indented lines that continue it."""
    return re.findall(r"^\S.*(?:\n +\S.*)*", output, re.MULTILINE)


def wording(output, intents):
    """What every CPU prints: the words, without figures or what is said of particular intents."""
    # A list's title is kept, and the rows under it are not.
    first, *rest = statements(re.sub(r"(?<=:)(\n +\S.*)+", "", output))
    named = re.compile(rf"^- |\b({'|'.join(intents)})\b")
    text = " ".join([first, *(each for each in rest if not named.search(each))])
    without_figures = re.sub(r"[\d.]+ m?s\b|\d", " ", text)
    return " ".join(word.removesuffix("s") for word in re.findall(r"\w+", without_figures))


def percentages(output):
    return [float(each) for each in re.findall(r"(\d+\.\d)(?: ± [\d.]+)?%", output)]


def assert_quoted(steps, outputs):
    intents = {row.intent for row in load_split("example").train} - {None}
    named = [step for step in steps if step.name]
    assert named
    for step in named:
        printed = outputs[step.name]
        assert wording(printed, intents) == wording(step.quoted, intents), REFRESH
        headline = pytest.approx(percentages(step.quoted)[:1], abs=POINTS_BETWEEN_CPUS)
        assert percentages(printed)[:1] == headline, REFRESH


def test_the_first_gate(encoder):
    steps = walkthrough.steps(FIRST_GATE)
    can_serve = find_spec("fastapi") and find_spec("uvicorn") and shutil.which("curl")
    if not can_serve:
        steps = list(takewhile(lambda step: "intentbench serve" not in step.commands[0], steps))

    outputs = walkthrough.follow(steps)

    assert_quoted(steps, outputs)
    at_fault = re.findall(r"train\.csv:(\d+): .* added to get_receipt", outputs["red"])
    assert sorted(map(int, at_fault)) == [227, 228, 229, 230, 231]
    assert "helmet" in outputs["discover"]
    assert "promo" in outputs["discover"]
    assert re.search(r"expired +update_payment.*\n.*helmets +\(out of scope\)", outputs["predict"])
    if can_serve:
        assert '"name": "update_payment"' in outputs["serve"]


def test_a_model_beside_a_papers_table(mirror):
    steps = walkthrough.steps(RESEARCH)

    outputs = walkthrough.follow(steps)

    assert_quoted(steps, outputs)
    # No encoder is involved, so these figures are the same on every CPU.
    assert outputs["table"] == quoted(RESEARCH)["table"], REFRESH


def quoted(page):
    return {step.name: step.quoted for step in walkthrough.steps(page) if step.name}


def test_the_readme_quotes_the_tutorials_failure():
    assert quoted("README.md") == {"red": quoted(FIRST_GATE)["red"]}, REFRESH


def test_the_tutorial_explains_each_line_of_its_failure():
    section = read(FIRST_GATE).partition("Read the failure")[2].partition("\n## ")[0]
    starts = re.findall(r"^\| `(.*?)` \|", section, re.MULTILINE)
    lines = statements(quoted(FIRST_GATE)["red"])

    assert [line for line in lines if not line.startswith(tuple(starts))] == []
    assert [start for start in starts if not any(line.startswith(start) for line in lines)] == []


def test_a_command_that_fails_stops_the_walkthrough():
    with pytest.raises(AssertionError, match="exited with 2"):
        walkthrough.follow([walkthrough.Step(["intentbench show absent.csv", "true"])])
