"""Asks a team's own router sparingly, and does not take one odd answer at its word."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from intentbench.core.errors import InputError, counted
from intentbench.core.threshold import answer_at
from intentbench.data.edits import Label
from intentbench.engine.experiment import Experiment
from intentbench.engine.tasks import plan_tasks
from intentbench.jobs.gate.bot import GatedBot, Guesses
from intentbench.models.protocol import Prediction
from intentbench.support.cache import reusing
from intentbench.support.progress import announce

# A case counts as lost only if the router is wrong on it this many more times.
TIMES_ASKED_AGAIN = 2


@dataclass(frozen=True)
class Recheck:
    """How many cases were asked again, how many were then right, and how many the limit left."""

    asked: int = 0
    recovered: int = 0
    unasked: int = 0


def allowance(bot: GatedBot, experiments: Iterable[Experiment]) -> int:
    """Say how many requests the experiments need, and return how many more the limit allows."""
    tasks = [task for each in experiments for task in each.tasks]
    unpaid = (task for task in tasks if plan_tasks([task])[0].status != "cached")
    needed, limit = sum(len(task.split.test) for task in unpaid), bot.gate.request_limit
    if needed > limit:
        raise InputError(
            f"Asking {bot.gate.model} could take {needed:,} requests, over the limit of {limit:,}, "
            'so none was sent. Raise the gate\'s "request_limit", or use fewer cases.'
        )
    announce(
        f"Sending {bot.gate.model} at most {counted(needed, 'request')}, and then up to "
        f"{TIMES_ASKED_AGAIN} for each case that flips. The limit is {limit:,}."
    )
    return limit - needed


def confirmed(
    bot: GatedBot, guesses: Guesses, wanted: Mapping[str, Label], allowed: int
) -> tuple[Guesses, Recheck]:
    """The guesses, after asking afresh for each text that did not get its `wanted` answer."""
    threshold, mended = bot.gate.threshold, dict[str, Prediction]()
    wrong = [text for text in wanted if answer_at(*guesses.whole[text], threshold) != wanted[text]]
    asked = wrong[: allowed // TIMES_ASKED_AGAIN]
    for _ in range(TIMES_ASKED_AGAIN):
        if texts := [text for text in asked if text not in mended]:
            with reusing(False):
                said = bot.experiment(bot.split.train, texts).run().predictions
            mended |= {t: said[t] for t in texts if answer_at(*said[t], threshold) == wanted[t]}
    held_out = {text: mended.get(text, guess) for text, guess in guesses.held_out.items()}
    guesses = replace(guesses, held_out=held_out, whole={**guesses.whole, **mended})
    return guesses, Recheck(len(asked), len(mended), len(wrong) - len(asked))
