"""What a language model is shown, and how a label is read out of its completion."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from intentbench.encoders.encoder import load_encoder
from intentbench.models.services.calling import RefusalError, RequestError, excerpt
from intentbench.models.services.service import Example
from intentbench.support.digest import digest

_LABEL_IN_JSON = re.compile(r'"intent"\s*:\s*("(?:[^"\\]|\\.)*")')
_THINKING = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_START_OF_THINKING = re.compile(
    rf"(?i)<{_THINKING}>|\[think\]|◁think▷|<\|start_thinking\|>|<\|channel\|?>(?:analysis|thought)"
)
# A chat template may open the thinking itself, so an end counts without a start. gpt-oss's is
# "assistantfinal" once a server has dropped the special tokens.
_END_OF_THINKING = re.compile(
    rf"(?i)</{_THINKING}>|\[/think\]|◁/think▷|<\|end_thinking\|>|<channel\|>"
    r"|<\|channel\|>final|assistantfinal"
)
# The reasons to finish that mean a limit was reached: OpenAI's, and those that gateways pass on.
_OUT_OF_TOKENS = {"length", "model_length", "max_tokens", "max_output_tokens"}
_UNPARSED_CALL = re.compile(r"<tool_call>|<function=|\[TOOL_CALLS\]")
_WRAPPING = re.compile(r"<\|\w+\|>|</?(?:answer|response)>")
# Some servers give tokens as the vocabulary spells them.
_VOCABULARY_SPACES = str.maketrans("Ġ▁Ċ", "  \n")


@dataclass(frozen=True)
class Prompt:
    """The chat messages for one query, and the labels on offer. The last means out of scope.

    A router's prompt offers `tools` instead.
    """

    labels: list[str]
    messages: list[dict[str, str]]
    tools: Sequence[Mapping[str, Any]] = ()

    @property
    def size(self) -> int:
        """Its length in bytes."""
        texts = [*(each["content"] for each in self.messages), *map(json.dumps, self.tools)]
        return sum(len(text.encode()) for text in texts)

    def without_start(self) -> "Prompt":
        """Less what a server would drop first: the first example, or else the first words."""
        system, *shown, query = self.messages
        if not shown:
            system = system | {"content": system["content"].split(maxsplit=5)[-1]}
        return Prompt(self.labels, [system, *shown[2:], query])


class Prompter:
    """Builds the prompt for each query.

    With a `shortlist`, it shows the intents and examples nearest to the query. Without one, it
    shows every intent and the same seeded draw of examples. An intent that has a description and no
    example is always shown.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        *,
        intents: Collection[str] = (),
        instructions: str,
        descriptions: Mapping[str, str],
        shots: int,
        shortlist: int,
        encoder: str,
        seed: int,
    ) -> None:
        self._examples = sorted(set(examples), key=lambda example: digest(seed, example))
        self._instructions = instructions
        self._descriptions = descriptions
        self._shots = shots
        self._shortlist = shortlist if examples else 0
        with_examples = {intent for _, intent in examples}
        self.no_match = no_match_label({*with_examples, *intents})
        self._always = set(intents) - with_examples
        if self._shortlist:
            self._encoder = load_encoder(encoder)
            self._vectors = self._encoder.embed([text for text, _ in self._examples])
            self._encoder.network.load()

    def prompt(self, text: str) -> Prompt:
        intents, shown = self._choose(text)
        labels = [*sorted(intents), self.no_match]
        system = (
            f'{self._instructions} Reply with JSON: {{"intent": NAME}}. If no intent fits, NAME '
            f'is "{self.no_match}". NAME is one of: {_as_json(labels)}'
        )
        described = {
            name: self._descriptions[name] for name in labels if name in self._descriptions
        }
        if described:
            system += f" What they mean: {_as_json(described)}"
        messages = [{"role": "system", "content": system}]
        for example, intent in shown:
            messages += [
                {"role": "user", "content": _as_json(example)},
                {"role": "assistant", "content": _as_json({"intent": intent or self.no_match})},
            ]
        return Prompt(labels, [*messages, {"role": "user", "content": _as_json(text)}])

    def _choose(self, text: str) -> tuple[set[str], list[Example]]:
        """The intents to offer and the examples to show.

        The nearest comes last, next to the query.
        """
        ranked = self._examples
        if self._shortlist:
            similarity = self._vectors @ self._encoder.embed([text])[0]
            ranked = [ranked[position] for position in np.argsort(-similarity, kind="stable")]
        nearest_first = dict.fromkeys(intent for _, intent in ranked if intent is not None)
        intents = set(list(nearest_first)[: self._shortlist or None]) | self._always
        counts: dict[str | None, int] = defaultdict(int)
        shown = []
        for example, intent in ranked:
            if (intent is None or intent in intents) and counts[intent] < self._shots:
                counts[intent] += 1
                shown.append((example, intent))
        return intents, shown[::-1]


def no_match_label(intents: Collection[str | None]) -> str:
    """What the model answers when no intent fits."""
    label = "out_of_scope"
    while label in intents:
        label += "_"
    return label


def _as_json(value: object) -> str:
    """JSON with `<` escaped, so that a text cannot end its turn with a tag like `<|im_end|>`."""
    return json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")


