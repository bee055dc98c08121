"""What `discover` found, as plain text."""

from intentbench.core.errors import counted
from intentbench.jobs.discover.api import Discovery
from intentbench.render.text import clipped, wrapped

PROPOSALS_SHOWN = 15
MESSAGES_SHOWN = 3
LONGEST_MESSAGE = 150


def summary(found: Discovery) -> str:
    log = f"{found.log} ({counted(found.messages, 'message')})"
    if not found.proposals:
        lacked = f" that {found.bot} has no intent for" if found.bot else ""
        return f"{log} has no group of similar messages{lacked}. A longer log may show some."
    grouped = sum(each.size for each in found.proposals) / found.messages
    purpose = f"that {found.bot} may lack" if found.bot else "for a new bot"
    return (
        f"{log} suggests {counted(len(found.proposals), 'intent')} {purpose}, covering "
        f"{grouped:.1%} of the messages."
    )


def discovery_text(found: Discovery, *, everything: bool = False) -> str:
    listed = found.proposals if everything else found.proposals[:PROPOSALS_SHOWN]
    parts = [wrapped(summary(found))]
    for number, each in enumerate(listed, start=1):
        nearest = f"; nearest intent: {each.nearest}" if each.nearest else ""
        lines = [wrapped(f"{number}. {each.name} ({counted(each.size, 'message')}{nearest})")]
        texts = each.typical[:MESSAGES_SHOWN]
        lines += [wrapped(clipped(text, LONGEST_MESSAGE), "    ") for text in texts]
        parts.append("\n".join(lines))
    if left := len(found.proposals) - len(listed):
        parts.append(f"and {left:,} more; --all lists them all")
    if found.out:
        wrote = f"Wrote {counted(len(found.written), 'intent')} to {found.out}."
        parts.append(wrapped(f"{wrote} Review their names and messages before you train on them."))
    elif found.proposals:
        parts.append("To write some as training data, add: --choose 1,3 --out new-intents.yml")
    return "\n\n".join(parts)
