"""Turns the evidence, and what a gate requires whatever the old bot did, into its verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from intentbench.core.errors import counted, listing, suggest
from intentbench.core.rows import Answer, Row
from intentbench.core.threshold import answer_at
from intentbench.data.edits import Change, ChangeKind, by_text
from intentbench.jobs.gate.alarms import Alarm, strictest
from intentbench.jobs.gate.baseline import UPDATE
from intentbench.jobs.gate.bot import GatedBot, Guesses
from intentbench.jobs.gate.evidence import STAND_IN, Evidence, Replay
from intentbench.jobs.gate.rules import alarms_of, doubtful
from intentbench.metrics.comparison import (
    FEWEST_ROWS,
    Comparison,
    Pair,
    Tally,
    compare_pairs,
    too_small,
)
from intentbench.metrics.coverage import Coverage
from intentbench.metrics.intents import intent_scores, shown
from intentbench.metrics.scores import Scores, score
from intentbench.metrics.summary import loss_to
from intentbench.registry.models import PROMPT
from intentbench.render.wording import loss_text
from intentbench.splits.perturbations import perturbed

ONLY_OURS = (
    "Only intentbench's own small model, {}, was asked, and not your router. A language model may "
    'choose otherwise. To ask yours, set the gate\'s "model".'
)


@dataclass(frozen=True)
class Culprit:
    """A changed line that may be at fault, and what happened to it, in words.

    A removed row has no line, so its `place` is where its intent now starts, or the data.
    """

    place: str
    change: Change
    account: str


@dataclass(frozen=True)
class GateVerdict:
    """The outcome of one gate: whether it passed, why not, and the scores behind it.

    - `name`, `data`, `model`, `threshold`: the gate, and what it tested.
    - `metrics`: the bot's present scores, as fractions, by metric.
    - `alarms`: the reasons for failing. There are none if it passed.
    - `answers`: the bot's answer to each tested row.
    - `against`: where the old bot came from, such as `main (1a2b3c4)` or `the baseline`.
    - `comparison`: those answers against the old bot's, or `None` if they were not compared.
    - `culprits`: the changed lines that may be at fault, the likeliest first.
    - `doubtful`: other changed lines whose label looks wrong. They do not fail the gate.
    - `notes`: what changed.
    - `warnings`: what deserves a look, but does not fail the gate.
    - `updated`, `accepted`: whether the baseline was rewritten, and the alarms that were accepted.
    - `coverage`: how many rows were trained on and tested.
    - `replay`: what the old bot and the new one answered to the gate's log, if it has one.
    - `baseline_accuracy`: the old bot's accuracy on its own rows, or `None` if not known.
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
    against: str = ""
    doubtful: Sequence[Culprit] = ()

    @property
    def passed(self) -> bool:
        return not self.alarms

    def after_update(self) -> "GateVerdict":
        """This verdict once its alarms are accepted. Missed floors and required answers remain."""
        return replace(
            self,
            updated=True,
            warnings=[each for each in self.warnings if UPDATE not in each],
            alarms=[alarm for alarm in self.alarms if not alarm.can_be_accepted],
            accepted=[*self.accepted, *(alarm for alarm in self.alarms if alarm.can_be_accepted)],
        )


def judge(bot: GatedBot, guesses: Guesses, evidence: Evidence | None) -> GateVerdict:
    """The verdict on a bot. With no `evidence`, only the gate's requirements are judged."""
    gate = bot.gate
    answers = [Answer(row, *guesses.held_out[row.text]) for row in bot.tested_rows]
    metrics = score(answers, gate.threshold)
    coverage = Coverage.of_answers(answers, bot.split, cross_validated=bot.folds is not None)
    distinct = [intent for rows in by_text(bot.tested_rows).values() for intent in rows]
    verdict = GateVerdict(
        bot.name,
        bot.split.name,
        gate.model,
        gate.threshold,
        metrics,
        [*_missed_floors(bot, answers, metrics), *_wrong_answers(bot, guesses)],
        answers,
        warnings=[*coverage.warnings(gate.model), *too_small(distinct, gate.alpha)],
        coverage=coverage,
    )
    if described := bot.split.descriptions:
        covered = {row.intent for row in bot.tested_rows}
        if bare := [each.intent for each in described if each.intent not in covered]:
            warning = f"No case covers {listing(bare)}, so harm there would be missed. Add cases."
            verdict = replace(verdict, warnings=[warning, *verdict.warnings])
        if bot.is_reproducible:
            verdict = replace(verdict, notes=[ONLY_OURS.format(gate.model)])
    if kind := gate.perturb:
        plain = [Answer(row, *guesses.as_written[row.text]) for row in bot.tested_rows]
        messy = [replace(each, row=perturbed(each.row, kind)) for each in answers]
        loss = loss_text(loss_to(kind, [plain], [messy], gate.threshold))
        note = f"Rows were tested in a perturbed form, and are listed as written. {loss}"
        verdict = replace(verdict, notes=[*verdict.notes, note])
    if evidence is None:
        return verdict
    alarms = [*alarms_of(evidence), *verdict.alarms]
    if alarms and alarms[0].lost and (settings := changed_settings(evidence)):
        cause = f"After {' and '.join(settings)}, {uncapitalised(alarms[0].message)}"
        alarms[0] = replace(alarms[0], message=cause)
    if evidence.base.stored and (gained := Tally.of(evidence.pairs).gained) >= FEWEST_ROWS:
        warning = f"{gained:,} answers got better, and stay unguarded until you run {UPDATE}."
        verdict = replace(verdict, warnings=[warning, *verdict.warnings])
    culprits = find_culprits(evidence, alarms)
    named = {each.change for each in culprits}
    return replace(
        verdict,
        alarms=alarms,
        against=evidence.base.name,
        comparison=compare_pairs(evidence.pairs, strictest(evidence)) if evidence.pairs else None,
        culprits=culprits,
        doubtful=_placed(
            [change for change in doubtful(evidence) if change not in named], evidence
        ),
        notes=[*verdict.notes, *_notes(evidence)],
        replay=evidence.replay,
        baseline_accuracy=evidence.old_accuracy,
    )


