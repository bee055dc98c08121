"""The reasons for a gate to fail. Each rule is a pure function of the evidence.

For a given edit, more wrong answers never clear an alarm.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from intentbench.core.errors import counted
from intentbench.core.rows import by_intent, normalise
from intentbench.data.domain import BUILT_IN_INTENTS
from intentbench.data.edits import MOST, Change, ChangeKind, Label, by_text
from intentbench.jobs.gate.alarms import (
    TRAFFIC_NOISE,
    USUAL_NOISE,
    Alarm,
    describe_fall,
    grouped,
    noise_margin,
    strictest,
    support_lost,
)
from intentbench.jobs.gate.description_rules import descriptions, lost_requests
from intentbench.jobs.gate.evidence import Evidence, newly_leaked
from intentbench.metrics.comparison import (
    FEWEST_ROWS,
    Pair,
    Tally,
    compare_pairs,
    too_few_shared,
)
from intentbench.metrics.intents import shown
from intentbench.registry.gates import Gate, Sensitivity

# A model whose answers vary between trainings is allowed this many standard deviations.
DEVIATIONS = 3
# The whole bot may lose this much support for each utterance, and this share of its words.
MAY_WEAKEN, MAY_SHRINK = 0.02, 0.125
# The old bot also disputes right rows that it would have missed, but with a lower confidence rank
# than this. With no one intent behind them, it takes this many disputed rows to fail.
MISFILED_RANK, FEWEST_SCATTERED = 0.3, 10
# Rows with this rank are plainly misfiled if they are this share of their intent's new rows.
PLAIN_RANK, PLAIN_SHARE = 0.4, 1 / 3
# This share of the test utterances may newly appear in the training data.
MAY_LEAK = 0.05


def alarms_of(evidence: Evidence) -> list[Alarm]:
    """Every alarm. Those that name a cause come before those that show only its effect."""
    causes = loosened, conflicts, domain, removed, lost_requests, descriptions, misfiled, unchecked
    found = [alarm for rule in (*causes, worse, moved_traffic) for alarm in rule(evidence)]
    explained = {alarm.intent for alarm in found if alarm.kind == "description" and alarm.lost}
    return [each for each in found if each.kind != "collapse" or each.intent not in explained]


def loosened(evidence: Evidence) -> Iterator[Alarm]:
    old, new = evidence.base, evidence.new
    found = list(_loosenings(old.gate, new.gate))
    if old.gate.model != new.gate.model and (old.stored or not new.is_reproducible):
        found.append(f"its model changed from {old.gate.model} to {new.gate.model}")
    if new.gate.descriptions is None and old.gate.descriptions:
        found.append('"descriptions" was removed')
    if old.bot.domain and not new.domain:
        found.append("the Rasa domain is gone")
    for what in found:
        yield Alarm("loosened", f"The gate checks less: {what}.", "Undo the change to the gate.")


def _loosenings(old: Gate, new: Gate) -> Iterator[str]:
    before, after = _demands(old), _demands(new)
    for name, level in before.items():
        if name not in after:
            yield f"{name} was removed"
        elif after[name] < level:
            yield f"{name} went from {abs(level):g} to {abs(after[name]):g}"
    if new.traffic_limit and new.traffic_limit < (old.traffic_limit or math.inf) and old.traffic:
        yield f"traffic_limit fell to {new.traffic_limit:,}"
    if (old.test is None, old.perturb) != (new.test is None, new.perturb):
        yield 'it no longer tests the same rows, since "test" or "perturb" changed'
    for name in sorted(set(new.leave_out or ()) - set(old.leave_out or ())):
        yield f"{name} is now left out"
    left, data = new.path(old.data).resolve(), new.path(new.data).resolve()
    if left.exists() and not left.is_relative_to(data):
        yield f"it reads {new.data} in place of {old.data}, which is still there"


def _demands(gate: Gate) -> dict[str, float]:
    """What the gate asks for, by name. A higher level is stricter."""
    levels = {"alpha": gate.alpha, "min_drop": -gate.min_drop}
    levels["min_intent_drop"] = -gate.min_intent_drop
    levels |= {f"the floor on {metric}": floor for metric, floor in gate.floors.items()}
    for intent, floors in gate.intent_floors.items():
        levels |= {f"the floor on the {name} of {intent}": floor for name, floor in floors.items()}
    for intent, texts in gate.must_pass.items():
        levels |= {f'"{text}" in must_pass.{intent}': 1 for text in texts}
    levels |= {f'"{text}" in must_refuse': 1 for text in gate.must_refuse}
    return levels | ({'"traffic"': 1} if gate.traffic else {})


def conflicts(evidence: Evidence) -> Iterator[Alarm]:
    """An utterance is under more intents than it was."""
    before = by_text(evidence.base.bot.split.train)
    changed = grouped(evidence.edit.changes, lambda change: normalise(change.row.text))
    for text, labels in by_text(evidence.new.split.train).items():
        if len(labels) > max(1, len(before.get(text, ()))):
            rows, changes = list(labels.values()), changed[text]
            under = " and ".join(f"{shown(row.intent)} ({row.place})" for row in rows)
            yield Alarm(
                "conflict",
                f'"{rows[0].text}" is now under {under}.',
                "Keep each utterance under one intent, and remove the other copy.",
                changes[0].row.intent,
                [change for change in changes if change.kind is not ChangeKind.REMOVED],
            )


def domain(evidence: Evidence) -> Iterator[Alarm]:
    """The examples and the domain of a Rasa project have come to disagree."""
    old, new = evidence.base.bot, evidence.new
    if new.domain is None:
        return
    before, after = (
        {_in_domain(name) for name in by_intent(bot.split.train)} for bot in (old, new)
    )
    already = before - (old.domain or new.domain)
    for intent in sorted(after - new.domain - already - BUILT_IN_INTENTS):
        row = next(r for r in new.split.train if r.intent and _in_domain(r.intent) == intent)
        message = f"{intent} has examples, but the domain does not list it."
        step = 'Add the intent under "intents" in the domain, or correct its name.'
        yield Alarm("domain", message, step, intent, [Change(ChangeKind.ADDED, row, row.intent)])
    for intent in sorted((before - after) & new.domain - BUILT_IN_INTENTS):
        message = f"{intent} lost all of its examples, but the domain still lists it."
        step = "Restore the examples, or remove the intent from the domain too."
        yield Alarm("domain", message, step, intent, _taken_from(intent, evidence))


def _in_domain(intent: str) -> str:
    """The domain lists the retrieval intent `faq/hours` as `faq`."""
    return intent.partition("/")[0]


def removed(evidence: Evidence) -> Iterator[Alarm]:
    """An intent lost most of its examples. The gate's model may cope where a team's would not."""
    edit, new, step = evidence.edit, evidence.new, "Restore the examples, or write new ones."
    remaining = {_in_domain(intent) for intent in new.split.intents}
    before, after = _examples(evidence)
    words = {name: (_words(rows), _words(after.get(name, ()))) for name, rows in before.items()}
    for intent in sorted(before, key=shown):
        size, changes, (had, has) = (
            len(before[intent]),
            _taken_from(intent, evidence),
            words[intent],
        )
        if not edit.size_after[intent]:
            del words[intent]
            if intent and new.domain and _in_domain(intent) not in remaining:
                continue  # The domain says whether this was meant.
            heir = edit.merged.get(intent)
            what = f"was merged into {heir}" if heir else f"lost all of its examples ({size:,})"
        elif len(changes) < FEWEST_ROWS:
            continue
        elif (kept := len(after.get(intent, ()))) < MOST * size:
            what = f"went from {size:,} examples that fit it to {kept:,}"
        elif has < MOST * had:
            what = f"has less varied examples: they went from {had:,} different words to {has:,}"
        else:
            continue
        words.pop(intent, None)
        yield Alarm("removed", f"{shown(intent)} {what}.", step, intent, changes)
    had, has = (sum(pair[side] for pair in words.values()) for side in (0, 1))
    gone = [c for c in edit.changes if c.kind is ChangeKind.REMOVED and c.source in words]
    if len(gone) >= FEWEST_SCATTERED and has < (1 - MAY_SHRINK) * had:
        message = (
            f"The examples are less varied: the intents lost {1 - has / had:.0%} of their words."
        )
        yield Alarm("removed", message, step, changes=gone)


def _examples(evidence: Evidence) -> tuple[dict[Label, set[str]], dict[Label, set[str]]]:
    """Each intent's texts, before and after.

    Doubtful rows do not make up for a loss, and rows that were split off as a new intent are none.
    """
    edit, doubted = evidence.edit, {change.row for change in doubtful(evidence)}
    origins = {
        change.row: change.source
        for change in edit.written
        if change.row.intent not in edit.size_before
    }
    before, after = defaultdict(set), defaultdict(set)
    for row in evidence.base.bot.split.train:
        before[edit.renamed.get(row.intent, row.intent)].add(normalise(row.text))
    for row in evidence.new.split.train:
        if row not in doubted:
            after[origins.get(row, row.intent)].add(normalise(row.text))
    return before, after


def _words(texts: Iterable[str]) -> int:
    return len({word for text in texts for word in text.split()})


def _taken_from(intent: Label, evidence: Evidence) -> list[Change]:
    taken = ChangeKind.REMOVED, ChangeKind.MOVED
    return [c for c in evidence.edit.changes if c.source == intent and c.kind in taken]


def doubtful(evidence: Evidence) -> list[Change]:
    """The added and relabelled rows that seem to belong elsewhere, the surest first.

    The old bot cannot know a new intent, so its rows are doubtful if the new bot cannot learn them.
    """
    opinions, known = evidence.opinions, evidence.edit.size_before
    found = [
        change
        for change in evidence.edit.written
        if (opinion := opinions[change.row]).guess != change.row.intent
        and (change.row.intent in known or not opinion.is_learnt)
    ]
    return sorted(found, key=lambda change: -opinions[change.row].rank)


def misfiled(evidence: Evidence) -> Iterator[Alarm]:
    """The old bot is confident that new rows belong to another intent."""
    opinions, step = evidence.opinions, "Check each row's label, and move those that are misfiled."
    disputed = [change for change in doubtful(evidence) if opinions[change.row].guess]
    written = Counter(change.row.intent for change in evidence.edit.written)
    tested = grouped(evidence.retrained, lambda pair: pair.old_intent)
    routes = grouped(disputed, lambda change: (change.row.intent, opinions[change.row].guess))
    scattered = []
    for (intent, rival), changes in routes.items():
        rank, pairs = fmean(opinions[c.row].rank for c in changes), tested.get(rival, [])
        # Right rows that the old bot misses cost the rival little, or else the new bot learns them.
        is_costly = support_lost(pairs) >= MOST * noise_margin(len(pairs), USUAL_NOISE)
        is_costly &= fmean(opinions[change.row].is_learnt for change in changes) <= MOST
        is_plain = rank >= PLAIN_RANK and len(changes) >= PLAIN_SHARE * written[intent]
        # Two intents that arrive together have only the new bot to tell them apart.
        is_plain |= rival not in evidence.edit.size_before and len(changes) > MOST * written[intent]
        if len(changes) >= FEWEST_ROWS and (is_plain or (is_costly and rank >= MISFILED_RANK)):
            if intent is None or intent in evidence.edit.size_before:
                message = f"{len(changes):,} rows put under {shown(intent)} look like {rival}."
                yield Alarm("misfiled", message, step, rival, changes)
            else:
                message = f"The new intent {intent} overlaps {rival}: the bot mixes them up."
                yield Alarm("misfiled", message, "Merge them, or set them apart.", rival, changes)
        elif intent is not None:
            scattered += changes
    ranks = [opinions[change.row].rank for change in scattered]
    if len(ranks) >= FEWEST_SCATTERED and fmean(ranks) >= MISFILED_RANK:
        message = f"{len(ranks):,} new rows look like other intents than their own."
        yield Alarm("misfiled", message, step, changes=scattered)


def unchecked(evidence: Evidence) -> Iterator[Alarm]:
    """Changes that leave too little to compare, or make the scores untrue."""
    base, new, replay = evidence.base, evidence.new, evidence.replay
    if base.fault:
        yield Alarm("unchecked", base.fault, "")
    if base.stored:
        answered = base.stored.answers([*base.bot.split.test, *new.split.test])
        if too_few_shared(answered, new.tested_rows):
            message = (
                f"{base.gate.model} cannot be asked as it was, and the baseline has its answers to "
                f"too few of the {len(new.tested_rows):,} tested rows."
            )
            yield Alarm("unchecked", message, "")
    elif too_few := too_few_shared(base.bot.split.test, new.split.test, share_of_new=0):
        yield Alarm("unchecked", too_few, "Restore the test rows.")
    if base.forgotten >= FEWEST_ROWS:
        message = f"{base.forgotten:,} rows left the test set, and cannot be asked again."
        yield Alarm("unchecked", message, "Restore the test rows.")
    # The comparison counts a text once, but training and the floors count every copy.
    copies = Counter(new.split.train) - Counter(base.bot.split.train)
    for row, extra in copies.most_common(1):
        if extra > max(MAY_SHRINK * len(base.bot.split.train), FEWEST_SCATTERED):
            message = f'"{row.text}" gained {extra:,} copies, which skews the bot and its scores.'
            change = Change(ChangeKind.ADDED, row, row.intent)
            yield Alarm("unchecked", message, "Remove the extra copies.", row.intent, [change])
    if new.split.test:
        yield from _spoilt_test_set(evidence)
    departed = {message.text for message in base.bot.traffic}
    sure = len({pair.row.text for pair in replay.pairs} - departed)
    if new.traffic and sure < FEWEST_ROWS and (base.stored or evidence.retrained or departed):
        message = (
            f"The old bot has a sure answer to {counted(sure, 'message')} of {new.gate.traffic}, "
            "which is too few for a replay to show anything."
        )
        yield Alarm("unchecked", message, "Check that the log holds this bot's real messages.")


def _spoilt_test_set(evidence: Evidence) -> Iterator[Alarm]:
    old, new = evidence.base.bot.split, evidence.new.split
    leaked = newly_leaked(evidence.new)
    if is_spoilt(count := len(by_text(leaked)), len(by_text(new.test))):
        message = f"{count:,} more test utterances are now trained on, so the scores are too high."
        changes = [Change(ChangeKind.ADDED, row, row.intent) for row in leaked]
        yield Alarm("leak", message, "Remove them from the training data.", None, changes)
    tested = Counter(row.intent for row in new.test)
    for intent in sorted(set(old.intents).difference(new.intents).intersection(tested)):
        heir = evidence.edit.heirs.get(intent)
        why = f"the training data now calls it {heir}" if heir else "it has no examples"
        message = f"{intent} can get none of its {counted(tested[intent], 'test row')}: {why}."
        changes = [
            Change(ChangeKind.MOVED, r, intent) for r in new.train if heir and r.intent == heir
        ]
        step = "Give the intent one name in the training data and the test set."
        yield Alarm("unchecked", message, step, intent, changes)
    # A label that follows a broken bot would hide the lost answer.
    lasting = {None, *old.intents}
    followed = [
        pair
        for pair in evidence.pairs
        if pair.was_right and pair.is_right and pair.is_relabelled and pair.row.intent in lasting
    ]
    if len(followed) >= FEWEST_ROWS:
        message = (
            f"{len(followed):,} test rows were relabelled as the bot's answers to them changed."
        )
        yield Alarm("unchecked", message, "Check the test set's new labels.", lost=followed)


def is_spoilt(leaked: int, tested: int) -> bool:
    """Whether so many of a test set's utterances are trained on that its scores mislead."""
    return leaked > max(MAY_LEAK * tested, 1)


