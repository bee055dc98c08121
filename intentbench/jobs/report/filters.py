"""The templates' filters, which turn users' text and numbers into safe markup."""

import re
from collections.abc import Callable
from typing import Any

from markupsafe import Markup

from intentbench.core.errors import counted, escaped
from intentbench.metrics.intents import shown
from intentbench.render.tables import terminal_safe
from intentbench.render.text import clipped, duration

LONGEST_TEXT = 400

_RIGHT_TO_LEFT = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_SET_APART = re.compile(
    rf'(?P<words>"[^"\n]*"|{_RIGHT_TO_LEFT}+(?:[ _-]{_RIGHT_TO_LEFT}+)*)'
    r"|`(?P<command>(?:pytest|intentbench|--)[^`\n]*)`"
    r'|(?<![^\s(])(?P<place>[^\s"(]*(?:\.[a-z]\w*|>):\d+)'
    r"|(?P<p_value>\bp [=<] \d)"
)
# The end of a place, which is never broken across lines. It is short enough for a phone.
_LAST_OF_PLACE = re.compile(r"(?:^.{0,24}|[^/\\]{0,24}):\d+\Z")


def text(words: str) -> Markup:
    """Users' text, escaped. It takes its own direction, and cannot reorder what is around it."""
    return Markup('<bdi dir="auto">{}</bdi>').format(clipped(terminal_safe(words), LONGEST_TEXT))


def place(where: str) -> Markup:
    """A place such as `data/nlu.yml:391`. It may wrap in its folders, never in its line number."""
    where = clipped(terminal_safe(where), LONGEST_TEXT)
    last = found.start() if (found := _LAST_OF_PLACE.search(where)) else len(where)
    markup = Markup('<code class="place" dir="ltr">{}<wbr><span>{}</span></code>')
    return markup.format(where[:last], where[last:])


def prose(message: str) -> Markup:
    """A message written for the terminal, with its quotations, commands and places set apart."""
    pieces: list[str] = []
    end = 0
    for found in _SET_APART.finditer(message):
        kind = str(found.lastgroup)
        pieces += [escaped(message[end : found.start()]), _SETTERS[kind](found[kind])]
        end = found.end()
    return Markup().join([*pieces, escaped(message[end:])])


def percent(share: float | None) -> str:
    """A share in percent, with one decimal and no sign."""
    return "–" if share is None else f"{100 * share:.1f}"


_SETTERS: dict[str, Callable[[str], Markup]] = {
    "words": text,
    "command": lambda command: Markup("<code>{}</code>").format(terminal_safe(command)),
    "place": place,
    "p_value": lambda start: Markup().join(start.replace(" ", "\N{NO-BREAK SPACE}")),
}

FILTERS: dict[str, Callable[..., Any]] = {
    "text": text,
    "prose": prose,
    "place": place,
    "intent": lambda intent: text(shown(intent)),
    "plain": terminal_safe,
    "commas": "{:,}".format,
    "counted": counted,
    "percent": percent,
    "short": "{:g}".format,
    "duration": duration,
}
