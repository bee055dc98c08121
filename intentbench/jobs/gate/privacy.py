"""Keeps users' messages out of what a gate prints and stores."""

import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from intentbench.core.errors import DataWarning, IntentbenchError, quoted
from intentbench.core.rows import Row
from intentbench.data.edits import Label
from intentbench.data.logs import Message
from intentbench.registry.gates import Gate


def masked(label: Label, intents: Collection[str]) -> Label:
    """The label, unless it is a phrase and no intent: an echo of a message, or a misplaced one."""
    return "(not an intent)" if label and " " in label and label not in intents else label


def redacted(text: str, gate: Gate, messages: Sequence[Row | Message]) -> str:
    """A warning or an error, without the users' messages that it quotes."""
    for each in messages:
        place = f"the text at {each.place}" if each.file else "a former test row"
        text = text.replace(quoted(each.text), place)
        # A service may echo it. A lone word could be part of our own sentence.
        if " " in each.text and each.text.lower() in text.lower():
            text = place.join(re.split(re.escape(each.text), text, flags=re.IGNORECASE))
    # A file that is misread may have a message where a header or a label belongs.
    if any(Path(name).name in text for name in {gate.test, gate.traffic} - {gate.data} if name):
        return re.sub(r'"[^"\n]*"', lambda found: '"…"' if " " in found[0] else found[0], text)
    return text


@contextmanager
def redacting(gate: Gate, messages: Sequence[Row | Message] = ()) -> Iterator[list[str]]:
    """Redact any error. Collect each `DataWarning` unshown, for the verdict to carry."""
    found: list[str] = []
    try:
        with warnings.catch_warnings(record=True, action="always", category=DataWarning) as caught:
            yield found
    except IntentbenchError as error:
        error.args = (redacted(str(error), gate, messages),)
        raise
    finally:
        for each in caught:
            if issubclass(each.category, DataWarning):
                found.append(str(each.message))
            else:
                warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
