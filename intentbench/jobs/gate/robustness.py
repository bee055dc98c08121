"""What a gate with `perturb` adds to its verdict."""

from collections.abc import Iterator

from intentbench.core.errors import InputError
from intentbench.core.rows import Answer
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.exam import Replies
from intentbench.metrics.summary import loss_to
from intentbench.render.wording import flip_lines, loss_text
from intentbench.splits.perturbations import perturbed


def check_perturbation(bot: Bot) -> None:
    """Raise an `InputError` if the gate's robustness test changes no row, and so checks nothing."""
    if (kind := bot.gate.perturb) and all(perturbed(row, kind) == row for row in bot.tested_rows):
        raise InputError(
            f'{bot.gate.file}: in the gate "{bot.name}", the robustness test "{kind}" changes no '
            'tested row, so it would check nothing. Choose another kind for "perturb".'
        )


def loss_notes(bot: Bot, replies: Replies) -> Iterator[str]:
    """Notes on how much accuracy the perturbation costs the bot, with one row that it breaks."""
    if not (kind := bot.gate.perturb):
        return
    before = [Answer(row, *replies.unperturbed[row.text]) for row in bot.tested_rows]
    after = [Answer(perturbed(row, kind), *replies.held_out[row.text]) for row in bot.tested_rows]
    loss = loss_to(kind, [before], [after], bot.gate.threshold)
    yield f"Rows were tested in a perturbed form, and are listed as written. {loss_text(loss)}"
    for flip in loss.broken[:1]:
        yield "For example, {}, but {}.".format(*flip_lines(flip))
