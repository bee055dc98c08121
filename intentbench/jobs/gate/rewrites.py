"""Many rows replaced at once, as by a script, with rows that the bot learns less well.

The old utterances can hide this: a damaged copy of each is now trained on, and gives it away.
"""

from collections.abc import Iterator

from intentbench.core.rows import normalise
from intentbench.jobs.gate.alarms import Alarm
from intentbench.jobs.gate.edits import ChangeKind, Edit
from intentbench.jobs.gate.opinions import Opinions
from intentbench.registry.gates import Sensitivity

# An edit is a rewrite if it both removes and adds this share of the rows.
REWRITTEN_SHARE = 0.25
# The new rows are other rows than the old, so a smaller fall in accuracy says little.
LEAST_FALL = 0.05


def worse_rewrite(edit: Edit, opinions: Opinions, sensitivity: Sensitivity) -> Iterator[Alarm]:
    """Holds the share of the new rows that are answered rightly against that of the old ones."""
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
            f"{len(old):,} rows were replaced by {len(new):,} that the bot learns less well: "
            f"its accuracy on them, held out, fell from {before:.0%} to {after:.0%}."
        )
        failed = [change for change in added if not opinions.is_learnt(change.row)]
        yield Alarm("rewritten", message, changes=failed)
