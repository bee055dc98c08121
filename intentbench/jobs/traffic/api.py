"""Measures a bot on a log of its users' messages."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from intentbench.core.errors import InputError, counted, warn
from intentbench.core.threshold import answer_at, check_budget, check_threshold
from intentbench.data.logs import Log, Message, log_name, open_log
from intentbench.data.outputs import Output, held_by
from intentbench.encoders.encoder import Vectors
from intentbench.engine.bot import Bot, warn_if_in_another_script
from intentbench.engine.resolving import DataSource, Model
from intentbench.jobs.traffic.estimates import (
    Estimate,
    FailingIntent,
    Promise,
    failures,
    more_labels_needed,
    promise,
    share_right,
    tightest_promise,
)
from intentbench.jobs.traffic.evidence import LabelEvidence, combined, weigh
from intentbench.jobs.traffic.sampling import AnsweredLog, Bools, choose_for_training, draw
from intentbench.jobs.traffic.sheet import (
    Sheet,
    is_sheet,
    is_untouched_sheet,
    read_sheet,
    sheet_csv,
)
from intentbench.metrics.scores import DEFAULT_MAX_WRONG
from intentbench.models.similarity import nearest
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL

# The share of the training examples that would themselves count as unfamiliar.
USUAL_UNFAMILIAR = 0.05
EXAMPLES_COMPARED = 2000

# One labelled sheet, or several.
Sheets = str | Path | Sequence[str | Path] | None


@dataclass(frozen=True)
class Overview:
    """How a bot responds to some messages, as far as that can be told without labels.

    - `messages`: how many there are.
    - `answered`: the share that get an intent at the threshold.
    - `unfamiliar`: the share that are far from every training example: further than 95% of the
      examples are from their own nearest neighbour.
    - `intents`: each intent's share of the messages, largest first.
    - `unreached`: the bot's intents that no message gets.
    """

    messages: int
    answered: float
    unfamiliar: float
    intents: dict[str, float]
    unreached: list[str]


@dataclass(frozen=True)
class Week(Overview):
    """The messages of the week that begins on the Monday `start`."""

    start: date


@dataclass(frozen=True, kw_only=True)
class Traffic(Overview):
    """The measurements of a bot on a log. Shares are from 0 to 1, and repeats count each time.

    It has the fields of `Overview`, measured at the threshold `at_threshold`, and these:

    - `log`, `bot`, `model`: the names of what was measured.
    - `weeks`: the same overview for each week, if the log has dates.
    - `out`, `sampled`: the sheet that was written, if any, and its number of rows.

    The rest need labels:

    - `labelled`: how many rows of the sheet have a label, and are used.
    - `trained_on`: how many messages of the log are in the training data. All of the figures
      below leave them out.
    - `right`, `in_scope`: the share whose guess is right, of all messages and of those in scope.
    - `failures`: the intents that the bot gets wrong, those that cost the most messages first.
    - `threshold`: the lowest at which at most `max_wrong` of the answers are wrong, with 90%
      confidence, or `None` if there is none. `promise` adds the share that is then answered.
    - `possible`, `more_labels`: if there is no such threshold, the tightest promise that can be
      made, and about how many more labels would be enough, if any number would.
    - `in_doubt`: the share of messages that are unlabelled, and that no labelled row represents.
    """

    log: str
    bot: str
    model: str
    at_threshold: float
    weeks: Sequence[Week]
    out: Path | None = None
    sampled: int = 0
    labelled: int = 0
    trained_on: int = 0
    in_doubt: float | None = None
    right: Estimate | None = None
    in_scope: Estimate | None = None
    failures: Sequence[FailingIntent] = ()
    max_wrong: float | None = None
    threshold: float | None = None
    promise: Promise | None = None
    possible: Promise | None = None
    more_labels: int | None = None


def traffic(
    log: Log,
    bot: DataSource,
    *,
    sample: int | None = None,
    out: str | Path | None = None,
    seed: int | None = None,
    labels: Sheets = None,
    max_wrong: float | None = None,
    for_training: bool = False,
    overwrite: bool = False,
    model: Model = DEFAULT_MODEL,
    threshold: float | None = None,
    settings: dict[str, JsonValue] | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
) -> Traffic:
    """Measure a bot on a log of its users' messages.

    `log` is a path, a DataFrame or a list of texts. `bot` is the data that `model` is trained on.
    Without labels, the result shows what is answered but not what is right. To measure that:

    - `sample` and `out` write that many messages to a CSV sheet, for someone to label. They are
      drawn at random by `seed`, which defaults to the seed of `labels`, or 0. With `for_training`
      they are instead those most worth adding to the training data. `overwrite` lets the sheet
      replace another kind of file, but never a sheet that someone has worked on.
    - `labels` is a random sheet that has been labelled, or a list of them. A new sheet keeps their
      labels.
    - `max_wrong` is the share of answers that may be wrong at the suggested threshold. The default
      is 0.05.
    """
    check_threshold(threshold)
    _check_request(sample, out, seed, sheet_paths(labels), max_wrong, for_training)
    options = options or ReadOptions()
    messages = open_log(log, options)
    asked = Bot.open(bot, model, settings, options, registry or load_registry())
    files = [*sheet_paths(labels), *([Path(log)] if isinstance(log, str | Path) else [])]
    output = None if out is None else _sheet_output(out, [*files, *asked.inputs], overwrite)

    study = LogStudy(log_name(log), messages, asked)
    found, sheet = study.measure(threshold, labels, max_wrong)
    if output is None or sample is None:
        return found
    if seed is None:
        seed = sheet.seed if sheet else 0
    rows = study.for_training(sample) if for_training else draw(study.log, sample, seed).tolist()
    known = sheet.labels if sheet else {}
    if sheet and not for_training and (left := known.keys() - set(rows)):
        warn(
            f"{out}: lacks {counted(len(left), 'labelled row')} of {sheet.file}, so keep that "
            "file. To carry them all over, draw a larger sheet with the same seed, bot and model."
        )
    output.write_text(sheet_csv(study.log, rows, seed, for_training=for_training, labels=known))
    return replace(found, out=output.path, sampled=len(rows))


def sheet_paths(labels: Sheets) -> list[Path]:
    return [Path(each) for each in ([labels] if isinstance(labels, str | Path) else labels or ())]


class LogStudy:
    """A log with a bot's answers to it, from which measurements and sheets are made."""

    def __init__(self, name: str, messages: Sequence[Message], bot: Bot) -> None:
        self._name, self._messages, self._bot = name, messages, bot
        texts = [message.text for message in messages]
        warn_if_in_another_script(name, texts, bot)
        self.answers = bot.answers(texts)
        self.log = AnsweredLog.of(texts, self.answers, {row.text for row in bot.split.train})

    @cached_property
    def _vectors(self) -> tuple[Vectors, Vectors]:
        return self._bot.vectors(self.log.texts)

    def measure(
        self, threshold: float | None, labels: Sheets, max_wrong: float | None
    ) -> tuple[Traffic, Sheet | None]:
        """The measurements, and the last sheet with the labels of them all."""
        found = self._without_labels(self._bot.threshold if threshold is None else threshold)
        if not (read := list(map(self.weighed, sheet_paths(labels)))):
            return found, None
        sheets, evidence = zip(*read, strict=True)
        known = {number: label for each in sheets for number, label in each.labels.items()}
        budget = DEFAULT_MAX_WRONG if max_wrong is None else max_wrong
        last = replace(sheets[-1], labels=known, file=" and ".join(each.file for each in sheets))
        return _with_labels(found, combined(evidence), known, budget), last

    def weighed(self, path: Path) -> tuple[Sheet, LabelEvidence]:
        """A sheet and what it shows. Raises `InputError` unless it is a fair sample of the log."""
        # A running bot may know intents that its training data here lacks.
        intents = {*self._bot.split.intents, *filter(None, self.log.guesses)}
        sheet = read_sheet(path, self.log, intents, out_of_scope=self._bot.out_of_scope)
        evidence = weigh(self.log, sheet, lambda: self.for_training(len(sheet.rows)))
        if left := len(sheet.labels) - int(evidence.labelled.sum()):
            warn(
                f"{path}: left out {counted(left, 'labelled row')} that the bot was trained on, "
                "which would flatter it."
            )
        return sheet, evidence

    def for_training(self, size: int) -> list[int]:
        intents = [row.intent for row in self._bot.examples]
        return choose_for_training(self.log, *self._vectors, intents, size)

    def _without_labels(self, threshold: float) -> Traffic:
        said = {text: answer_at(*guess, threshold) for text, guess in self.answers.items()}
        unfamiliar = set(compress(self.log.texts, _are_unfamiliar(*self._vectors)))
        intents = self._bot.split.intents

        def overview(texts: Sequence[str]) -> Overview:
            counts = Counter(intent for text in texts if (intent := said[text]) is not None)
            largest_first = sorted(counts, key=lambda intent: (-counts[intent], intent))
            return Overview(
                messages=len(texts),
                answered=counts.total() / len(texts),
                unfamiliar=sum(text in unfamiliar for text in texts) / len(texts),
                intents={intent: counts[intent] / len(texts) for intent in largest_first},
                unreached=[intent for intent in intents if intent not in counts],
            )

        by_week = defaultdict(list)
        for message in self._messages:
            if day := message.date:
                by_week[day - timedelta(days=day.weekday())].append(message.text)
        return Traffic(
            **vars(overview([message.text for message in self._messages])),
            log=self._name,
            bot=self._bot.split.name,
            model=self._bot.model.name,
            at_threshold=threshold,
            weeks=[Week(**vars(overview(by_week[day])), start=day) for day in sorted(by_week)],
        )


