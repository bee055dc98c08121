"""Checks that a labelled sheet is a fair sample of the log, and works out what it shows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from intentbench.core.errors import InputError, warn
from intentbench.jobs.traffic.sampling import AnsweredLog, Bools, Ints, quantiles, sure_to_be_drawn
from intentbench.jobs.traffic.sheet import Sheet, chosen_for_training

# Rows that lie this many standard errors from their pool were not picked at random.
MOST_STANDARD_ERRORS = 3.3
# Blank rows between labelled ones count as skipped. If more than this share are blank, the rows
# were probably labelled in another order instead.
MOST_SKIPPED = 1 / 3
# If this many labels all correct the bot, or all agree with it, the labeller may have left the
# other kind blank.
LABELS_TO_EXPECT_BOTH = 10


@dataclass(frozen=True)
class LabelEvidence:
    """What the labels say about the log. Each mask has one entry for each distinct text.

    An `exact` text stands only for its own messages. Among the other texts, the labelled ones are a
    random sample. A `doubtful` text has no label, and no labelled text can stand for it.

    A text that the bot was trained on would flatter it, so `log` counts no messages of it.
    """

    log: AnsweredLog
    exact: Bools
    labelled: Bools
    doubtful: Bools
    right: Bools
    in_scope: Bools

    @property
    def sampled(self) -> Bools:
        return self.labelled & ~self.exact

    @property
    def share_in_doubt(self) -> float:
        return float(self.log.counts[self.doubtful].sum() / self.log.messages)

    def assuming(self, *, right: bool) -> Self:
        """The best or the worst case: the bot is right on every doubtful text, or on none."""
        return replace(
            self,
            labelled=self.labelled | self.doubtful,
            doubtful=np.zeros_like(self.doubtful),
            right=np.where(self.doubtful, right, self.right),
            in_scope=self.in_scope | self.doubtful,
        )


def weigh(
    log: AnsweredLog, sheet: Sheet, training_choice: Callable[[], Sequence[int]] = tuple
) -> LabelEvidence:
    """The evidence in a sheet. Raises `InputError` if it is not a fair sample of the log.

    `training_choice` gives the texts that `--for-training` would pick, so that such a sheet is
    recognised even without its ids.
    """
    listed, labelled = _mask(log, sheet.rows), _mask(log, list(sheet.labels))
    exact = sure_to_be_drawn(log.counts, max(sheet.drawn or 0, len(sheet.rows)))
    if sheet.drawn is None:
        exact |= _most_frequent_run(log.counts, listed)
    _refuse_if_trained_on(log, sheet, ~exact, labelled)
    log = replace(log, counts=log.counts * ~log.is_trained_on)
    exact, labelled = exact | log.is_trained_on, labelled & ~log.is_trained_on
    if (labelled | exact).all() or not (labelled & ~exact).any():
        exact[:] = True
    labels = sheet.labels.items()
    right = _mask(log, [number for number, label in labels if label == log.guesses[number]])
    in_scope = _mask(log, [number for number, label in labels if label is not None])
    doubtful = exact & ~labelled & ~log.is_trained_on
    if doubtful.any():
        warn(
            f"{sheet.file}: the labelled rows say nothing about "
            f"{log.counts[doubtful].sum() / log.messages:.0%} of the messages, so the intervals "
            "are widened to cover any labels there. Label more rows, first those with the most "
            "repeats."
        )
    if not exact.all():
        _check_fairness(log, sheet, ~exact, training_choice)
        rows = [row for row in sheet.rows if not exact[row]]
        doubtful |= _blanks_in_doubt(log, sheet, rows, labelled, right)
    return LabelEvidence(log, exact, labelled, doubtful, right, in_scope)


def combined(sheets: Sequence[LabelEvidence]) -> LabelEvidence:
    """The evidence of several sheets of one log. Where two label a text, the later one counts."""
    fullest = max(sheets, key=lambda each: each.labelled.sum())
    labelled, doubtful, right, in_scope = np.zeros((4, len(fullest.exact)), dtype=bool)
    for each in sheets:
        labelled |= each.labelled
        doubtful |= each.doubtful & (fullest.exact | ~each.exact)
        right = np.where(each.labelled, each.right, right)
        in_scope = np.where(each.labelled, each.in_scope, in_scope)
    return LabelEvidence(
        fullest.log, fullest.exact, labelled, doubtful & ~labelled, right, in_scope
    )


def _mask(log: AnsweredLog, numbers: Sequence[int]) -> Bools:
    mask = np.zeros(len(log.texts), dtype=bool)
    mask[np.array(numbers, dtype=np.intp)] = True
    return mask


def _most_frequent_run(counts: Ints, listed: Bools) -> Bools:
    """The listed texts that outnumber every unlisted one, as at the top of a shortened sheet."""
    return np.asarray(counts > counts[~listed].max(initial=0))


def _refuse_if_trained_on(log: AnsweredLog, sheet: Sheet, pool: Bools, labelled: Bools) -> None:
    """Raise if this very sheet was trained on. What is left of it is then no random sample."""
    is_trained_on = log.is_trained_on
    if is_trained_on[labelled].all() or (
        (pool & ~labelled).any()
        and _is_tilted(is_trained_on[pool], log.counts[pool], labelled[pool])
    ):
        raise InputError(
            f"{sheet.file}: its messages were added to the bot's training data, so they would "
            "flatter the bot. Draw a new sheet with another --seed, or give the bot as it was."
        )


def _check_fairness(
    log: AnsweredLog, sheet: Sheet, pool: Bools, training_choice: Callable[[], Sequence[int]]
) -> None:
    listed, counts = _mask(log, sheet.rows)[pool], log.counts[pool]
    if sheet.drawn == len(sheet.rows):
        return
    if sheet.drawn is None and _is_tilted(_mask(log, training_choice())[pool], counts, listed):
        raise chosen_for_training(sheet.file)
    for trait, values in _traits(log, pool, listed):
        if _is_tilted(values, counts, listed):
            raise InputError(
                f"{sheet.file}: its rows differ from the log's messages in {trait}, so they are "
                "not a random sample, and an estimate would be biased. Restore any rows that were "
                "deleted, or draw a sheet for this log with --sample."
            )


def _blanks_in_doubt(
    log: AnsweredLog, sheet: Sheet, rows: Sequence[int], labelled: Bools, right: Bools
) -> Bools:
    """The blank rows that the labelled ones cannot stand for.

    Rows that nobody reached are like the others. Rows that were passed over are not, and neither
    are those that sorting or filtering left blank.
    """
    listed, done = _mask(log, rows), np.flatnonzero(labelled[rows])
    span = _mask(log, rows[done[0] : done[-1] + 1])
    skipped = span & ~labelled
    if skipped.sum() > MOST_SKIPPED * span.sum():
        skipped[:] = False
    reached = labelled | skipped
    if (listed & ~reached).any() and (
        tilt := _one_sided(right[listed & reached], done, sheet) or _tilt(log, listed, reached)
    ):
        warn(
            f"{sheet.file}: the labelled rows differ from the blank ones in {tilt}, so the "
            "intervals are widened to cover any labels in the blank rows. Label those to narrow "
            "them."
        )
        return listed & ~labelled
    if skipped.any():
        warn(
            f"{sheet.file}: {skipped.sum()} of its rows were skipped or deleted. Such messages "
            "are seldom typical, so the intervals are widened to cover any labels in them. Label "
            "them, as out_of_scope if no intent fits."
        )
    return skipped


def _one_sided(right: Bools, places: Ints, sheet: Sheet) -> str | None:
    """Describe the bias if the labels all agree with the bot or all correct it.

    `places` are the labelled rows' positions. Evenly spaced ones show that it is chance.
    """
    if len(right) < LABELS_TO_EXPECT_BOTH:
        return None
    # The top of a sheet, or every other row, was not chosen for what it says.
    is_regular = len(set(np.diff(places))) <= 1
    if right.all() and not is_regular:
        return "that every one of them agrees with the bot"
    # Corrections alone are the usual shortcut, and sorting by intent puts them in one block.
    if not right.any() and not (is_regular and sheet.is_as_drawn):
        return "that every one of them corrects the bot"
    return None


def _tilt(log: AnsweredLog, pool: Bools, reached: Bools) -> str | None:
    """A way in which the rows that were reached differ from the others, if there is one."""
    chosen = reached[pool]
    alike = np.ones(len(chosen), dtype=np.intp)
    traits = _traits(log, pool, chosen)
    return next((trait for trait, values in traits if _is_tilted(values, alike, chosen)), None)


def _traits(
    log: AnsweredLog, pool: Bools, chosen: Bools
) -> Iterator[tuple[str, NDArray[np.generic]]]:
    """The properties by which people sort or filter a sheet, each with its name."""
    numbers = np.flatnonzero(pool).tolist()
    texts = [log.texts[number] for number in numbers]
    guesses = _alphabetical([log.guesses[number] or "out_of_scope" for number in numbers])
    yield "the suggested intent", guesses
    yield "the bot's confidence", log.confidence[pool]
    yield "alphabetical order", _alphabetical(texts)
    yield "length", np.array([len(text) for text in texts])
    yield "repeats", log.counts[pool]
    yield "their place in the log", log.positions[pool]
    for commonest in (np.bincount(guesses[chosen]).argmax(), np.bincount(guesses).argmax()):
        yield "the suggested intent", guesses == commonest


def _alphabetical(texts: Sequence[str]) -> Ints:
    place = {text: at for at, text in enumerate(sorted(set(texts), key=str.casefold))}
    return np.array([place[text] for text in texts])


def _is_tilted(values: NDArray[np.generic], weights: Ints, chosen: Bools) -> bool:
    """A rank-sum test of whether `chosen` was drawn with chances in proportion to `weights`."""
    ranks = quantiles(values, weights) - 0.5
    undrawn = 1 - weights[chosen].sum() / weights.sum()
    spread = np.sqrt(chosen.sum() * undrawn * np.average(ranks**2, weights=weights))
    # One rank of slack keeps a rare trait in a row or two from raising the alarm.
    return bool(abs(ranks[chosen].sum()) - 1 > MOST_STANDARD_ERRORS * spread)
