"""Reads a label, and its probability, out of a chat completion."""

import json
import math
import re
from typing import Any

from intentbench.models.services.failures import RequestError, excerpt

_LABEL_IN_JSON = re.compile(r'"intent"\s*:\s*("(?:[^"\\]|\\.)*")')


def read_label(choice: dict[str, Any], *, structured: bool) -> tuple[str, float]:
    """What the model answered, as JSON or bare, and the probability of those tokens.

    The probability is 1 where the server gives none.
    """
    message, ending = choice["message"], choice.get("finish_reason")
    if refusal := message.get("refusal") or (ending if ending == "content_filter" else None):
        raise RequestError(f"the model refused ({excerpt(refusal)}).")
    content = message.get("content") or ""
    # A model that is free to ramble, and is cut off, has answered outside the labels.
    if ending == "length" and (structured or not content.strip()):
        raise RequestError(
            'the answer was cut off. Raise "max_tokens", or set "structured" to false if the '
            "server ignores schemas."
        )
    if not content.strip():
        raise RequestError("the answer is empty.")
    label = content.strip().strip("\"'`")
    if match := _LABEL_IN_JSON.search(content):
        try:
            label = json.loads(match[1])
        except ValueError:
            label = match[1]
    return label, _probability((choice.get("logprobs") or {}).get("content") or [])


def _probability(tokens: list[dict[str, Any]]) -> float:
    """Of the tokens that spell the label and close it; the JSON around them says nothing."""
    spelled = "".join(token["token"] for token in tokens)
    match = _LABEL_IN_JSON.search(spelled)
    first, last = (match.start(1) + 1, match.end(1)) if match else (0, len(spelled))
    total, start = 0.0, 0
    for token in tokens:
        end = start + len(token["token"])
        if end > first and start < last:
            total += token["logprob"]
        start = end
    return math.exp(min(0.0, total))
