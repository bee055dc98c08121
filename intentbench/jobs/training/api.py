"""`train`: fits a model, chooses its threshold, saves it, and says what it holds."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from intentbench.core.errors import InputError, counted
from intentbench.core.rows import Row
from intentbench.core.threshold import AUTO, Threshold, check_budget
from intentbench.data.logs import Log, open_log
from intentbench.engine.bot import Bot
from intentbench.engine.experiment import ChosenThreshold, choose_threshold
from intentbench.engine.resolving import DataSource, bots_options, inputs_of, open_data, open_model
from intentbench.jobs.traffic.api import Sheets, sheet_paths
from intentbench.jobs.traffic.estimates import Estimate
from intentbench.jobs.traffic.wording import estimate_text
from intentbench.jobs.training.labels import (
    Answers,
    Labels,
    cross_fitted,
    most_right,
    promising,
    tuned,
)
from intentbench.metrics.coverage import Coverage
from intentbench.models.kernel.model import KernelModel
from intentbench.models.trained import TrainedModel, model_folder, save_trained
from intentbench.registry.base import ReadOptions
from intentbench.registry.catalogue import Registry
from intentbench.registry.models import DEFAULT_MODEL
from intentbench.render.text import paragraph
from intentbench.render.wording import log_text
from intentbench.splits.loading import with_log
from intentbench.splits.split import Split

KNOWN_TO_MENTION = 0.05


class NewModel(TrainedModel):
    """A `TrainedModel` as `train` gives it, with what was measured on the way.

    - `right`: the share of new messages that it will answer rightly, a refusal of an out-of-scope
      one included, with a 95% interval. It is `None` without a random sheet of labels.
    - `right_before`: the same for the model that has neither the log nor its labels.
    - `labelled`: the users' messages that it learnt with their labels.
    - `messages_learnt`: how many it learnt without.
    """

    right: Estimate | None = None
    right_before: Estimate | None = None
    labelled: Sequence[Row] = ()
    max_wrong: float | None = None
    known = 0.0
    chosen: ChosenThreshold | None = None
    split: Split

    @property
    def messages_learnt(self) -> int:
        return int((self.call("details") or {}).get("messages_learnt", 0))

    def __repr__(self) -> str:
        return f"NewModel({self.name!r}, threshold={self.threshold}, right={self.right})"


def train(
    data: DataSource,
    out: str | Path,
    model: str = DEFAULT_MODEL,
    *,
    threshold: Threshold = AUTO,
    seed: int = 0,
    settings: dict[str, JsonValue] | None = None,
    options: ReadOptions | None = None,
    registry: Registry | None = None,
    traffic: Log | None = None,
    labels: Sheets = None,
    max_wrong: float | None = None,
    keep_messages: bool = False,
) -> NewModel:
    """Train a model on the training rows of `data`, save it in the folder `out`, and return it.

    The folder holds plain files: the model, its `threshold` and the training utterances. "auto"
    chooses the threshold that refuses up to 5% of the right answers in cross-validation, and 0
    refuses nothing.

    `traffic` is a log, which the model learns from if that should help. `labels` is a labelled
    sheet of it, or a list of sheets. The model learns those too, and "auto" is then the threshold
    that gives the most right answers, or the lowest at which at most `max_wrong` of the answers
    are wrong. The folder holds no user's message, unless `keep_messages` keeps the labelled ones.
    """
    sheets, options = sheet_paths(labels), options or ReadOptions()
    _check_request(threshold, traffic, sheets, max_wrong)
    log = [] if traffic is None else open_log(traffic, options)
    source = open_data(data, None, bots_options(options) if log else options, registry)
    chosen = open_model(source.registry, model, settings)
    if sheets and not (keep_messages or chosen.reads_logs):
        raise InputError(
            f'Model "{chosen.name}" would save the labelled messages, or their words. Add '
            '--keep-messages to allow that, or choose a model such as "fast".'
        )
    new = NewModel(chosen.name, chosen.entry, 0 if threshold == AUTO else threshold)
    reads = [*inputs_of(source, [new]), *sheets, *(Path(each.file) for each in log[:1])]
    folder = model_folder(new, Path(out), reads=reads)
    new.split = plain = replace(source.split(seed), test=(), validation=())
    new.suit(plain)
    if sheets:
        before = Bot(plain, new, out_of_scope=options.out_of_scope, chooses_threshold=True)
        found = Labels.read(sheets, log, before)
        private = frozenset(() if keep_messages else (row.text for row in found.rows))
        new.split = replace(plain, train=[*plain.train, *found.rows], private=private)
    if log:
        new.split = with_log(new.split, log)
    if sheets:
        new.labelled = found.rows
        _tune(new, found, before, threshold, max_wrong)
    new.fit(new.split, seed)
    if threshold == AUTO and not new.right:
        new.chosen = choose_threshold(new.split, new)
        new.threshold = new.chosen.value
    save_trained(new, folder)
    return new


def _check_request(
    threshold: Threshold, traffic: Log | None, sheets: Sequence[Path], max_wrong: float | None
) -> None:
    check_budget(max_wrong)
    if sheets and traffic is None:
        raise InputError("--labels needs --traffic: the sheet's own log, or else a newer one.")
    if max_wrong is not None and not sheets:
        raise InputError(
            "--max-wrong needs --labels, since only labels show which answers are wrong. Write a "
            "sheet to label with `intentbench traffic LOG --bot DATA --sample 200 --out sheet.csv`."
        )
    if max_wrong is not None and threshold != AUTO:
        raise InputError("--max-wrong chooses the threshold. Give either that or --threshold.")


def _tune(
    new: NewModel, labels: Labels, before: Bot, threshold: Threshold, max_wrong: float | None
) -> None:
    if not labels.can_measure:
        if max_wrong is not None:
            raise InputError(
                "These labels cannot promise anything, since they are no random sample of the "
                "messages, so no model was saved. Label every row of a sheet from --sample."
            )
        return
    answers = cross_fitted(new.split, labels, new)
    choose: Callable[[Answers], float] = most_right if threshold == AUTO else lambda _: threshold
    if max_wrong is not None:
        choose = promising(max_wrong, labels, answers)
    new.threshold, new.right = tuned(labels, answers, choose)
    said = before.answers(row.text for row in labels.rows)
    old = Answers.of(labels.rows, [said[row.text] for row in labels.rows])
    new.right_before = labels.estimate(old.right_at(before.threshold))
    new.max_wrong, new.known = max_wrong, labels.known


def trained_text(model: NewModel, data: str, out: Path) -> str:
    own = replace(model.split, train=model.split.train[: -len(model.labelled) or None])
    coverage = Coverage.of_split(own)
    parts = [str(coverage.training)] * bool(coverage.training)
    parts += [counted(coverage.described, "description")] * bool(coverage.described)
    lines = [*_learnt_lines(model), _threshold_text(model), *_right_lines(model)]
    return "\n".join(
        [
            f'Trained the model "{model.name}" on {" and ".join(parts)} from {data}.',
            *map(paragraph, [*lines, f"{contents_text(model, out)} Try it:"]),
            f'  intentbench predict {shlex.quote(str(out))} "a message"',
        ]
    )


def _learnt_lines(model: NewModel) -> Iterator[str]:
    if isinstance(model.model, KernelModel):
        names = (Path(each.partition("@")[0]).name for each in model.model.encoders)
        yield f"It reads texts with {' and '.join(names)}."
    if rows := model.labelled:
        refusals = sum(row.intent is None for row in rows)
        yield f"It learnt {len(rows):,} labelled messages, {refusals:,} of them out of scope."
    if model.split.unlabelled:
        yield log_text(model.name, model.call("details") or {})


def _threshold_text(model: NewModel) -> str:
    if not model.threshold:
        text = "It has no threshold, so it gives its best guess however unsure it is."
        if model.chosen:
            return f"{text} Add examples, so that one can be chosen, or set one with --threshold."
        return text if model.labelled else f"{text} --threshold auto chooses one."
    text = f"An answer with a confidence under {model.threshold:g} will be out of scope."
    if chosen := model.chosen:
        text += (
            f" In cross-validation that refused {chosen.refused:,} of {chosen.right:,} right "
            f"answers ({chosen.refused / chosen.right:.1%}); on live messages, expect more. "
            "--threshold 0 refuses nothing."
        )
    return text


def _right_lines(model: NewModel) -> Iterator[str]:
    if model.max_wrong is not None:
        yield f"With 90% certainty, at most {100 * model.max_wrong:g}% of its answers are wrong."
    if model.right and model.right_before:
        yield (
            f"Of new messages like the log's, it will answer {estimate_text(model.right)} rightly, "
            "counting a refusal as right where no intent fits. Without the log and its labels, "
            f"that was {estimate_text(model.right_before)}."
        )
        if model.known >= KNOWN_TO_MENTION:
            yield (
                f"Those figures leave out the {model.known:.0%} of the log that it was trained on "
                "as examples or as frequent messages. Only the intervals' tops allow for those."
            )
    elif model.labelled:
        yield (
            "These labels are too few, or no random sample, so they did not choose the threshold "
            "and cannot say how it will do on new messages."
        )


def contents_text(model: NewModel, out: Path) -> str:
    text = f"The model and its training texts are saved in the folder {out}."
    if model.labelled and not model.split.private:
        text += f" So are the {len(model.labelled):,} labelled messages, word for word."
    if vectors := len(model.split.private) + model.messages_learnt:
        text += (
            f" Of {counted(vectors, 'message')} from users it holds no text, but each one's vector "
            "and which of the training texts' words it has. Those can show what it was about."
        )
    return text
