"""Faults that take a classifier to find."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from intentbench.jobs.audit.findings import Finding, Kind
from intentbench.jobs.audit.opinions import Opinion

# The doubt above which a label is suspect. It falls from 4.65 at 500 rows to 4.35 at 5,000, since
# more rows give a more reliable opinion.
SUSPECT_DOUBT = ((500, 5000), (4.65, 4.35))
# Two intents overlap when this share of their rows, and this many, look like the other's.
OVERLAP_SHARE = 0.2
OVERLAP_ROWS = 4


def suspect_labels(opinions: Sequence[Opinion]) -> Iterator[Finding]:
    """A finding for each row that looks mislabelled, the most doubtful first."""
    sizes = Counter(each.row.intent for each in opinions)
    cut = np.interp(len(opinions), *SUSPECT_DOUBT)
    for each in _disagreements(opinions):
        # An intent's only row has nothing to be compared with.
        if each.doubt > cut and sizes[each.row.intent] > 1:
            message = (
                f'"{each.row.text}" is labelled {each.row.intent}, but looks like {each.guess}. '
                "Check its label."
            )
            yield Finding(Kind.SUSPECT_LABEL, message, [each.row])


def overlaps(opinions: Sequence[Opinion]) -> Iterator[Finding]:
    sizes = Counter(each.row.intent for each in opinions)
    crossing = defaultdict(list)
    for each in _disagreements(opinions):
        crossing[tuple(sorted([str(each.row.intent), each.guess]))].append(each.row)
    for (first, second), rows in sorted(crossing.items(), key=lambda pair: -len(pair[1])):
        total = sizes[first] + sizes[second]
        if len(rows) >= max(OVERLAP_ROWS, OVERLAP_SHARE * total):
            message = (
                f"{first} and {second} overlap: {len(rows)} of their {total} examples look like "
                "the other intent. Merge them, or make their examples more distinct."
            )
            yield Finding(Kind.OVERLAP, message, rows)


def _disagreements(opinions: Sequence[Opinion]) -> list[Opinion]:
    disagreeing = (each for each in opinions if each.guess != each.row.intent)
    return sorted(disagreeing, key=lambda each: -each.doubt)
