"""Titled lists of rows, each with its place, as plain text or Markdown."""

from collections.abc import Iterable, Sequence

from intentbench.metrics.comparison import Pair
from intentbench.metrics.intents import shown
from intentbench.render.tables import TableFormat, render, terminal_safe

LISTED = 20

# A place, an utterance or `""` if it is withheld, and what happened to it.
Listed = tuple[str, str, str]


def lost_answers(broken: Iterable[Pair], *, quote: bool) -> dict[str, list[Listed]]:
    """The utterances that were right and are now wrong, by the title of their list.

    A relabelled one is listed apart: its label changed, and the bot's answer need not have.
    """
    wrong, relabelled = list[Listed](), list[Listed]()
    for pair in broken:
        row = pair.row.place if pair.row.file else "(removed)", pair.row.text * quote
        intent, answer = shown(pair.row.intent), shown(pair.answer)
        if pair.is_relabelled:
            change = f"relabelled from {shown(pair.old_intent)} to {intent}"
            relabelled.append((*row, f"{change}, but a bot that has not seen it answers {answer}"))
        else:
            wrong.append((*row, f"should be {intent}, but the bot now answers {answer}"))
    return {"Utterances that broke": wrong, "New labels that the bot disagrees with": relabelled}


def rows_text(title: str, rows: Sequence[Listed]) -> list[str]:
    """A titled list of rows. Lines are never wrapped, so that an editor can open each place."""
    lines = [
        terminal_safe(f'  {place}: "{text}" {what}' if text else f"  {place}: {what}")
        for place, text, what in rows[:LISTED]
    ]
    return [f"{_counted(title, rows)}:", *lines] if rows else []


def rows_table(title: str, rows: Sequence[Listed]) -> list[str]:
    cells = [(place, text or "(not shown)", what) for place, text, what in rows[:LISTED]]
    table = render(["place", "utterance", "what happened"], cells, TableFormat.MARKDOWN)
    return [f"**{_counted(title, rows)}**", "", table] if rows else []


def _counted(title: str, rows: Sequence[Listed]) -> str:
    return f"{title}, the first {LISTED} of {len(rows):,}" if len(rows) > LISTED else title


def joined(blocks: Iterable[Iterable[str]]) -> str:
    return "\n\n".join(filter(None, map("\n".join, blocks)))
