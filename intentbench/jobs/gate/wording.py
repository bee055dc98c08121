"""A gate's verdict and a comparison, as plain text or as Markdown for a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence

from intentbench.jobs.gate.alarms import describe, regressions
from intentbench.jobs.gate.blame import Culprit
from intentbench.jobs.gate.comparison import Comparison, Pair
from intentbench.jobs.gate.edits import Change, ChangeKind
from intentbench.jobs.gate.judging import GateVerdict
from intentbench.jobs.gate.next_steps import HOW_TO_ACCEPT as HOW_TO_ACCEPT
from intentbench.jobs.gate.next_steps import WRITE_BASELINE
from intentbench.metrics.intents import shown
from intentbench.render.tables import (
    TableFormat,
    markdown_safe,
    render,
    terminal_safe,
)
from intentbench.render.text import wrapped
from intentbench.render.wording import TRAINING_DATA_ALONE

LISTED = 20

_CULPRITS = "Changed lines most likely at fault"
_WHERE_REMOVED = " (a removed row is placed where its intent now starts)"
_BROKEN = "Utterances that broke"
_RELABELLED = "Relabelled utterances where the bot disagrees with the new label"
_WHAT_TO_DO = "What to do"
_NOT_BY_ACCURACY = "Accuracy did not fall, but the gate checks more than the overall score."
_NOR_THRESHOLD = " Accuracy also ignores the threshold, while the counts of right answers do not."

# A place, an utterance, and what happened to it.
Listed = tuple[str, str, str]


def gate_text(verdict: GateVerdict) -> str:
    # The first line is never wrapped, since pytest's summary and CI pages show it alone.
    blocks = [[terminal_safe(headline(verdict))]]
    for reason, examples in _reasons(verdict):
        blocks[0] += [wrapped(f"- {reason}"), *(terminal_safe(f"    {each}") for each in examples)]
    if not verdict.passed:
        blocks += [_listing(title, rows) for title, rows in _lists(verdict).items()]
    blocks.append([wrapped(line) for line in _remarks(verdict)])
    if steps := next_steps(verdict):
        # A command stays on one line, so that it can be copied.
        lines = (f"- {step}" if "`" in step else wrapped(f"- {step}") for step in steps)
        blocks.append([f"{_WHAT_TO_DO}:", *lines])
    return _joined(blocks)


def gate_markdown(verdict: GateVerdict) -> str:
    reasons = []
    for reason, examples in _reasons(verdict):
        reasons += [f"- {markdown_safe(reason)}", *(f"  - {markdown_safe(e)}" for e in examples)]
    blocks = [
        [f"### {markdown_safe(headline(verdict))}"],
        reasons,
        *(_table(title, rows) for title, rows in _lists(verdict).items()),
        *([markdown_safe(line)] for line in _remarks(verdict)),
    ]
    if steps := next_steps(verdict):
        blocks.append([f"**{_WHAT_TO_DO}**", "", *(f"- {step}" for step in steps)])
    return _joined(blocks)


def next_steps(verdict: GateVerdict) -> list[str]:
    """What to do about a failure, in the order of its alarms. They never quote users' text."""
    steps = list(dict.fromkeys(filter(None, (alarm.next_step for alarm in verdict.alarms))))
    if any(a.ends_with_update and a.next_step != WRITE_BASELINE for a in verdict.alarms):
        # A new baseline would also accept the harm, so it is offered last, and as a choice.
        return [*(step for step in steps if step != WRITE_BASELINE), HOW_TO_ACCEPT]
    return steps


def error_markdown(name: str, message: str) -> str:
    lines = [f"- {markdown_safe(line)}" for line in message.splitlines() if line]
    return _joined([[f"### {markdown_safe(name)} could not be judged"], lines])


def comparison_text(comparison: Comparison) -> str:
    verdict = "Regression" if comparison.regression else "No regression"
    if comparison.too_few and not (comparison.dropped or comparison.collapsed):
        verdict = "Not checked"
    lines = [f"{verdict}: {describe(comparison.overall)}."]
    lines += [f"- {alarm.message}" for alarm in regressions(comparison) if alarm.kind != "drop"]
    lists = (_listing(title, rows) for title, rows in _lost_answers(comparison).items())
    return _joined([map(wrapped, lines), *lists])


def headline(verdict: GateVerdict) -> str:
    """The verdict in one sentence. For a failure, it says what got worse and where to look."""
    renewed = "; baseline written" if verdict.updated else ""
    if verdict.passed:
        return f'Gate "{verdict.name}" passed: {_score(verdict)}{renewed}'
    reason = re.sub(r"^The ", "the ", verdict.alarms[0].message).removesuffix(".")
    return f'Gate "{verdict.name}" failed: {reason}{_where_to_look(verdict)}{renewed}.'


def _where_to_look(verdict: GateVerdict) -> str:
    broken = verdict.comparison.broken if verdict.comparison else ()
    places = [_pointer(each) for each in verdict.culprits]
    places += [pair.row.place for pair in broken if pair.row.file]
    return f"; look at {places[0]}" if places else ""


