"""What changed between two versions of some labelled rows and their descriptions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from intentbench.core.rows import Description, Row, canonical_order, normalise

Label = str | None

# The share that counts as most of something: of an intent, a test set or a log.
MOST = 0.5


class ChangeKind(StrEnum):
    """How an utterance changed."""

    ADDED = "added"
    REMOVED = "removed"
    # MOVED: the text left the intent `source`. COPIED: it is now under both that and its own.
    MOVED = "moved"
    COPIED = "copied"
    # The text is a description that is new, or whose words or tool have changed.
    DESCRIBED = "described"


@dataclass(frozen=True)
class Change:
    """One utterance that was added, removed, moved or copied.

    `source` is the intent that it came from. For an added row, that is the row's own intent.
    """

    kind: ChangeKind
    row: Row
    source: Label


@dataclass(frozen=True)
class Edit:
    """All the differences between two versions of the training rows.

    `renamed` maps an intent's old name to its new one, and the other fields use the new names.
    `merged` maps an intent that is gone to the one that took its rows. Sizes count each intent's
    distinct utterances. `described` has the change to each description that is new or different.
    """

    renamed: Mapping[Label, Label]
    merged: Mapping[Label, Label]
    changes: Sequence[Change]
    size_before: Counter[Label]
    size_after: Counter[Label]
    described: Mapping[Label, Change] = field(default_factory=dict)

    @property
    def gone_intents(self) -> list[str]:
        return sorted(filter(None, self.size_before.keys() - self.size_after.keys()))

    @property
    def new_intents(self) -> list[str]:
        return sorted(filter(None, self.size_after.keys() - self.size_before.keys()))

    @property
    def heirs(self) -> dict[Label, Label]:
        """What each renamed or merged intent is called now."""
        return {**self.renamed, **self.merged}

    @property
    def written(self) -> list[Change]:
        """The changes that give a text a label of its own: not removals, copies or merges."""
        return [
            change
            for change in self.changes
            if change.kind in {ChangeKind.ADDED, ChangeKind.MOVED}
            and (change.source, change.row.intent) not in self.merged.items()
        ]


def find_edit(old: Iterable[Row], new: Iterable[Row]) -> Edit:
    """Compare two versions of the rows. A change of case or punctuation alone is ignored."""
    before, after = by_text(old), by_text(new)
    heirs, known = _heirs(before, after), _sizes(before)
    uses = Counter(heirs.values())
    renamed = {old: new for old, new in heirs.items() if uses[new] == 1 and new not in known}
    merged = {old: new for old, new in heirs.items() if old not in renamed}
    before = {
        text: {
            (name := renamed.get(intent, intent)): replace(row, intent=name)
            for intent, row in rows.items()
        }
        for text, rows in before.items()
    }
    changes = [
        change
        for text in sorted(before.keys() | after.keys())
        for change in _changes(before.get(text, {}), after.get(text, {}))
    ]
    return Edit(renamed, merged, changes, _sizes(before), _sizes(after))


def with_descriptions(edit: Edit, old: Sequence[Description], new: Sequence[Description]) -> Edit:
    """The edit with the changes to descriptions. One that moves to a new name is a renaming."""
    before, after = ({each.intent: each for each in side} for side in (old, new))
    arrivals = {each.text: name for name, each in after.items() if name not in before and each.text}
    renamed: dict[Label, Label] = {
        name: arrivals.pop(each.text)
        for name, each in before.items()
        if name not in after and name not in edit.size_before and each.text in arrivals
    }
    described: dict[Label, Change] = {
        name: Change(ChangeKind.DESCRIBED, each.as_written, name)
        for name, each in after.items()
        if each != before.get(name) and name not in renamed.values()
    }
    return replace(edit, renamed={**edit.renamed, **renamed}, described=described)


ByText = dict[str, dict[Label, Row]]


def by_text(rows: Iterable[Row]) -> ByText:
    """For each normalised text, a row of each intent that has it."""
    grouped: ByText = defaultdict(dict)
    for row in canonical_order(rows):
        grouped[normalise(row.text)].setdefault(row.intent, row)
    return dict(grouped)


def _sizes(texts: ByText) -> Counter[Label]:
    return Counter(intent for rows in texts.values() for intent in rows)


def _heirs(before: ByText, after: ByText) -> dict[Label, Label]:
    """For each intent that is gone, the intent that took most of its texts, if one did."""
    old_sizes, new_sizes = _sizes(before), _sizes(after)
    taken = Counter(
        (old, new)
        for text, rows in before.items()
        for old in rows
        if old is not None and old not in new_sizes
        for new in after.get(text, ())
        if new is not None and new not in rows
    )
    ranked = sorted(taken, key=lambda pair: (taken[pair], pair))
    return {old: new for old, new in ranked if taken[old, new] >= MOST * old_sizes[old]}


def _changes(before: dict[Label, Row], after: dict[Label, Row]) -> Iterable[Change]:
    """The changes to one text's labels."""
    left = [intent for intent in before if intent not in after]
    kept = [intent for intent in before if intent in after]
    for intent, row in after.items():
        if intent in before:
            continue
        if left:
            yield Change(ChangeKind.MOVED, row, left.pop(0))
        elif kept:
            yield from (Change(ChangeKind.COPIED, row, source) for source in kept)
        else:
            yield Change(ChangeKind.ADDED, row, intent)
    yield from (Change(ChangeKind.REMOVED, before[intent], intent) for intent in left)
