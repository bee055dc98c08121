import pytest

import intentbench
from intentbench.core.errors import InputError
from intentbench.core.rows import Row
from intentbench.models.handle import ModelHandle
from intentbench.splits.split import Split
from tests.agent import write_agent
from tests.models.contract import ROWS, ModelContract
from tests.models.services.real_servers import real_entry


class TestRealRasa(ModelContract):
    @pytest.fixture
    def entry(self):
        return real_entry("rasa-server", epochs=30)

    def test_a_models_life_from_awkward_text_to_unloading(
        self, entry, train, monkeypatch, tmp_path
    ):
        awkward = [
            Row('cost ${UNSET_VARIABLE} \\u0041 "quoted" 😀', "faq/price"),
            Row("- nlu: [brackets]{not json}", "faq/price"),
            Row("007", "restart"),
            Row("null", "restart"),
        ]
        split = Split("bot", [*ROWS, *awkward])
        trained = train(split)
        texts = [row.text for row in awkward]
        answers = trained.predict(texts)
        assert [each.intent for each in answers] == [row.intent for row in awkward]

        # As seen from another machine, the server now holds somebody's bot.
        monkeypatch.setenv("INTENTBENCH_CACHE", str(tmp_path))
        with pytest.raises(InputError, match="already serves"):
            train(split)
        existing = entry.with_settings({"existing": True})
        visitor = ModelHandle("visitor", existing)
        visitor.fit(split, 0)
        assert visitor.predict(["zoo lions"])[0].intent == "zoo"
        visitor.call("close")
        assert trained.predict(texts) == answers

        trained.call("close")
        with pytest.raises(InputError, match="has no model loaded"):
            ModelHandle("visitor", existing).fit(split, 0)


class TestRealLlm(ModelContract):
    @pytest.fixture
    def entry(self):
        return real_entry("llm")

    def test_the_server_gives_probabilities_and_counts_tokens(self, train):
        model = train(Split("bot", ROWS))

        (prediction,) = model.predict(["zoo elephants"])

        details = model.call("details")
        assert 0 < prediction.confidence < 1
        assert details["prompt_tokens"] > details["completion_tokens"] > 0

    def test_with_no_schema_and_no_example_a_tiny_model_strays(self):
        model = ModelHandle("free", real_entry("llm", structured=False, shots=0, max_tokens=20))
        model.fit(Split("bot", ROWS), 0)

        with pytest.warns(UserWarning, match="name no intent"):
            model.predict(["write me a poem", "how are you today?"])

        assert model.call("details")["answers_outside_labels"] > 0

    def test_a_router_is_sent_the_tools_and_its_call_is_the_intent(self, tmp_path, monkeypatch):
        """This tiny model calls a tool only if its prompt shows how."""
        monkeypatch.chdir(tmp_path)
        write_agent()
        shown = {"money back": "refund", "is it sunny": "weather", "dinner for two": "book_table"}
        prompt = "Always answer with a tool call." + "".join(
            f'\nuser: {text}\nassistant: <tool_call>\n{{"name": "{tool}", "arguments": {{}}}}\n'
            "</tool_call>"
            for text, tool in shown.items()
        )
        model = ModelHandle("router", real_entry("llm", system_prompt=prompt, max_tokens=60))
        model.fit(intentbench.load_split("tools.json"), 0)

        assert model.predict(["will it rain"]) == [("weather", 1)]
