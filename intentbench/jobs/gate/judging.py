"""Applies every rule of the gate to a bot's answers, and gives the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from intentbench.core.rows import Answer
from intentbench.jobs.gate import remarks
from intentbench.jobs.gate.additions import misfiled_rows, unsound_intents, vague_rows
from intentbench.jobs.gate.alarms import Alarm, regressions
from intentbench.jobs.gate.blame import Culprit, Mistake, find_culprits
from intentbench.jobs.gate.blind_spots import repeated_rows, spoilt_test_set, unguarded
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.comparison import Comparison, compare_pairs, too_few_shared, too_small
from intentbench.jobs.gate.decay import decay
from intentbench.jobs.gate.depletions import depleted_intents
from intentbench.jobs.gate.edits import by_text
from intentbench.jobs.gate.exam import Replies
from intentbench.jobs.gate.moves import moved_messages, too_few_to_follow
from intentbench.jobs.gate.promises import broken_promises, missed_floors
from intentbench.jobs.gate.replay import Replay, replay
from intentbench.jobs.gate.review import Review
from intentbench.jobs.gate.rewrites import worse_rewrite
from intentbench.jobs.gate.robustness import loss_notes
from intentbench.jobs.gate.support import lost_support
from intentbench.metrics.coverage import Coverage
from intentbench.metrics.scores import Scores, score
from intentbench.registry.gates import baseline_name

# A new intent competes with the old ones, so even a good one may cost this share of answers.
MAY_DROP_FOR_NEW_INTENTS = 0.02
_RESTORE_LOG = "Restore the traffic log that the baseline was written with."
_CHECK_LOG = "Check that the log holds real messages from this bot's users."


@dataclass(frozen=True)
class GateVerdict:
    """The outcome of one gate: whether it passed, why not, and the scores behind it.

    - `name`, `data`, `model`, `threshold`: the gate, and what it tested.
    - `metrics`: the bot's present scores, as fractions, by metric.
    - `alarms`: the reasons for failing. There are none if it passed.
    - `answers`: the bot's answer to each tested row.
    - `comparison`: those answers against the baseline's, or `None` if they were not compared.
    - `culprits`: the changed lines that may be at fault, the likeliest first.
    - `notes`: what changed since the baseline.
    - `warnings`: what deserves a look, but does not fail the gate.
    - `updated`, `accepted`: whether the baseline was rewritten, and the alarms that this cleared.
    - `coverage`: how many rows were trained on and tested.
    - `replay`: what the old bot and the new one answered to the gate's log, if it has one.
    - `baseline_accuracy`: the old bot's accuracy on the baseline's rows, or `None` if not known.
    """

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
    updated: bool = False
    accepted: Sequence[Alarm] = ()
    coverage: Coverage = field(default=Coverage(None, None), repr=False)
    replay: Replay = field(default=Replay(), repr=False)
    baseline_accuracy: float | None = None

    @property
    def passed(self) -> bool:
        return not self.alarms

    def after_update(self) -> "GateVerdict":
        """This verdict once a new baseline is written. Only missed floors and promises remain."""
        return replace(
            self,
            updated=True,
            alarms=[alarm for alarm in self.alarms if not alarm.ends_with_update],
            accepted=[a for a in self.alarms if a.ends_with_update and a.kind != "baseline"],
            warnings=[each for each in self.warnings if "--ib-update" not in each],
        )


def judge(bot: Bot, replies: Replies) -> GateVerdict:
    answers = bot.answers(replies)
    metrics = score(answers, bot.gate.threshold)
    coverage = Coverage.of_answers(answers, bot.split, cross_validated=bot.folds is not None)
    distinct = [intent for rows in by_text(bot.tested_rows).values() for intent in rows]
    verdict = GateVerdict(
        bot.name,
        bot.split.name,
        bot.gate.model,
        bot.gate.threshold,
        metrics,
        [*missed_floors(bot, answers, metrics), *broken_promises(bot, replies)],
        answers,
        notes=list(loss_notes(bot, replies)),
        warnings=[*coverage.warnings(bot.gate.model), *too_small(distinct, bot.gate.alpha)],
        coverage=coverage,
    )
    if bot.baseline and bot.old:
        return _against_baseline(verdict, Review(bot, replies, bot.baseline, bot.old))
    unlike = 'was made with another "test", "folds" or "perturb", so it cannot be compared'
    why = unlike if bot.baseline else "is missing"
    alarm = Alarm("baseline", f"The baseline, {baseline_name(bot.name)}, {why}.")
    return replace(verdict, alarms=[alarm, *verdict.alarms])


def _against_baseline(verdict: GateVerdict, review: Review) -> GateVerdict:
    bot, baseline = review.bot, review.baseline
    edit, opinions, sensitivity = bot.edit, review.opinions, bot.gate
    if edit.new_intents:
        least = max(sensitivity.min_drop, MAY_DROP_FOR_NEW_INTENTS)
        sensitivity = sensitivity.model_copy(update={"min_drop": least})
    comparison = compare_pairs(review.pairs, sensitivity)
    if bot.split.test:
        too_few = too_few_shared(review.old.split.test, bot.split.test)
        comparison = replace(comparison, too_few=too_few)
    # Alarms about the changed rows come first, since they name the cause and not only its effect.
    alarms = [*spoilt_test_set(review)]
    if not bot.has_old_rows:
        alarms += repeated_rows(review.old.split.train, bot.split.train)
        alarms += depleted_intents(edit, opinions, comparison.intents)
        alarms += worse_rewrite(edit, opinions, sensitivity)
        alarms += misfiled_rows(edit, opinions)
        alarms += unsound_intents(edit, opinions)
        alarms += vague_rows(edit, review.old.split.train, opinions)
    replayed, warnings = replay(review) if bot.traffic else Replay(), [*remarks.warnings(review)]
    alarms += moved_messages(replayed.pairs, edit, opinions, list(alarms))
    alarms += regressions(comparison)
    raised = {(alarm.kind, alarm.intent) for alarm in alarms}
    weakened = lost_support(opinions.pairs, sensitivity)
    alarms += [alarm for alarm in weakened if (alarm.kind, alarm.intent) not in raised]
    alarms += decay(baseline.slips, edit, comparison, sensitivity)
    alarms += unguarded(edit)
    if replayed.problem and baseline.written_by and not replayed.asked:
        alarms.append(Alarm("unchecked", replayed.problem, remedy=_RESTORE_LOG))
    elif replayed.problem:
        warnings.append(
            f"{replayed.problem} Renew the baseline with `pytest -m benchmark --ib-update`."
        )
    elif bot.traffic and (blind := too_few_to_follow(replayed.pairs, str(bot.gate.traffic))):
        if bot.has_old_rows and bot.can_retrain_old:
            warnings.append(f"{blind} {_CHECK_LOG}")
        else:
            alarms.append(Alarm("unchecked", blind, remedy=_CHECK_LOG))
    alarms += verdict.alarms
    mistakes = _mistakes(review, comparison, replayed)
    return replace(
        verdict,
        alarms=alarms,
        comparison=comparison,
        baseline_accuracy=review.old_accuracy,
        culprits=find_culprits(edit, mistakes, alarms, bot.split) if alarms else [],
        notes=[*verdict.notes, *remarks.notes(review, replayed)],
        warnings=[*warnings, *verdict.warnings],
        replay=replayed,
    )


def _mistakes(review: Review, comparison: Comparison, replayed: Replay) -> list[Mistake]:
    bot = review.bot
    promised = [(row, bot.says(review.replies.whole[row.text])) for row in bot.promised_rows]
    broken = [
        *comparison.broken,
        *(pair for pair in review.opinions.pairs if pair.was_right and not pair.is_right),
        *(pair for pair in replayed.pairs if not pair.is_right),
    ]
    mistakes = [(row, answer) for row, answer in promised if answer != row.intent]
    return list(dict.fromkeys([*mistakes, *((pair.row, pair.answer) for pair in broken)]))
