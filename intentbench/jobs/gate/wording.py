"""A gate's verdict and a comparison, as plain text or as Markdown for a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence

from intentbench.jobs.gate.alarms import describe, regressions
from intentbench.jobs.gate.comparison import Comparison, Pair
from intentbench.jobs.gate.edits import Change, ChangeKind
from intentbench.jobs.gate.judging import GateVerdict
from intentbench.metrics.confusion import shown
from intentbench.render.caveats import TRAINING_DATA_ALONE
from intentbench.render.tables import (
    TableFormat,
    markdown_safe,
    render,
    terminal_safe,
)
from intentbench.render.wrapping import wrapped

LISTED = 20
HOW_TO_ACCEPT = (
    "If this is intended, run `pytest -m benchmark --ib-update` and commit the baseline."
)

_CULPRITS = "Changed lines most likely at fault"
_BROKEN = "Utterances that broke"


def gate_text(verdict: GateVerdict) -> str:
    # The first line is never wrapped, since pytest's summary and CI pages show it alone.
    blocks = [[terminal_safe(headline(verdict))]]
    for reason, examples in _reasons(verdict):
        blocks[0] += [wrapped(f"- {reason}"), *(terminal_safe(f"    {each}") for each in examples)]
    if not verdict.passed:
        blocks.append(_listing(_CULPRITS, _culprit_rows(verdict)))
        blocks.append(_listing(_BROKEN, _broken_rows(verdict.comparison)))
    blocks.append([wrapped(line) for line in _remarks(verdict)])
    if any(alarm.ends_with_update for alarm in verdict.alarms):
        blocks.append([HOW_TO_ACCEPT])
    return _joined(blocks)


def gate_markdown(verdict: GateVerdict) -> str:
    reasons = []
    for reason, examples in _reasons(verdict):
        reasons += [f"- {markdown_safe(reason)}", *(f"  - {markdown_safe(e)}" for e in examples)]
    blocks = [
        [f"### {markdown_safe(headline(verdict))}"],
        reasons,
        _table(_CULPRITS, _culprit_rows(verdict)),
        _table(_BROKEN, _broken_rows(verdict.comparison)),
        *([markdown_safe(line)] for line in _remarks(verdict)),
    ]
    if any(alarm.ends_with_update for alarm in verdict.alarms):
        blocks.append([HOW_TO_ACCEPT])
    return _joined(blocks)


def error_markdown(name: str, message: str) -> str:
    lines = [f"- {markdown_safe(line)}" for line in message.splitlines() if line]
    return _joined([[f"### {markdown_safe(name)} could not be judged"], lines])


def comparison_text(comparison: Comparison) -> str:
    verdict = "Regression" if comparison.regression else "No regression"
    if comparison.too_few and not (comparison.dropped or comparison.collapsed):
        verdict = "Not checked"
    lines = [f"{verdict}: {describe(comparison.overall)}."]
    lines += [f"- {alarm.message}" for alarm in regressions(comparison) if alarm.kind != "drop"]
    return _joined([map(wrapped, lines), _listing(_BROKEN, _broken_rows(comparison))])


def headline(verdict: GateVerdict) -> str:
    """One sentence. A failure's says what got worse, and where to look."""
    renewed = "; baseline written" if verdict.updated else ""
    if verdict.passed:
        return f'Gate "{verdict.name}" passed: {_score(verdict)}{renewed}'
    reason = re.sub(r"^The ", "the ", verdict.alarms[0].message).removesuffix(".")
    return f'Gate "{verdict.name}" failed: {reason}{_where_to_look(verdict)}{renewed}.'


def _where_to_look(verdict: GateVerdict) -> str:
    broken = verdict.comparison.broken if verdict.comparison else ()
    places = [each.place for each in verdict.culprits]
    places += [pair.row.place for pair in broken if pair.row.file]
    return f"; look at {places[0]}" if places else ""


def _score(verdict: GateVerdict) -> str:
    if (accuracy := verdict.metrics["accuracy"]) is None:
        return verdict.coverage.rows_text("oos_recall")
    return f"accuracy {accuracy:.1%} on {verdict.coverage.rows_text('accuracy')}"


def _reasons(verdict: GateVerdict) -> list[tuple[str, Sequence[str]]]:
    """Each with its examples. The headline has the first, which is repeated only for those."""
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
        yield f"Today's score: {_score(verdict)}."
    yield from verdict.coverage.lines()
    if verdict.coverage.cross_validated:
        yield TRAINING_DATA_ALONE
    if verdict.comparison:
        yield f"Against the baseline: {describe(verdict.comparison.overall)}."
    yield from verdict.notes
    yield from (f"Warning: {warning}" for warning in verdict.warnings)


Listed = tuple[str, str, str]


def _culprit_rows(verdict: GateVerdict) -> list[Listed]:
    return [(each.place, each.change.row.text, _change(each.change)) for each in verdict.culprits]


def _change(change: Change) -> str:
    source, intent = shown(change.source), shown(change.row.intent)
    if change.kind is ChangeKind.ADDED:
        return f"added to {intent}"
    if change.kind is ChangeKind.REMOVED:
        return f"removed from {source}"
    return f"{change.kind} from {source} to {intent}"


def _broken_rows(comparison: Comparison | None) -> list[Listed]:
    broken = comparison.broken if comparison else ()
    # A relabelled row is among the changed lines. The bot's answer to it need not have changed.
    broken = [pair for pair in broken if pair.row.intent == pair.old_intent] or broken
    return [(each.row.place if each.row.file else "(removed)", *_break(each)) for each in broken]


def _break(pair: Pair) -> tuple[str, str]:
    return pair.row.text, f"{shown(pair.row.intent)} taken for {shown(pair.answer)}"


def _listing(title: str, rows: Sequence[Listed]) -> list[str]:
    """Never wrapped or cut, so that an editor can open each place."""
    lines = [terminal_safe(f'  {place}: "{text}" {what}') for place, text, what in rows[:LISTED]]
    return [f"{_counted(title, rows)}:", *lines] if rows else []


def _table(title: str, rows: Sequence[Listed]) -> list[str]:
    table = render(["place", "utterance", "what happened"], rows[:LISTED], TableFormat.MARKDOWN)
    return [f"**{_counted(title, rows)}**", "", table] if rows else []


def _counted(title: str, rows: Sequence[Listed]) -> str:
    return f"{title} ({LISTED} of {len(rows):,})" if len(rows) > LISTED else title


def _joined(blocks: Iterable[Iterable[str]]) -> str:
    return "\n\n".join(filter(None, map("\n".join, blocks)))
