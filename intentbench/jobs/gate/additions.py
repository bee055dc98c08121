"""Finds added rows that do not belong in the intent that they were added to.

The old bot *disputes* a row when it predicts another intent for it. It disputes misfiled rows, but
also correct rows that it would have got wrong. Confidence tells the two apart: it is as sure of a
misfiled row as of the rows that it gets right.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, median

from intentbench.core.rows import Row, intent_words, normalise
from intentbench.jobs.gate.alarms import Alarm
from intentbench.jobs.gate.edits import Change, ChangeKind, Edit, Label
from intentbench.jobs.gate.opinions import Opinions
from intentbench.metrics.intents import shown

# Rows that the old bot takes for one other intent are judged together, if there are this many.
# Out-of-scope examples are often chosen for looking like an intent, so more of them may.
FEWEST_DISPUTED, FEWEST_DISPUTED_OUT_OF_SCOPE = 3, 5
# Disputed rows are misfiled if they reach all three: a mean sureness, a total sureness, and a share
# of the rows added to their intent.
SURE = (0.3, 1.5, 0.2)
# Lower limits on sureness, for two intents that the old bot never mixed up.
SURE_BETWEEN_STRANGERS = (0.12, 1.0, 0.5)
# Disputed rows of all intents are also judged together: the least number, and mean sureness.
SURE_ALL_OVER = (10, 0.35)

# A new intent is an old one's twin if the old bot was this sure that its rows are that one's,
# and the new bot gets no more than this share of them right.
TWIN_SURENESS, TWIN_RECALL = 0.25, 0.6
LEAST_NEW_RECALL = 0.35
FEWEST_NEW_ROWS = 4
_ADD_EXAMPLES = f"Give each new intent at least {FEWEST_NEW_ROWS} different examples."

# A vague row has at most this many words, and this share of its intent's usual length.
VAGUE_WORDS, VAGUE_LENGTH = 3, 0.6
# The fewest vague rows that raise an alarm. A row of mostly unknown words may be jargon, so it
# counts as half, and such rows alone raise none.
FEWEST_VAGUE = 2


def misfiled_rows(edit: Edit, opinions: Opinions) -> Iterator[Alarm]:
    """Alarms for rows that belong to one intent and were added to another."""
    scattered: list[Change] = []
    for intent, added in _added_to_old_intents(edit).items():
        for rival, disputed in _by_rival(added, opinions).items():
            if rival is not None and _are_misfiled(disputed, rival, len(added), opinions):
                message = (
                    f"{len(disputed):,} rows added to {shown(intent)} look like {rival}, which is "
                    f"what the old bot answers to them ({_confidence(disputed, opinions)})."
                )
                yield Alarm("misfiled", message, rival, disputed)
            elif rival is not None and intent is not None:
                scattered += disputed
    fewest, least = SURE_ALL_OVER
    if len(scattered) >= fewest and fmean(opinions.sureness(c.row) for c in scattered) >= least:
        message = (
            f"{len(scattered):,} added rows look mislabelled: the old bot answers each with "
            f"another intent than its label ({_confidence(scattered, opinions)})."
        )
        yield Alarm("misfiled", message, changes=scattered)


def _are_misfiled(disputed: Sequence[Change], rival: str, added: int, opinions: Opinions) -> bool:
    intent, count = disputed[0].row.intent, len(disputed)
    if count < (FEWEST_DISPUTED_OUT_OF_SCOPE if intent is None else FEWEST_DISPUTED):
        return False
    strangers = intent is not None and frozenset((intent, rival)) not in opinions.confusions
    total = sum(opinions.sureness(change.row) for change in disputed)
    return any(
        total >= max(mean * count, least) and count >= share * added
        for mean, least, share in ([SURE, SURE_BETWEEN_STRANGERS] if strangers else [SURE])
    )


def unsound_intents(edit: Edit, opinions: Opinions) -> Iterator[Alarm]:
    """Alarms for new intents that repeat an old one, cannot be learnt, or are too small to test."""
    usual_size = median(edit.size_before.values() or [0])
    written = _by_intent([each for each in edit.changes if each.kind is not ChangeKind.REMOVED])
    for intent in edit.new_intents:
        changes = written[intent]
        size, learnt = len(changes), sum(opinions.is_learnt(each.row) for each in changes)
        sureness = {
            rival: sum(opinions.sureness(each.row) for each in disputed) / size
            for rival, disputed in _by_rival(changes, opinions).items()
            if rival is not None
        }
        twin = max(sureness, key=sureness.__getitem__, default=None)
        outcome = f"gets only {learnt} of its {size} examples right in cross-validation"
        if size < FEWEST_NEW_ROWS:
            if size < usual_size / 2:
                message = (
                    f"The new intent {intent} cannot be checked, since it needs "
                    f"{FEWEST_NEW_ROWS} examples and has {size}."
                )
                yield Alarm("unchecked", message, intent, changes, remedy=_ADD_EXAMPLES)
        elif twin and sureness[twin] >= TWIN_SURENESS and learnt <= TWIN_RECALL * size:
            message = f"The new intent {intent} overlaps {twin}: the bot {outcome}."
            yield Alarm("twin", message, twin, changes)
        elif learnt < LEAST_NEW_RECALL * size:
            message = (
                f"The new intent {intent} cannot be told apart from the others: the bot {outcome}."
            )
            yield Alarm("twin", message, intent, changes)


def vague_rows(edit: Edit, old_rows: Sequence[Row], opinions: Opinions) -> Iterator[Alarm]:
    """Alarms for short rows, such as "yes please", whose words say nothing about their intent.

    They are too unlike any tested row to change its answer, but they attract every vague message.
    """
    texts: dict[Label, list[str]] = defaultdict(list)
    for row in old_rows:
        texts[edit.renamed.get(row.intent, row.intent)].append(normalise(row.text))
    uses = {intent: Counter(" ".join(group).split()) for intent, group in texts.items()}
    everywhere = Counter(word for words in uses.values() for word in words.elements())
    for intent, added in _added_to_old_intents(edit).items():
        if intent is None:
            continue
        longest = VAGUE_LENGTH * median(map(len, texts[intent]))
        vague = [
            change
            for change in added
            if opinions.old[change.row.text].intent != intent
            and len(text := normalise(change.row.text)) <= longest
            and _is_vague(text.split(), intent, uses[intent], everywhere)
        ]
        familiar = sum(_is_familiar(change.row, everywhere) for change in vague)
        if familiar and (familiar + len(vague)) / 2 >= FEWEST_VAGUE:
            message = (
                f'{len(vague)} rows added to {intent}, such as "{vague[0].row.text}", are too '
                "vague to show that intent, so unrelated short messages will now go there."
            )
            yield Alarm("vague", message, intent, vague)


def _is_vague(words: list[str], intent: str, own: Counter[str], everywhere: Counter[str]) -> bool:
    is_typical = any(2 * own[word] > everywhere[word] and own[word] > 1 for word in words)
    has_number = any(map(str.isdigit, "".join(words)))
    names_intent = not set(words).isdisjoint(intent_words(intent).split())
    return len(words) <= VAGUE_WORDS and not (is_typical or has_number or names_intent)


def _is_familiar(row: Row, everywhere: Counter[str]) -> bool:
    words = normalise(row.text).split()
    return 2 * sum(word in everywhere for word in words) >= len(words)


def _added_to_old_intents(edit: Edit) -> dict[Label, list[Change]]:
    new = set(edit.new_intents)
    return _by_intent(
        [c for c in edit.changes if c.kind is ChangeKind.ADDED and c.row.intent not in new]
    )


def _by_intent(changes: Sequence[Change]) -> dict[Label, list[Change]]:
    groups: dict[Label, list[Change]] = defaultdict(list)
    for change in changes:
        groups[change.row.intent].append(change)
    return groups


def _by_rival(changes: Sequence[Change], opinions: Opinions) -> dict[Label, list[Change]]:
    """The rows that the old bot disputes, grouped by the intent that it predicts."""
    groups: dict[Label, list[Change]] = defaultdict(list)
    for change in changes:
        if (guess := opinions.old[change.row.text].intent) != change.row.intent:
            groups[guess].append(change)
    return groups


def _confidence(changes: Sequence[Change], opinions: Opinions) -> str:
    return f"median confidence {median(opinions.old[c.row.text][1] for c in changes):.2f}"
