"""A small agent's tools and cases, and a chat server that calls tools as OpenAI's API describes."""

import json
import re
from pathlib import Path

from intentbench.core.rows import Row
from tests.models.services.loopback import Loopback, best_match, require, route
from tests.toys import write_csv

TOOLS = {
    "refund": "Refund money paid, and reimburse a payment.",
    "cancel_order": "Cancel or stop an order before shipping.",
    "weather": "Weather forecast with rain and temperature.",
    "book_table": "Book or reserve a restaurant table.",
}
CASES = [
    Row(text, tool)
    for tool, texts in {
        "refund": "refund me|i want my money|reimburse this|refund it please|money back",
        "cancel_order": "cancel it|stop the order|cancel my order|please cancel|stop shipping",
        "weather": "weather today|will it rain|forecast please|the temperature|rain tomorrow",
        "book_table": "book dinner|reserve for two|table please|restaurant tonight|book for six",
        None: "sing me something",
    }.items()
    for text in texts.split("|")
]
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}}


def definitions(tools):
    return [
        {"type": "function", "function": {"name": n, "description": d, "parameters": SCHEMA}}
        for n, d in tools.items()
    ]


def write_agent(tools=TOOLS, cases=CASES):
    Path("tools.json").write_text(json.dumps(definitions(tools), indent=2), encoding="utf-8")
    write_csv(Path("cases.csv"), cases)


def choose(listed, text):
    """The first tool whose description shares most words with the text."""
    functions = [each["function"] for each in listed]
    words = {f["name"]: re.findall(r"\w+", f.get("description", "")) for f in functions}
    return best_match(words, text)[0]


def own_router(text):
    return choose(json.loads(Path("tools.json").read_text(encoding="utf-8")), text)


class ToolServer(Loopback):
    model, variable = "llm", "OPENAI_API_KEY"

    def __init__(self):
        super().__init__()
        # Texts that get this tool once, and a choice that is given in place of any answer.
        self.slips, self.fixed_choice = {}, None

    def settings(self):
        return {"url": f"{self.url}/v1", "model": "tiny"}

    @route("POST", "/v1/chat/completions")
    def complete(self, request):
        *system, user = request.json["messages"]
        tools, text = request.json["tools"], user["content"]
        require(all(re.fullmatch(r"[\w-]{1,64}", t["function"]["name"]) for t in tools), "Bad name")
        self.asked.append(text)
        banned = re.findall(r"Never call (\w+)", " ".join(each["content"] for each in system))
        allowed = [each for each in tools if each["function"]["name"] not in banned]
        if name := self.slips.pop(text, None) or choose(allowed, text):
            call = {"id": "1", "type": "function", "function": {"name": name, "arguments": "{}"}}
            choice = {"message": {"content": None, "tool_calls": [call]}}
        else:
            choice = {"message": {"content": "I cannot help."}, "finish_reason": "stop"}
        return {
            "choices": [self.fixed_choice or {"finish_reason": "tool_calls"} | choice],
            "usage": {"prompt_tokens": 30},
        }
