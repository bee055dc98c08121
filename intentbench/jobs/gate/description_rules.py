"""The rules for a change to the descriptions of intents, such as tools and skills."""

from collections import Counter
from collections.abc import Iterator

from intentbench.core.errors import counted
from intentbench.core.rows import normalise
from intentbench.data.edits import MOST, Change, Label
from intentbench.jobs.gate.alarms import (
    USUAL_NOISE,
    Alarm,
    describe_fall,
    grouped,
    noise_margin,
    strictest,
    support_lost,
)
from intentbench.jobs.gate.evidence import Evidence
from intentbench.metrics.intents import shown

# New words in a description are another intent's if the old bot says so with this confidence.
SURELY_ANOTHERS = 0.95

REWORD = "Undo the change, or say in each description what sets its intent apart."


def lost_requests(evidence: Evidence) -> Iterator[Alarm]:
    """A changed description cost an intent its requests."""
    described, old = evidence.edit.described, _old_descriptions(evidence)
    groups = grouped(evidence.pairs, lambda pair: pair.old_intent)
    for intent, group in sorted(groups.items(), key=lambda each: -support_lost(each[1])):
        lost = [pair for pair in group if pair.is_lost]
        takers = Counter(pair.answer for pair in lost if pair.answer in described)
        culprit = takers.most_common(1)[0][0] if takers else intent
        if not (change := described.get(culprit)):
            continue
        # A description that kept few of its words is suspect already, so one request is enough.
        was = set(normalise(old.get(culprit, "")).split())
        is_rewritten = len(was & set(normalise(change.row.text).split())) < MOST * len(was)
        margin = MOST if is_rewritten and lost else noise_margin(len(group), USUAL_NOISE)
        if support_lost(group) >= max(margin, strictest(evidence).min_intent_drop * len(group)):
            if takers:
                harm = f"took {counted(takers[culprit], 'request')} from `{shown(intent)}`"
            elif lost:
                winner = shown(Counter(pair.answer for pair in lost).most_common(1)[0][0])
                harm = f"lost {len(lost):,} of its {len(group):,} requests, first to `{winner}`"
            else:
                harm = f"fits its requests less: it {describe_fall(group)}"
            yield Alarm(
                "description", f"{_subject(change)} {harm}.", REWORD, intent, [change], lost
            )
    # A model with no threshold refuses none of these, so only its confidence can show the harm.
    never_refused = [pair for pair in groups.get(None, ()) if not pair.was_right]
    for name, drawn in grouped(never_refused, lambda pair: pair.answer).items():
        rise = sum(pair.confidence - pair.old_confidence for pair in drawn)
        if name in described and rise >= noise_margin(len(drawn), USUAL_NOISE):
            message = (
                f"{_subject(described[name])} now attracts {len(drawn):,} out-of-scope requests."
            )
            yield Alarm("description", message, REWORD, None, [described[name]])


def descriptions(evidence: Evidence) -> Iterator[Alarm]:
    """A description is gone, untested or no longer sets its intent apart, whatever the answers."""
    edit, new, old = evidence.edit, evidence.new.split, _old_descriptions(evidence)
    blamed = {change for alarm in lost_requests(evidence) for change in alarm.changes}
    tested = {row.intent for row in (*new.train, *new.test)}
    owners = grouped(new.descriptions, lambda each: normalise(each.text))
    for name, change in edit.described.items():
        text = normalise(change.row.text)
        if change in blamed or (name in old and text == normalise(old[name])):
            continue
        twins = [each.intent for each in owners[text] if each.intent != name]
        whole, added = (each.get(name, (name, 0)) for each in (evidence.taken_for, evidence.gained))
        kind, fault, step = "description", "", REWORD
        if not text:
            fault = "is empty"
        elif twins:
            fault = f"is the same as that of `{twins[0]}`"
        elif old.get(name) and whole[0] != name:
            fault = f"no longer reads like its own, but like `{shown(whole[0])}`"
        elif added[0] not in {name, None} and added[1] >= SURELY_ANOTHERS:
            fault = f"gained words that describe `{added[0]}`"
        elif name in old and name not in tested:
            kind, fault, step = "unchecked", "changed, and no case covers it", "Add cases for it."
        if fault:
            yield Alarm(kind, f"{_subject(change)} {fault}.", step, name, [change])
    for name in sorted(old.keys() - {*new.intents, *edit.size_before}, key=shown):
        yield Alarm("removed", f"`{name}` is gone, with its description.", "Restore it.", name)


def _old_descriptions(evidence: Evidence) -> dict[Label, str]:
    renamed = evidence.edit.renamed
    return {renamed.get(d.intent, d.intent): d.text for d in evidence.base.bot.split.descriptions}


def _subject(change: Change) -> str:
    return f"The description of `{change.row.intent}` ({change.row.place})"
