"""What `traffic` finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from intentbench.jobs.traffic.estimates import Estimate, Failure
from intentbench.jobs.traffic.overview import Overview, Week
from intentbench.jobs.traffic.promise import Promise


@dataclass(frozen=True, kw_only=True)
class Traffic(Overview):
    """The measurements of a bot on a log. Shares are from 0 to 1, and repeats count each time.

    It has the fields of `Overview`, measured at the threshold `at_threshold`, and these:

    - `log`, `bot`, `model`: the names of what was measured.
    - `weeks`: the same overview for each week, if the log has dates.
    - `out`, `sampled`: the sheet that was written, if any, and its number of rows.

    The rest need labels:

    - `labelled`: how many rows of the sheet have a label.
    - `right`, `in_scope`: the share whose guess is right, of all messages and of those in scope.
    - `failures`: the intents that the bot gets wrong, those that cost the most messages first.
    - `threshold`: the lowest at which at most `max_wrong` of the answers are wrong, with 90%
      confidence, or `None` if there is none. `promise` adds the share that is then answered.
    - `possible`, `more_labels`: if there is no such threshold, the tightest promise that can be
      made, and about how many more labels would be enough, if any number would.
    - `in_doubt`: the share of messages that are unlabelled, and that no labelled row represents.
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
