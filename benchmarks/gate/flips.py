"""Flips labels at random, and counts how many of them the audit finds."""

import random
from dataclasses import replace

from intentbench.jobs.audit.api import Kind, audit_split

SHARE_FLIPPED = 0.05


def flip_labels(split, seed):
    """The in-scope rows, numbered as lines, and the lines that were given a wrong label."""
    rows = [row for row in split.train if row.intent is not None]
    draw = random.Random(seed)
    flipped = set(draw.sample(range(len(rows)), round(SHARE_FLIPPED * len(rows))))
    intents = split.intents
    for line, row in enumerate(rows):
        wrong = line in flipped and draw.choice([each for each in intents if each != row.intent])
        rows[line] = replace(row, intent=wrong or row.intent, line=line)
    return replace(split, train=rows, test=()), flipped


def recall_and_precision(split, seeds):
    """Of `suspect-label` findings, over all seeds. A fault of the published data counts against
    precision, and a flip that is reported as a conflict against recall."""
    found = flips = flagged = 0
    for seed in seeds:
        damaged, flipped = flip_labels(split, seed)
        suspects = {f.rows[0].line for f in audit_split(damaged) if f.kind is Kind.SUSPECT_LABEL}
        found += len(suspects & flipped)
        flips += len(flipped)
        flagged += len(suspects)
    return {"recall": found / flips, "precision": found / flagged if flagged else 0.0}