def _are_unfamiliar(vectors: Vectors, examples: Vectors) -> Bools:
    """Which texts are unusually far from the training data. `examples` must have no repeats."""
    some = examples[:: -(-len(examples) // EXAMPLES_COMPARED)]
    to_a_fellow = nearest(some, examples, 2)[1][:, -1]
    return np.asarray(
        nearest(vectors, examples)[1][:, 0] < np.quantile(to_a_fellow, USUAL_UNFAMILIAR) - 1e-4
    )


def _with_labels(
    found: Traffic, evidence: LabelEvidence, labels: Mapping[int, str | None], max_wrong: float
) -> Traffic:
    made = promise(evidence, max_wrong)
    return replace(
        found,
        labelled=int(evidence.labelled.sum()),
        trained_on=found.messages - evidence.log.messages,
        in_doubt=evidence.share_in_doubt,
        right=share_right(evidence),
        in_scope=share_right(evidence, in_scope_only=True),
        failures=failures(evidence, labels),
        max_wrong=max_wrong,
        threshold=made.threshold if made else None,
        promise=made,
        possible=None if made else tightest_promise(evidence),
        more_labels=None if made else more_labels_needed(evidence, max_wrong),
    )


def _check_request(
    sample: int | None,
    out: str | Path | None,
    seed: int | None,
    labels: Sequence[Path],
    max_wrong: float | None,
    for_training: bool,
) -> None:
    if (sample is None) != (out is None) or (for_training and sample is None):
        raise InputError("A sheet needs a size and a file, as in: --sample 200 --out sheet.csv")
    if sample is not None and sample < 1:
        raise InputError(f"The sample is {sample}. Give a number of rows, such as 200.")
    if seed is not None and not 0 <= seed < 2**64:
        raise InputError(f"The seed is {seed}. Give a whole number from 0 to {2**64 - 1}.")
    check_budget(max_wrong)
    if max_wrong is not None and not labels:
        raise InputError(
            "--max-wrong needs --labels, since only labels show which answers are wrong. "
            "Write a sheet to label with --sample 200 --out sheet.csv."
        )


def _sheet_output(out: str | Path, reads: Sequence[Path], overwrite: bool) -> Output:
    if Path(out).suffix.lower() != ".csv":
        raise InputError(f"{out}: a sheet is written as CSV. End its name in .csv.")
    # Hours of labelling are too easily lost to a command that is run again, --overwrite and all.
    if is_sheet(old := held_by(Path(out))) and not is_untouched_sheet(old):
        raise InputError(
            f"{out}: holds labels or other work, which would be lost. Choose another name; with "
            f"--labels {out}, the new sheet keeps the labels."
        )
    return Output(out, reads=reads, is_earlier=is_untouched_sheet, overwrite=overwrite)