def worse(evidence: Evidence) -> Iterator[Alarm]:
    """The bot answers its old utterances worse, as a whole or in one intent."""
    limits = strictest(evidence)
    tested = compare_pairs(evidence.pairs, limits)
    found = [_drop("drop", None, tested.overall.fall, tested.broken)] * tested.dropped
    for intent in tested.collapsed:
        lost = [pair for pair in tested.broken if pair.old_intent == intent]
        found.append(_drop("collapse", intent, tested.intents[intent].fall, lost))
    found += _weakened(evidence.retrained, limits)
    if not (evidence.retrained and evidence.new.learns_for_free):
        # No training stands between these answers, so even a few losses are no accident.
        found += _weakened(evidence.pairs, limits)
    for alarms in grouped(found, lambda alarm: (alarm.kind, alarm.intent)).values():
        yield alarms[0]


def _weakened(pairs: Sequence[Pair], limits: Sensitivity) -> Iterator[Alarm]:
    """Alarms for lost support: confidence in the right answer, or 0 if the answer is wrong.

    A harmed intent may lose too few answers to rule out chance, but most of them lose support.
    """
    if not pairs:
        return
    # Chance is estimated from gains alone, so that more harm never raises it.
    chance = DEVIATIONS * math.sqrt(2 * fmean(min(0, support_lost([pair])) ** 2 for pair in pairs))
    enough = max(MAY_WEAKEN * len(pairs), noise_margin(len(pairs), chance))
    if (
        Tally.of(pairs).lost_at_least(limits.min_drop, FEWEST_ROWS)
        and support_lost(pairs) >= enough
    ):
        yield _drop("drop", None, describe_fall(pairs), pairs)
    groups = grouped(pairs, lambda pair: pair.old_intent)
    for intent, group in sorted(groups.items(), key=lambda each: -support_lost(each[1])):
        margin = noise_margin(len(group), math.hypot(USUAL_NOISE, chance))
        enough = max(limits.min_intent_drop * len(group), margin)
        # Refusals have no confidence, so the paired test says all that can be said of them.
        if intent is not None and support_lost(group) >= enough:
            yield _drop("collapse", intent, describe_fall(group), group)


