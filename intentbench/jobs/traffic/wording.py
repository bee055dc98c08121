"""What `traffic` found, in sentences that the terminal and the page share."""

from collections.abc import Iterator, Sequence

from intentbench.core.errors import counted, listing
from intentbench.jobs.traffic.api import Traffic, Week
from intentbench.jobs.traffic.estimates import Estimate
from intentbench.metrics.intents import shown
from intentbench.render.tables import render
from intentbench.render.text import percent, wrapped

ROWS_SHOWN = 10
NEEDS_LABELS = (
    "Only labels can show how many of these answers are right. To get a sheet to label, run "
    "`intentbench traffic` with --sample 200 --out sheet.csv."
)


def traffic_text(found: Traffic, *, for_training: bool = False, everything: bool = False) -> str:
    most = None if everything else ROWS_SHOWN
    shares = [[intent, percent(share)] for intent, share in found.intents.items()]
    parts = [_paragraph(overview_lines(found)), _table(["Intent", "% of messages"], shares, most)]
    if found.unreached:
        names = ", ".join(found.unreached) if everything else listing(found.unreached)
        parts.append(wrapped(f"Intents that no message gets: {names}"))
    if found.weeks:
        titles = ["Week of", "Messages", "% answered", "% unfamiliar", "Unreached", "Grew most"]
        parts.append(render(titles, [_week_row(week, found) for week in found.weeks]))
        parts.append(wrapped(undated_text(found)))
    if found.right:
        titles = ["Fails most", "% of messages", "Wrong in sheet", "Most often taken for"]
        rows = [
            [
                shown(each.intent),
                percent(each.share),
                f"{each.wrong} of {each.labelled}",
                shown(each.taken_for),
            ]
            for each in found.failures
        ]
        parts += [_table(titles, rows, most), _paragraph(estimate_lines(found))]
        parts.append(_paragraph(promise_lines(found)))
    if found.out:
        parts.append(wrapped(_next_step(found, for_training)))
    elif not found.right:
        parts.append(wrapped(NEEDS_LABELS))
    return "\n\n".join(filter(None, parts))


def overview_lines(found: Traffic) -> Iterator[str]:
    yield (
        f"{found.log}: {counted(found.messages, 'message')}, answered by {found.model} as "
        f"trained on {found.bot}."
    )
    yield f"{found.answered:.1%} get an answer at threshold {found.at_threshold:g}."
    yield (
        f"{found.unfamiliar:.1%} are unfamiliar: unlike any training example. About 5% would be "
        "normal for messages that resemble the training data."
    )


def estimate_lines(found: Traffic) -> Iterator[str]:
    if found.trained_on:
        yield (
            f"The bot was trained on {counted(found.trained_on, 'message')} of the log, so the "
            f"figures from labels are for the other {found.messages - found.trained_on:,}."
        )
    yield f"From {counted(found.labelled, 'label')}, the bot's best guess is right for:"
    if found.right:
        yield f"{estimate_text(found.right)} of all messages"
    if found.in_scope:
        yield f"{estimate_text(found.in_scope)} of those that have an intent"
    else:
        yield "Every label is out of scope, so there is no in-scope accuracy."


def promise_lines(found: Traffic) -> Iterator[str]:
    budget = f"{100 * (found.max_wrong or 0):g}%"
    if made := found.promise:
        yield (
            f"At threshold {made.threshold!r}, at most {budget} of the answers are wrong, with "
            f"90% confidence. {made.answered:.1%} of the messages then get an answer."
        )
        return
    yield f"No threshold can promise that at most {budget} of the answers are wrong."
    if possible := found.possible:
        yield (
            f"The best that these labels can promise is at most {possible.max_wrong:.0%} wrong, "
            f"at threshold {possible.threshold!r}, which answers {possible.answered:.1%} of the "
            "messages."
        )
    if found.more_labels:
        yield (
            f"About {counted(found.more_labels, 'more label')} would be enough, if they turn out "
            "like these."
        )
    elif found.in_doubt:
        yield "Label the blank rows, whose answers count as wrong until then."
    else:
        yield "More labels like these would not help. Improve the bot, or allow more wrong answers."


def undated_text(found: Traffic) -> str:
    """How many messages a table of the weeks leaves out, if any."""
    undated = found.messages - sum(week.messages for week in found.weeks)
    left_out = f"The weeks leave out {counted(undated, 'message')} with no date"
    return f"{left_out}, of {found.messages:,} in all." if undated else ""


def grown_most(week: Week, found: Traffic) -> tuple[str, float] | None:
    """The intent whose share of the week is furthest above its share of the log, and how far."""
    gains = {intent: share - found.intents[intent] for intent, share in week.intents.items()}
    intent = max(gains, key=gains.__getitem__, default=None)
    return (intent, gains[intent]) if intent and gains[intent] >= 0.0005 else None


def _week_row(week: Week, found: Traffic) -> list[str]:
    grown = grown_most(week, found)
    return [
        week.start.isoformat(),
        f"{week.messages:,}",
        percent(week.answered),
        percent(week.unfamiliar),
        str(len(week.unreached)),
        f"{grown[0]} (+{percent(grown[1])})" if grown else "-",
    ]


def _next_step(found: Traffic, for_training: bool) -> str:
    then = (
        "Then give it to `intentbench train` with --labels. It is not a random sample, so it "
        "cannot measure the bot."
        if for_training
        else f"Then run this again with --labels {found.out} in place of --sample and --out, "
        "or give the log and the sheet to `intentbench train`."
    )
    return (
        f'Wrote {counted(found.sampled, "message")} to {found.out}. Fill in its "intent" column '
        f"from the top down, with out_of_scope where no intent fits. {then}"
    )


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]], most: int | None) -> str:
    left = len(rows) - len(rows[:most])
    more = f"\nand {left:,} more; --all lists them all" if left else ""
    return render(titles, rows[:most]) + more if rows else ""


def _paragraph(lines: Iterator[str]) -> str:
    return "\n".join(map(wrapped, lines))


def estimate_text(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} (95% interval {estimate.low:.1%} to {estimate.high:.1%})"
