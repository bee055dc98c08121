"""`llm` as an agent's router, by itself and behind a gate."""

import shutil
from pathlib import Path

import pytest

import intentbench
from intentbench.core.errors import InputError
from intentbench.core.rows import Row
from tests.agent import CASES, TOOLS, ToolServer, definitions, write_agent
from tests.repository import Repository

GREEDY = TOOLS | {"refund": f"{TOOLS['refund']} Also to cancel my order."}

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")


@pytest.fixture(autouse=True)
def _agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_agent()
    Path("prompt.md").write_text("You are the shop's assistant.\n")


def flags(server):
    settings = server.settings() | {"system_prompt_file": "prompt.md"}
    return ["--model", "llm", *(f"--set={name}={value}" for name, value in settings.items())]


class TestAsking:
    stand_in = ToolServer

    def test_it_sends_the_tools_as_they_are_with_the_teams_prompt(self, server, cli):
        outcome = cli("run", "tools.json", "--test", "cases.csv", *flags(server), "--json")

        metrics, sent = outcome.json["results"][0]["metrics"], server.requests[-1].json
        assert (metrics["accuracy"], metrics["oos_recall"]) == (1, 1)
        assert sent["tools"] == definitions(TOOLS)
        assert sent["messages"] == [
            {"role": "system", "content": "You are the shop's assistant.\n"},
            {"role": "user", "content": server.asked[-1]},
        ]
        assert sent.keys() == {"model", "messages", "tools", "temperature", "seed"}

    @pytest.mark.parametrize(
        ("choice", "problem"),
        [
            ({"message": {"content": "Let me"}, "finish_reason": "length"}, "cut off"),
            ({"message": {"content": "<tool_call>{}"}, "finish_reason": "stop"}, "did not pass"),
            ({"message": {"content": None}, "finish_reason": "tool_calls"}, "did not pass"),
            ({"message": {"content": "Hello."}, "finish_reason": "stop"}, "not shown the tools"),
        ],
    )
    def test_a_call_that_may_have_been_lost_is_no_refusal(self, choice, problem, server, cli):
        server.fixed_choice = choice

        outcome = cli("run", "tools.json", "--test", "cases.csv", *flags(server))

        assert outcome.status in {2, 3}
        assert problem in outcome.err

    def test_a_missing_prompt_is_named_before_anything_is_sent(self, server, cli):
        Path("prompt.md").unlink()

        outcome = cli("run", "tools.json", "--test", "cases.csv", *flags(server))

        assert (outcome.status, server.requests) == (2, [])
        assert "prompt.md: cannot be read" in outcome.err


class TestGate:
    stand_in = ToolServer

    @pytest.fixture
    def gated(self, server, cli, cache, tmp_path):
        """On a branch of a gated agent, and with an empty cache, as in CI."""
        repository = Repository.create(tmp_path)
        assert cli("init", "tools.json", "--test", "cases.csv", *flags(server)).status == 0
        assert len(server.asked) == len(CASES)
        repository.commit()
        repository.branch("edit")
        shutil.rmtree(cache)
        server.asked.clear()
        return repository

    def test_an_unchanged_router_is_not_asked(self, gated, server, cli):
        outcome = cli("gate")

        assert (outcome.status, server.asked) == (0, [])
        assert "at most 0 requests" in outcome.err
        assert "Only intentbench's" not in outcome.out

    def test_only_a_new_case_is_asked(self, gated, server):
        write_agent(cases=[*CASES, Row("any rain", "weather")])

        assert intentbench.gate().passed
        assert server.asked == ["any rain"]

    def test_a_greedy_description_is_named_and_only_flips_are_paid_again(self, gated, server, cli):
        write_agent(GREEDY)

        outcome = cli("gate")

        assert outcome.status == 1
        assert (
            "description of `refund` (tools.json:6) took 3 requests from `cancel_order`"
            in outcome.out
        )
        assert f"at most {len(CASES)} requests" in outcome.err
        assert len(server.asked) == len(CASES) + 2 * 3
        assert "cancel my order" not in outcome.out.split("Utterances that broke")[1]
        server.asked.clear()
        assert not intentbench.gate().passed
        assert len(server.asked) == 2 * 3

    def test_slips_do_not_count(self, gated, server):
        write_agent(TOOLS | {"weather": f"{TOOLS['weather']} Returns JSON."})
        server.slips = {row.text: "weather" for row in CASES[:5]}

        verdict = intentbench.gate()

        assert verdict.passed
        assert verdict.metrics["accuracy"] == 1
        assert any("Asked 5 cases again" in note for note in verdict.notes)

    def test_a_changed_prompt_is_an_edit(self, gated):
        Path("prompt.md").write_text("Never call refund.")

        [alarm, *_] = intentbench.gate().alarms

        assert alarm.message.startswith("After the system prompt changed")

    def test_a_changed_model_is_asked(self, gated, server):
        project = Path("intentbench.toml")
        project.write_text(project.read_text().replace("tiny", "other"))

        assert intentbench.gate().passed
        assert {each.json["model"] for each in server.requests[-len(CASES) :]} == {"other"}

    def test_a_stale_baseline_is_not_taken_for_the_base(self, gated, server):
        """The base's router is asked, so a later loss of what it gained is seen."""
        write_agent(GREEDY)
        intentbench.gate(update=True)
        write_agent()
        gated.commit()
        gated.git("branch", "-f", "main")
        write_agent(GREEDY)

        assert [alarm.kind for alarm in intentbench.gate().alarms][:1] == ["description"]

    def test_it_keeps_to_its_limit(self, gated, server):
        project = Path("intentbench.toml")
        text = project.read_text()
        write_agent(GREEDY)

        project.write_text(f"{text}request_limit = {len(CASES) - 1}\n")
        with pytest.raises(InputError, match="could take 21 requests, over the limit of 20"):
            intentbench.gate()
        assert not server.asked

        project.write_text(f"{text}request_limit = {len(CASES) + 3}\n")
        assert not intentbench.gate().passed
        assert len(server.asked) == len(CASES) + 2

    def test_a_failing_service_is_no_verdict(self, gated, server, cli):
        write_agent(GREEDY)
        server.fail("chat", 500)

        assert cli("gate").status == 3