def find_culprits(evidence: Evidence, alarms: Sequence[Alarm]) -> list[Culprit]:
    """The changed lines behind the alarms: those that they name, then those behind lost answers.

    Right rows that came with the wrong ones are left out wherever the two can be told apart.
    """
    named = [change for alarm in alarms for change in alarm.changes]
    lost = [pair for alarm in alarms for pair in alarm.lost]
    harmed, winners = {pair.old_intent for pair in lost}, {pair.answer for pair in lost}
    harmed |= {alarm.intent for alarm in alarms if alarm.kind == "collapse"}
    changes = evidence.edit.changes
    drained = [c for c in changes if c.kind is not ChangeKind.ADDED and c.source in harmed]
    starved = {c.source for c in [*named, *drained] if c.kind is ChangeKind.REMOVED}
    replacing = [c for c in changes if c.kind is ChangeKind.ADDED and c.source in starved]
    misplaced = [change for change in doubtful(evidence) if change.row.intent in winners]
    found = [*named, *misplaced, *replacing, *drained]
    found = found or [change for change in evidence.edit.written if change.row.intent in winners]
    found += [
        change for name, change in evidence.edit.described.items() if name in harmed | winners
    ]
    # A row that is still there can be opened in an editor, so it comes before one that is gone.
    return _placed(sorted(found, key=lambda change: change.kind is ChangeKind.REMOVED), evidence)


def _placed(changes: Sequence[Change], evidence: Evidence) -> list[Culprit]:
    split, doubted = evidence.new.split, set(doubtful(evidence))
    starts = {row.intent: row.place for row in reversed(split.train)}
    found: dict[Row, Culprit] = {}
    for change in changes:
        source, intent, place = shown(change.source), shown(change.row.intent), change.row.place
        if change.kind is ChangeKind.REMOVED:
            place, account = starts.get(change.source, split.name), f"removed from {source}"
        elif change.kind is ChangeKind.ADDED:
            account = f"added to {intent}"
        elif change.kind is ChangeKind.DESCRIBED:
            account = f"made the description of {intent}"
        else:
            account = f"{change.kind} from {source} to {intent}"
        if change in doubted:
            account += f", but looks like {shown(evidence.opinions[change.row].guess)}"
        found.setdefault(change.row, Culprit(place, change, account))
    return list(found.values())


def impossible_requirements(bot: GatedBot) -> Iterator[str]:
    """What the gate requires that no model could do, or that nothing would test."""
    gate, intents, rows = bot.gate, bot.split.intents, bot.tested_rows
    for name in ("intent_floors", "must_pass"):
        for intent in getattr(gate, name):
            if intent not in intents:
                hint = suggest(intent, intents) or " Correct it or remove it."
                yield f'field "{name}": {bot.split.name} has no intent "{intent}".{hint}'
            elif name == "intent_floors" and all(row.intent != intent for row in rows):
                yield f'field "{name}": no row of "{intent}" is tested. Add examples of it.'
    for metric in gate.floors:
        if score([Answer(row, row.intent, 1.0) for row in rows])[metric] is None:
            yield (
                f'field "floors": {metric} cannot be measured on the tested rows. Choose another '
                "metric, or add the kind of rows that it needs."
            )
    if (kind := gate.perturb) and all(perturbed(row, kind) == row for row in rows):
        yield f'field "perturb": "{kind}" changes no tested row, so it checks nothing. Change it.'


