"""What `traffic` finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from intentbench.jobs.traffic.estimates import Estimate, Failure
from intentbench.jobs.traffic.overview import Overview, Week
from intentbench.jobs.traffic.promise import Promise


@dataclass(frozen=True, kw_only=True)
class Traffic(Overview):
    """A bot on its log. Shares are from 0 to 1, and a repeated message counts each time.

    `answered` and `intents` are at the threshold `at_threshold`. `out` is the sheet that was
    written, if any, and `sampled` its number of rows.

    The fields from `labelled` on need labels. `right` is the share of all messages whose best
    guess is their label, and `in_scope` the same among those that have an intent. At `threshold`,
    at most `max_wrong` of the answers are wrong, with 90% confidence; `promise` adds the share
    that is then answered. If both are None, `possible` is the tightest promise that can be made,
    and `more_labels` is about how many more would do, if any number would. `in_doubt` is the share
    of the messages whose rows are blank, and for which no labelled row can stand.
    """

    log: str
    bot: str
    model: str
    at_threshold: float
    weeks: Sequence[Week]
    out: Path | None = None
    sampled: int = 0
    labelled: int = 0
    in_doubt: float | None = None
    right: Estimate | None = None
    in_scope: Estimate | None = None
    failures: Sequence[Failure] = ()
    max_wrong: float | None = None
    threshold: float | None = None
    promise: Promise | None = None
    possible: Promise | None = None
    more_labels: int | None = None
