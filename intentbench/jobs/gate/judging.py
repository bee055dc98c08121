"""A gate's verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from intentbench.core.rows import Answer
from intentbench.jobs.gate.alarms import Alarm, depleted_intents, regressions
from intentbench.jobs.gate.baseline import Baseline
from intentbench.jobs.gate.blame import Culprit, find_culprits
from intentbench.jobs.gate.bot import Bot, Replies
from intentbench.jobs.gate.comparison import Comparison, blind_spots, compare_pairs, pair_answers
from intentbench.jobs.gate.edits import Edit, by_text, find_edit
from intentbench.jobs.gate.promises import broken_promises, missed_floors
from intentbench.metrics.coverage import Coverage
from intentbench.metrics.scores import Scores, score
from intentbench.registry.gates import baseline_name


@dataclass(frozen=True)
class GateVerdict:
    """`comparison` is `None` without a baseline to compare with. `answers` are today's rows'."""

    name: str
    data: str
    model: str
    threshold: float
    metrics: Scores
    alarms: Sequence[Alarm]
    answers: Sequence[Answer] = field(repr=False)
    comparison: Comparison | None = None
    culprits: Sequence[Culprit] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    # Whether the baseline was rewritten, and the alarms that this accepted.
    updated: bool = False
    accepted: Sequence[Alarm] = ()
    coverage: Coverage = field(default=Coverage(None, None), repr=False)

    @property
    def passed(self) -> bool:
        return not self.alarms

    def after_update(self) -> "GateVerdict":
        return replace(
            self,
            updated=True,
            alarms=[alarm for alarm in self.alarms if not alarm.ends_with_update],
            accepted=[a for a in self.alarms if a.ends_with_update and a.kind != "baseline"],
        )


def judge(bot: Bot, replies: Replies) -> GateVerdict:
    answers = bot.answers(replies)
    metrics = score(answers, bot.gate.threshold)
    coverage = Coverage.of_answers(answers, bot.split, cross_validated=bot.folds is not None)
    alarms = [*missed_floors(bot, answers, metrics), *broken_promises(bot, replies)]
    distinct = [intent for rows in by_text(bot.tested_rows).values() for intent in rows]
    verdict = GateVerdict(
        bot.name,
        bot.split.name,
        bot.gate.model,
        bot.gate.threshold,
        metrics,
        alarms,
        answers,
        warnings=[*coverage.warnings(bot.gate.model), *blind_spots(distinct, bot.gate.alpha)],
        coverage=coverage,
    )
    if bot.baseline is None:
        return _without_comparison(verdict, "is missing")
    if bot.baseline.folds != bot.fold_count:
        return _without_comparison(verdict, 'was made with another "test" or "folds"')
    return _against_baseline(verdict, bot, bot.baseline, replies)


def _without_comparison(verdict: GateVerdict, why: str) -> GateVerdict:
    alarm = Alarm("baseline", f"The baseline, {baseline_name(verdict.name)}, {why}.")
    return replace(verdict, alarms=[alarm, *verdict.alarms])


def _against_baseline(
    verdict: GateVerdict, bot: Bot, baseline: Baseline, replies: Replies
) -> GateVerdict:
    edit = find_edit((line.row for line in baseline.train), bot.split.train)
    new = {text: bot.says(guess) for text, guess in replies.held_out.items()}
    pairs = pair_answers(baseline.answers, new, bot.split.test or bot.split.train, edit.renamed)
    if not pairs:
        return _without_comparison(verdict, "shares no tested utterance with the data")
    comparison = compare_pairs(pairs, bot.gate)
    alarms = [
        *depleted_intents(edit, pairs, comparison.intents),
        *regressions(comparison),
        *verdict.alarms,
    ]
    promised = [(row, bot.says(replies.whole[row.text])) for row in bot.promised_rows]
    mistakes = [(row, answer) for row, answer in promised if answer != row.intent]
    mistakes += [(pair.row, pair.answer) for pair in comparison.broken]
    culprits = (
        find_culprits(edit.changes, mistakes, alarms, bot.split.train, bot.split.name)
        if alarms
        else []
    )
    notes = list(_notes(bot, baseline, edit))
    return replace(verdict, alarms=alarms, comparison=comparison, culprits=culprits, notes=notes)


def _notes(bot: Bot, baseline: Baseline, edit: Edit) -> Iterator[str]:
    counts = Counter(change.kind for change in edit.changes)
    changed = ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items()))
    yield f"Training utterances since the baseline: {changed or 'no change'}."
    if untested := {line.text for line in baseline.test} - {row.text for row in bot.split.test}:
        yield f"Utterances that left the test set, and are not compared: {len(untested):,}."
    for old, new in edit.renamed.items():
        yield f"{old} was renamed to {new}."
    if edit.new_intents:
        yield f"New intents, which have no baseline yet: {', '.join(edit.new_intents)}."
    if edit.gone_intents:
        yield f"Intents that are gone: {', '.join(edit.gone_intents)}."
    if baseline.model != bot.gate.model:
        yield f"The model changed from {baseline.model} to {bot.gate.model}."
    elif baseline.settings_digest != bot.settings_digest:
        yield "The model's class or settings changed."
    if baseline.threshold != bot.gate.threshold:
        yield f"The threshold changed from {baseline.threshold:g} to {bot.gate.threshold:g}."