def _missed_floors(bot: GatedBot, answers: Sequence[Answer], metrics: Scores) -> Iterator[Alarm]:
    """An alarm for each missed floor. An intent's floors are judged after the threshold."""
    limit = bot.gate.threshold
    said = [replace(a, predicted=answer_at(a.predicted, a.confidence, limit)) for a in answers]
    by_intent = {each.intent: each for each in intent_scores(said)}
    coverage = Coverage.of_answers(answers)
    figures: list[tuple[str | None, str, float | None, str, float]] = [
        (None, metric, metrics[metric], coverage.rows_text(metric), floor)
        for metric, floor in bot.gate.floors.items()
    ]
    for named, floors in bot.gate.intent_floors.items():
        own = by_intent[named]
        for measure, floor in floors.items():
            rows = counted(own.rows, "row")
            if measure == "precision":
                rows = f"the {counted(own.guesses, 'in-scope row')} predicted as it"
            figures.append((named, f"{measure} of {named}", getattr(own, measure), rows, floor))
    for intent, name, figure, rows, floor in figures:
        if (figure or 0.0) < floor:
            message = f"The {name} is {figure or 0:.2%}, under its floor of {floor:.2%}, on {rows}."
            step = "Improve the bot until it reaches the floor. A missed floor cannot be accepted."
            yield Alarm("floor", message, step, intent)


def _wrong_answers(bot: GatedBot, guesses: Guesses) -> Iterator[Alarm]:
    for row in bot.promised_rows:
        guess = guesses.whole[row.text]
        if (answer := answer_at(*guess, bot.gate.threshold)) != row.intent:
            wanted = "refused" if row.intent is None else row.intent
            got = "refuses it" if answer is None else f"answers {answer}"
            yield Alarm(
                "must-pass",
                f'"{row.text}" must be {wanted}, but the bot {got} (confidence {guess[1]:.2f}).',
                "Add examples like the quoted utterance. A wrong answer to it cannot be accepted.",
                row.intent,
                lost=[Pair(row, row.intent, row.intent, answer)],
            )


def changed_settings(evidence: Evidence) -> list[str]:
    """The changes to the gate's settings that can change an answer."""
    base, new = evidence.base, evidence.new
    found = []
    if base.gate.model != new.gate.model:
        found.append(f"the model changed from {base.gate.model} to {new.gate.model}")
    elif not (base.stored.is_of(new) if base.stored else base.bot.model == new.model):
        prompts = {str(each.model.settings.get(PROMPT)) for each in (base.bot, new)}
        what = "system prompt" if len(prompts) > 1 else "model's class or settings"
        found.append(f"the {what} changed")
    if base.gate.threshold != new.gate.threshold:
        found.append(
            f"the threshold changed from {base.gate.threshold:g} to {new.gate.threshold:g}"
        )
    return found


def _notes(evidence: Evidence) -> Iterator[str]:
    edit, new, replay = evidence.edit, evidence.new, evidence.replay
    kinds = Counter(change.kind for change in edit.changes)
    changes = [f"{counted(kinds[kind], 'utterance')} {kind}" for kind in ChangeKind if kinds[kind]]
    changes += [f"the description of {listing(map(str, edit.described))}"] * bool(edit.described)
    changes += [f"{old} renamed to {name}" for old, name in edit.renamed.items()]
    changes += [f"{old} merged into {name}" for old, name in edit.merged.items()]
    yield f"Changes to the training data: {', '.join(changes) or 'none'}."
    gone = [intent for intent in edit.gone_intents if intent not in edit.merged]
    for title, intents in (("New intents", edit.new_intents), ("Intents that are gone", gone)):
        yield from [f"{title}: {listing(intents)}."] if intents else ()
    if left := by_text(evidence.base.bot.split.test).keys() - by_text(new.split.test).keys():
        yield f"The test set lost {counted(len(left), 'utterance')}, which were asked again."
    yield from (f"{each[0].upper()}{each[1:]}." for each in changed_settings(evidence))
    if evidence.retrained and not new.learns_for_free:
        yield f"{new.gate.model} is not trained here, so {STAND_IN} judged the changed rows for it."
    if (again := evidence.recheck).asked:
        yield (
            f"Asked {counted(again.asked, 'case')} again, afresh, since the answer had flipped. Of "
            f"those, {again.asked - again.recovered:,} stayed wrong, and only they count as lost."
        )
    if again.unasked:
        yield f'{again.unasked:,} more count as lost, since "request_limit" allowed no more asking.'
    if replay.asked:
        yield (
            f"Replayed {counted(replay.asked, 'different message')} of {new.gate.traffic}. "
            f"Counting repeats, the old bot was sure of {len(replay.pairs):,}, and the new bot "
            f"answers {sum(pair.is_lost for pair in replay.pairs):,} of those differently."
        )


def uncapitalised(sentence: str) -> str:
    """The sentence as part of another. It may start with a name, which must keep its case."""
    first, space, rest = sentence.partition(" ")
    return (first.lower() if first in {"The", "After"} else first) + space + rest
