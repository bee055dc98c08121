"""A gate's verdict as plain text, and as Markdown for a reviewer.

Test rows and logged messages may be users' own words, so they are given by their places alone
unless `quote` is set.
"""

import re
from collections.abc import Iterable, Iterator

from intentbench.core.errors import counted
from intentbench.data.edits import ChangeKind
from intentbench.jobs.gate.baseline import UPDATE
from intentbench.jobs.gate.verdict import GateVerdict, uncapitalised
from intentbench.metrics.intents import shown
from intentbench.render.listings import LISTED, Listed, joined, lost_answers, rows_table, rows_text
from intentbench.render.tables import markdown_safe, terminal_safe
from intentbench.render.text import wrapped
from intentbench.render.wording import TRAINING_DATA_ALONE

HOW_TO_ACCEPT = f"If this is intended, run {UPDATE} and commit the baseline."
WRITE_BASELINE = f"Run {UPDATE} to write a new baseline, and commit it."
_ACCEPTED = "Accepted by the author"
_WHAT_TO_DO = "What to do"


def gate_text(verdict: GateVerdict, *, quote: bool = False) -> str:
    # The first line is never wrapped, since pytest's summary and CI pages show it alone.
    reasons = [*_more_reasons(verdict), *(f"Accepted: {a.message}" for a in verdict.accepted)]
    blocks = [[terminal_safe(headline(verdict)), *(wrapped(f"- {each}") for each in reasons)]]
    blocks += [rows_text(title, rows) for title, rows in _lists(verdict, quote).items()]
    blocks.append([wrapped(line) for line in _remarks(verdict)])
    if steps := next_steps(verdict):
        # A command stays on one line, so that it can be copied.
        lines = (f"- {step}" if "`" in step else wrapped(f"- {step}") for step in steps)
        blocks.append([f"{_WHAT_TO_DO}:", *lines])
    return joined(blocks)


def gate_markdown(verdict: GateVerdict, *, quote: bool = False) -> str:
    blocks = [
        [f"### {markdown_safe(headline(verdict))}"],
        [f"- {markdown_safe(reason)}" for reason in _more_reasons(verdict)],
        *(rows_table(title, rows) for title, rows in _lists(verdict, quote).items()),
        *([markdown_safe(line)] for line in _remarks(verdict)),
    ]
    if steps := next_steps(verdict):
        blocks.append([f"**{_WHAT_TO_DO}**", "", *(f"- {step}" for step in steps)])
    if verdict.accepted:
        accepted = (f"- {markdown_safe(alarm.message)}" for alarm in verdict.accepted)
        blocks.insert(0, [f'### {_ACCEPTED}, in gate "{verdict.name}"', "", *accepted])
    return joined(blocks)


def error_markdown(name: str, message: str) -> str:
    lines = [f"- {markdown_safe(line)}" for line in message.splitlines() if line]
    return joined([[f"### {markdown_safe(name)} could not be judged"], lines])


def summary(sections: Iterable[str]) -> str:
    """The Markdown of several gates. Those with accepted alarms come first."""
    ordered = sorted(sections, key=lambda text: not text.startswith(f"### {_ACCEPTED}"))
    return "\n\n".join(ordered or ["No gate was run."]) + "\n"


def is_summary(content: bytes) -> bool:
    heading = f'### ({_ACCEPTED}|Gate ".*" (passed|failed)|.* could not be judged)'
    return bool(re.match(f"{heading}|No gate was run".encode(), content))


def next_steps(verdict: GateVerdict) -> list[str]:
    """What to do about a failure, in the order of its alarms. They never quote users' text."""
    steps = list(dict.fromkeys(filter(None, (alarm.next_step for alarm in verdict.alarms))))
    acceptable = [alarm for alarm in verdict.alarms if alarm.can_be_accepted]
    # An update would also accept the harm, so it is offered last, and as a choice.
    last = HOW_TO_ACCEPT if any(alarm.next_step for alarm in acceptable) else WRITE_BASELINE
    return [*steps, last] if acceptable else steps


def headline(verdict: GateVerdict) -> str:
    """The verdict in one sentence. For a failure, it says what got worse and where to look."""
    renewed = "; baseline written" if verdict.updated else ""
    if verdict.passed:
        accepted = counted(len(verdict.accepted), "accepted alarm")
        despite = f", with {accepted}" if verdict.accepted else ""
        return f'Gate "{verdict.name}" passed{despite}: {_score(verdict)}{renewed}'
    reason, look = uncapitalised(verdict.alarms[0].message).removesuffix("."), ""
    if verdict.culprits and verdict.alarms[0].kind not in {"loosened", "description"}:
        first = verdict.culprits[0]
        # A removed row's place is a line that nobody touched, which would mislead on its own.
        is_removed = first.change.kind is ChangeKind.REMOVED
        look = f"; look at {f'what was {first.account}' if is_removed else first.place}"
    return f'Gate "{verdict.name}" failed: {reason}{look}{renewed}.'


def _score(verdict: GateVerdict) -> str:
    if not verdict.metrics:
        return "nothing was tested"
    if (accuracy := verdict.metrics["accuracy"]) is None:
        return verdict.coverage.rows_text("oos_recall")
    earlier = "" if (was := verdict.baseline_accuracy) is None else f" ({was:.1%} before)"
    return f"accuracy {accuracy:.1%} on {verdict.coverage.rows_text('accuracy')}{earlier}"


def _more_reasons(verdict: GateVerdict) -> list[str]:
    """The reasons but the first, which is in the headline."""
    reasons = [alarm.message for alarm in verdict.alarms[1:]]
    if len(reasons) > LISTED:
        reasons[LISTED:] = [f"And {len(reasons) - LISTED:,} more reasons."]
    return reasons


def _remarks(verdict: GateVerdict) -> Iterator[str]:
    if verdict.metrics and not verdict.passed:
        yield f"Overall: {_score(verdict)}."
    if verdict.comparison:
        yield f"Against {verdict.against}: {verdict.comparison.overall}."
    yield from verdict.notes
    yield from verdict.coverage.lines()
    if verdict.coverage.cross_validated:
        yield TRAINING_DATA_ALONE
    yield from (f"Warning: {warning}" for warning in verdict.warnings)


def _lists(verdict: GateVerdict, quote: bool) -> dict[str, list[Listed]]:
    """The lists of rows under a verdict, by their titles."""
    alarms = [*verdict.alarms, *verdict.accepted]
    leaked = {c for alarm in alarms if alarm.kind == "leak" and not quote for c in alarm.changes}
    culprits, doubtful = (
        [(c.place, "" if c.change in leaked else c.change.row.text, c.account) for c in each]
        for each in (verdict.culprits, verdict.doubtful)
    )
    title = "Changed lines most likely at fault"
    if any(each.change.kind is ChangeKind.REMOVED for each in verdict.culprits[:LISTED]):
        title += " (a removed row is placed where its intent now starts)"
    broken = verdict.comparison.broken if verdict.comparison and alarms else ()
    named = {each.change.row for each in verdict.culprits}
    broken = [pair for pair in broken if not (pair.is_relabelled and pair.row in named)]
    moved = {p.row.text: p for alarm in alarms if alarm.kind == "traffic" for p in alarm.lost}
    return {
        title: culprits,
        **lost_answers(broken, quote=quote or verdict.coverage.cross_validated),
        "Logged messages that moved": [
            (p.row.place, p.row.text * quote, f"went from {p.old_answer} to {shown(p.answer)}")
            for p in moved.values()
        ],
        "Doubtful rows, which do not fail the gate": doubtful,
    }
