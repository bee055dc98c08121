"""Every job takes a bot that has only descriptions."""

from pathlib import Path

import pytest

import intentbench
from intentbench.models.protocol import NO_CONTEXT
from tests.agent import CASES, TOOLS, write_agent


@pytest.fixture(autouse=True)
def _agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_agent()
    Path("log.txt").write_text("\n".join(row.text for row in CASES))


@pytest.mark.parametrize("model", ["fast", "tfidf"])
def test_a_model_learns_from_descriptions_alone(model, encoder):
    [result] = intentbench.run("tools.json", model, test="cases.csv")

    assert result.metrics["accuracy"] >= 0.9


def test_a_saved_model_explains_an_answer_by_a_description(encoder):
    intentbench.train("tools.json", "model")

    [[nearest, *_]] = intentbench.load_model("model").nearest(["will it be sunny"])

    assert (nearest.row.intent, nearest.row.place) == ("weather", "tools.json:38")


def test_a_users_class_is_given_the_descriptions_and_the_tools():
    given = {}

    class Own:
        reads_descriptions = True

        def fit(self, texts, intents, *, seed, context=NO_CONTEXT):
            given.update(texts=texts, described=context.descriptions, tools=context.tools)

        def predict(self, texts):
            return [None] * len(texts)

    intentbench.run("tools.json", Own, test="cases.csv")

    assert (given["texts"], given["described"]) == ([], TOOLS)
    assert [tool["name"] for tool in given["tools"]] == list(TOOLS)


def test_the_audit_names_overlapping_empty_and_untested_descriptions(encoder):
    write_agent(TOOLS | {"repay": "Reimburses a payment, and refunds the money.", "ping": ""})

    findings = intentbench.audit("tools.json", test="cases.csv")

    assert [(each.kind, each.places) for each in findings] == [
        ("empty-description", ["tools.json:86"]),
        ("overlap", ["tools.json:70", "tools.json:6"]),
        ("untested-intent", ["tools.json:70"]),
        ("untested-intent", ["tools.json:86"]),
    ]


@pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")
@pytest.mark.parametrize(
    "command",
    [
        "show tools.json --rows",
        "run tools.json --test cases.csv --all --perturb typos",
        "traffic log.txt --bot tools.json --sample 5 --for-training --out sheet.csv",
        "discover log.txt --bot tools.json",
        "report tools.json --test cases.csv --traffic log.txt --out report.html",
        "train tools.json --traffic log.txt --out model",
    ],
)
def test_the_other_commands_work(command, cli, encoder):
    outcome = cli(*command.split())

    assert outcome.status == 0, outcome.err


def test_a_gates_page_shows_the_description_at_fault(cli, encoder):
    cli("init", "tools.json", "--test", "cases.csv")
    write_agent(TOOLS | {"refund": TOOLS["weather"]})

    assert cli("gate", "--report", "gate.html").status == 1
    assert "tools.json:6" in Path("gate.html").read_text(encoding="utf-8")
    assert cli("report", "--out", "report.html").status == 0
