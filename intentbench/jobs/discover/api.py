"""Finds the intents that a bot lacks, or drafts a bot, from a log."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from intentbench.core.errors import InputError, counted, suggest
from intentbench.core.rows import Row
from intentbench.data.formats.writers import write_rows
from intentbench.data.logs import Log, Message, log_name, open_log
from intentbench.data.outputs import Output
from intentbench.engine.bot import Bot, warn_if_in_another_script
from intentbench.engine.resolving import DataSource, Model, open_model
from intentbench.jobs.discover.proposing import Ints, KnownIntents, Proposal, propose
from intentbench.models.handle import ModelHandle
from intentbench.models.protocol import Prediction
from intentbench.models.similarity import text_vectors
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL
from intentbench.render.text import clipped, wrapped
from intentbench.splits.split import Split

PROPOSALS_SHOWN = 15
MESSAGES_SHOWN = 3
LONGEST_MESSAGE = 150


@dataclass(frozen=True)
class Discovery:
    """The intents that `discover` proposes for a log.

    - `log`, `messages`: the log's name, and how many messages it has.
    - `bot`: the name of the bot's data, or `None` if a new bot was drafted.
    - `proposals`: the proposed intents, best first.
    - `out`, `written`: the file of training data that was written, if any, and its intents.
    """

    log: str
    bot: str | None
    messages: int
    proposals: Sequence[Proposal]
    out: Path | None = None
    written: Sequence[str] = ()


def discover(
    log: Log,
    bot: DataSource = None,
    *,
    out: str | Path | None = None,
    choose: str | int | Sequence[str | int] = (),
    to: str | None = None,
    overwrite: bool = False,
    model: Model = DEFAULT_MODEL,
    settings: dict[str, JsonValue] | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> Discovery:
    """Propose new intents, by grouping the messages of `log` that `bot` has no intent for.

    With no `bot`, all the messages are grouped, which drafts a new bot. `out` is a file to write
    the proposals to as training data, in the format `to` or else that of its suffix. `choose`
    limits that file to some proposals, by name or by number from 1.
    """
    chosen = [choose] if isinstance(choose, str | int) else choose
    if out is None and (chosen or to):
        raise InputError("--choose and --to need a file to write, as in: --out new-intents.yml")
    options, registry = options or ReadOptions(), registry or load_registry()
    messages = open_log(log, options)
    asked = None if bot is None else Bot.open(bot, model, settings, options, registry)
    reads = [Path(log)] if isinstance(log, str | Path) else []
    reads += asked.inputs if asked else []
    output = None if out is None else Output(out, reads=reads, overwrite=overwrite)

    if asked:
        texts = [message.text for message in messages]
        warn_if_in_another_script(log_name(log), texts, asked)
        found = missing_intents(log_name(log), messages, asked, asked.answers(texts))
    else:
        found = _draft(log_name(log), messages, open_model(registry, model, settings))
    kept = _chosen(found.proposals, chosen)
    if output is None or not kept:
        return found
    rows = [Row(text, each.name) for each in kept for text in dict.fromkeys(each.texts)]
    write_rows(rows, output.path, to)
    return replace(found, out=output.path, written=[each.name for each in kept])


def missing_intents(
    name: str, messages: Sequence[Message], bot: Bot, answers: Mapping[str, Prediction]
) -> Discovery:
    texts, counts = _distinct(messages)
    confidence = np.array(
        [answers[text].confidence if answers[text].intent else 0.0 for text in texts]
    )
    # If every confidence is 1, as from a function that returns only an intent, they say nothing.
    if (confidence[confidence > 0] == 1).all():
        confidence[:] = 0
    vectors, examples = bot.vectors(texts)
    known = KnownIntents(examples, [str(row.intent) for row in bot.examples], confidence)
    return Discovery(name, bot.split.name, len(messages), propose(texts, counts, vectors, known))


def _draft(name: str, messages: Sequence[Message], model: ModelHandle) -> Discovery:
    texts, counts = _distinct(messages)
    model.suit(Split(name, [Row(text, None) for text in texts]))
    proposals = propose(texts, counts, text_vectors(texts, model.model))
    return Discovery(name, None, len(messages), proposals)


def _distinct(messages: Sequence[Message]) -> tuple[list[str], Ints]:
    """The distinct texts and their counts, sorted so that the log's order changes no group."""
    counts = Counter(message.text for message in messages)
    texts = sorted(counts)
    return texts, np.array([counts[text] for text in texts])


def _chosen(proposals: Sequence[Proposal], choices: Sequence[str | int]) -> list[Proposal]:
    by_name = {each.name: each for each in proposals}
    known = by_name | {str(number): each for number, each in enumerate(proposals, start=1)}
    wanted = [part.strip() for choice in choices for part in str(choice).split(",")]
    for name in wanted:
        if name not in known:
            raise InputError(
                f'There is no proposal "{name}" among the {len(proposals)} '
                f"found.{suggest(name, by_name)} Run this without --choose to list them."
            )
    names = {known[name].name for name in wanted}
    return [each for each in proposals if each.name in names or not wanted]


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
