"""Finds a mass rewrite, as by a script, whose new rows are harder to learn than the old.

Asking the old utterances again can miss this: a damaged copy of each is now in the training data,
and gives its answer away.
"""

from collections.abc import Iterator

from intentbench.core.rows import normalise
from intentbench.jobs.gate.alarms import Alarm
from intentbench.jobs.gate.edits import ChangeKind, Edit
from intentbench.jobs.gate.opinions import Opinions
from intentbench.registry.gates import Sensitivity

# An edit is a rewrite if it both removes and adds this share of the rows.
REWRITTEN_SHARE = 0.25
# The two accuracies are measured on different rows, so a smaller fall than this says little.
LEAST_FALL = 0.05


def worse_rewrite(edit: Edit, opinions: Opinions, sensitivity: Sensitivity) -> Iterator[Alarm]:
    """An alarm if accuracy on the added rows is well below what it was on the removed ones."""
    gone = {normalise(c.row.text) for c in edit.changes if c.kind is ChangeKind.REMOVED}
    old = [pair.was_right for pair in opinions.pairs if normalise(pair.row.text) in gone]
    added = [c for c in edit.changes if c.kind is ChangeKind.ADDED and c.row.text in opinions.new]
    new = [opinions.is_learnt(change.row) for change in added]
    if min(len(old), len(new)) < max(1, REWRITTEN_SHARE * edit.size_before.total()):
        return
    from scipy.stats import fisher_exact

    before, after = sum(old) / len(old), sum(new) / len(new)
    counts = [[sum(each), len(each) - sum(each)] for each in (old, new)]
    is_large = before - after >= max(LEAST_FALL, sensitivity.min_drop)
    if is_large and fisher_exact(counts, alternative="greater").pvalue < sensitivity.alpha:
        message = (
            f"{len(old):,} rows were replaced by {len(new):,} that the bot learns less well: its "
            f"cross-validated accuracy on them fell from {before:.0%} to {after:.0%}."
        )
        failed = [change for change in added if not opinions.is_learnt(change.row)]
        yield Alarm("rewritten", message, changes=failed)