def _drop(kind: str, intent: Label, fall: str, pairs: Sequence[Pair]) -> Alarm:
    step = (
        "Correct or undo the change that cost these answers. If the change is right, add examples "
        "like the utterances that broke."
    )
    message = f"{'The bot' if kind == 'drop' else shown(intent)} {fall}."
    return Alarm(kind, message, step, intent, lost=[pair for pair in pairs if pair.is_lost])


def moved_traffic(evidence: Evidence) -> Iterator[Alarm]:
    """Logged messages left the intent that the old bot was sure of, beyond what the edit meant."""
    edit, new = evidence.edit, set(evidence.edit.new_intents)
    labelled = {normalise(c.row.text) for c in edit.written if c.kind is ChangeKind.ADDED}
    taught = Counter((opinion.guess, row.intent) for row, opinion in evidence.opinions.items())
    pairs = [pair for pair in evidence.replay.pairs if normalise(pair.row.text) not in labelled]
    least = strictest(evidence).min_intent_drop
    groups = grouped(pairs, lambda pair: pair.old_intent)
    for intent, group in sorted(groups.items(), key=lambda each: -support_lost(each[1])):
        loss, lost = 0.0, []
        for answer, moved in grouped(group, lambda pair: pair.answer).items():
            # Messages may follow the rows that were like them, in proportion.
            rows = taught[intent, answer] * (answer != intent)
            meant = len(group) * rows / max(1, rows + edit.size_before[intent])
            if answer not in new:
                loss += support_lost(moved) - min(meant, max(0, support_lost(moved)))
                lost += [pair for pair in moved if pair.is_lost]
        enough = max(least * len(group), noise_margin(len(group), TRAFFIC_NOISE))
        if len({pair.row.text for pair in lost}) >= FEWEST_ROWS and loss >= enough:
            [(winner, _)] = Counter(pair.answer for pair in lost).most_common(1)
            message = (
                f"{intent} lost {len(lost):,} of the {len(group):,} logged messages that the old "
                f"bot was sure of, most of them to {shown(winner)}."
            )
            step = "Read those messages. If their old intent was right, add examples like them."
            yield Alarm("traffic", message, step, intent, lost=lost)