def read_label(choice: dict[str, Any], *, structured: bool) -> tuple[str, float]:
    """What the model answered, as JSON or bare, and the probability of those tokens.

    The probability is 1 where the server gives none. A reasoning model thinks before it answers,
    and may draft other answers as it does. Depending on the server, that thinking is in the
    content, or in a field of its own and still in the logprobs.
    """
    message, is_cut = _finished(choice)
    content = _text_of(message.get("content") or "")
    answer = _answer_in(content)
    if is_cut and (structured or not answer or _may_be_a_draft(answer)):
        raise RequestError(
            'the answer was cut off. Raise "max_tokens", or set "structured" to false if the '
            "server ignores schemas."
        )
    if not answer and (content.strip() or _reasoning_in(message)):
        raise RequestError('the answer is empty, as the model only thought. Raise "max_tokens".')
    if not answer:
        raise RefusalError("the answer is empty.")
    label = answer.strip("\"'`")
    if match := _label_in_json(answer, is_cut=is_cut):
        try:
            label = json.loads(match[1])
        except ValueError:
            label = match[1]
    tokens = (choice.get("logprobs") or {}).get("content")
    if not tokens:
        return label, 1.0
    spelled = "".join(token["token"] for token in tokens).translate(_VOCABULARY_SPACES)
    start = _end_of_thinking(spelled) or _end_of_reasoning_field(spelled, content, message)
    # The tokens that spell the label and close it count. The JSON around them says nothing.
    if match and (in_tokens := _label_in_json(spelled, start, is_cut=is_cut)):
        return label, _probability(tokens, in_tokens.start(1) + 1, in_tokens.end(1))
    return label, _probability(tokens, *_span_of_bare(label, spelled, start))


def read_call(choice: dict[str, Any]) -> str | None:
    """The first tool that the model called, or `None` if it answered in words."""
    message, is_cut = _finished(choice)
    if calls := message.get("tool_calls"):
        return str(calls[0]["function"]["name"])
    if is_cut:
        raise RequestError('the answer was cut off before any call of a tool. Raise "max_tokens".')
    content = _text_of(message.get("content") or "")
    if choice.get("finish_reason") == "tool_calls" or _UNPARSED_CALL.match(_answer_in(content)):
        raise RequestError(
            "the model called a tool, and the server did not pass the call on. Turn on its "
            "parsing of tool calls, as with --jinja for llama.cpp."
        )
    return None


def _finished(choice: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """The model's message, and whether it ran out of tokens. A refusal or failure is raised."""
    ending = choice.get("finish_reason") or ""
    if ending.startswith("content_filter"):
        raise RefusalError(f"the model refused ({excerpt(ending)}).")
    message = choice["message"]
    if refusal := message.get("refusal"):
        raise RefusalError(f"the model refused ({excerpt(refusal)}).")
    if ending == "error":
        raise RequestError(f"the model failed ({excerpt(json.dumps(choice.get('error')))}).")
    return message, ending.lower() in _OUT_OF_TOKENS


def _text_of(content: str | list[dict[str, Any]]) -> str:
    """The content's text. Mistral gives a list of parts, one of which is the thinking."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part["type"] == "text")


def _answer_in(content: str) -> str:
    """The content after any thinking, which is empty if the model never stopped thinking."""
    answer = content[_end_of_thinking(content) :]
    return _WRAPPING.sub("", _START_OF_THINKING.split(answer, maxsplit=1)[0]).strip()


def _end_of_thinking(text: str) -> int:
    return max((match.end() for match in _END_OF_THINKING.finditer(text)), default=0)


def _reasoning_in(message: dict[str, Any]) -> str:
    return str(message.get("reasoning_content") or message.get("reasoning") or "").strip()


def _end_of_reasoning_field(spelled: str, content: str, message: dict[str, Any]) -> int:
    """Where the thinking ends in the tokens, if only the reasoning field shows it; else 0."""
    reasoning = _reasoning_in(message)
    if not reasoning or spelled.strip() == content.strip() or reasoning not in spelled:
        return 0
    return spelled.index(reasoning) + len(reasoning)


def _may_be_a_draft(cut_answer: str) -> bool:
    """Whether the label in a cut-off answer may come from unmarked thinking.

    It may if other words come before it. A label at the very start is the model's real answer.
    """
    match = _LABEL_IN_JSON.search(cut_answer)
    return match is not None and bool(cut_answer[: match.start()].lstrip("`json{ \n"))


def _label_in_json(text: str, start: int = 0, *, is_cut: bool) -> re.Match[str] | None:
    """The match for the answer's label: the last one, or the first if the text was cut off."""
    matches = list(_LABEL_IN_JSON.finditer(text, start))
    return matches[0 if is_cut else -1] if matches else None


def _span_of_bare(label: str, spelled: str, start: int) -> tuple[int, int]:
    if (first := spelled.rfind(label, start)) >= 0:
        return first, first + len(label) + 1
    if not _answer_in(spelled[start:]):
        raise RequestError('the logprobs leave out the answer. Add "logprobs" to "omit".')
    # Tokens that split a character do not spell it.
    return start, len(spelled)


def _probability(tokens: list[dict[str, Any]], first: int, last: int) -> float:
    total, start = 0.0, 0
    for token in tokens:
        end = start + len(token["token"])
        # A token with no text is a part of the character that the next one completes.
        if max(end, start + 1) > first and start < last:
            total += token["logprob"]
        start = end
    return math.exp(min(0.0, total))