def _pointer(culprit: Culprit) -> str:
    # A removed row's place is a line that nobody touched, which would mislead on its own.
    if culprit.change.kind is ChangeKind.REMOVED:
        return f"what was {_change(culprit.change)}"
    return culprit.place


def _score(verdict: GateVerdict) -> str:
    if (accuracy := verdict.metrics["accuracy"]) is None:
        return verdict.coverage.rows_text("oos_recall")
    was = verdict.baseline_accuracy
    baseline = "previous baseline" if verdict.updated else "baseline"
    earlier = "" if was is None else f" ({was:.1%} at the {baseline})"
    return f"accuracy {accuracy:.1%} on {verdict.coverage.rows_text('accuracy')}{earlier}"


def _reasons(verdict: GateVerdict) -> list[tuple[str, Sequence[str]]]:
    """Each reason with its examples.

    The first is in the headline, so it is repeated only if it has examples.
    """
    reasons: list[tuple[str, Sequence[str]]] = []
    quoted: set[str] = set()
    for alarm in verdict.alarms:
        reasons.append((alarm.message, [each for each in alarm.examples if each not in quoted]))
        quoted.update(alarm.examples)
    if reasons and not reasons[0][1]:
        del reasons[0]
    reasons += [(f"Accepted: {alarm.message}", ()) for alarm in verdict.accepted]
    if len(reasons) > LISTED:
        reasons[LISTED:] = [(f"And {len(reasons) - LISTED:,} more reasons.", ())]
    return reasons


def _remarks(verdict: GateVerdict) -> Iterator[str]:
    if not verdict.passed:
        yield f"Overall: {_score(verdict)}."
        was, now = verdict.baseline_accuracy, verdict.metrics["accuracy"]
        is_regression = any(alarm.ends_with_update for alarm in verdict.alarms)
        if is_regression and was is not None and now is not None and now >= was:
            yield _NOT_BY_ACCURACY + _NOR_THRESHOLD * bool(verdict.threshold)
    if verdict.comparison:
        yield f"Against the baseline: {describe(verdict.comparison.overall)}."
    yield from verdict.notes
    yield from verdict.coverage.lines()
    if verdict.coverage.cross_validated:
        yield TRAINING_DATA_ALONE
    yield from (f"Warning: {warning}" for warning in verdict.warnings)


def _lists(verdict: GateVerdict) -> dict[str, list[Listed]]:
    """The lists of rows under a verdict, by their titles."""
    culprits = [(c.place, c.change.row.text, _change(c.change)) for c in verdict.culprits]
    lost = _lost_answers(verdict.comparison)
    named = {(place, text) for place, text, _ in culprits}
    lost[_RELABELLED] = [row for row in lost[_RELABELLED] if row[:2] not in named]
    has_removed = any(c.change.kind is ChangeKind.REMOVED for c in verdict.culprits[:LISTED])
    return {_CULPRITS + _WHERE_REMOVED * has_removed: culprits, **lost}


def _change(change: Change) -> str:
    source, intent = shown(change.source), shown(change.row.intent)
    if change.kind is ChangeKind.ADDED:
        return f"added to {intent}"
    if change.kind is ChangeKind.REMOVED:
        return f"removed from {source}"
    return f"{change.kind} from {source} to {intent}"


def _lost_answers(comparison: Comparison | None) -> dict[str, list[Listed]]:
    """The utterances that were right and are now wrong, by the title of their list.

    A relabelled one is listed apart: its label changed, and the bot's answer need not have.
    """
    lists: dict[str, list[Listed]] = {_BROKEN: [], _RELABELLED: []}
    for pair in comparison.broken if comparison else ():
        place = pair.row.place if pair.row.file else "(removed)"
        title = _RELABELLED if pair.is_relabelled else _BROKEN
        lists[title].append((place, pair.row.text, _wrong_answer(pair)))
    return lists


def _wrong_answer(pair: Pair) -> str:
    intent, answer = shown(pair.row.intent), shown(pair.answer)
    if pair.is_relabelled:
        change = f"relabelled from {shown(pair.old_intent)} to {intent}"
        return f"{change}, but a bot that has not seen it answers {answer}"
    return f"should be {intent}, but the bot now answers {answer}"


def _listing(title: str, rows: Sequence[Listed]) -> list[str]:
    """A titled list of rows. Lines are never wrapped, so that an editor can open each place."""
    lines = [terminal_safe(f'  {place}: "{text}" {what}') for place, text, what in rows[:LISTED]]
    return [f"{_counted(title, rows)}:", *lines] if rows else []


def _table(title: str, rows: Sequence[Listed]) -> list[str]:
    table = render(["place", "utterance", "what happened"], rows[:LISTED], TableFormat.MARKDOWN)
    return [f"**{_counted(title, rows)}**", "", table] if rows else []


def _counted(title: str, rows: Sequence[Listed]) -> str:
    return f"{title}, the first {LISTED} of {len(rows):,}" if len(rows) > LISTED else title


def _joined(blocks: Iterable[Iterable[str]]) -> str:
    return "\n\n".join(filter(None, map("\n".join, blocks)))
