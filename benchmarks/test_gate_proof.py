"""How often the gate alarms on each kind of edit to real data."""

from statistics import fmean

import pytest

from benchmarks.gate.edits import HARMFUL, HARMLESS
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.support.progress import track

REGISTRY = bundled_registry()
DATA = ("sofmattress", "curekart", "powerplay11", "banking77/5-shot", "snips/30-shot")
# The gate's rules were checked on seeds under 1,000. These are kept for measuring.
SEEDS = range(1000, 1020)

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")


@pytest.fixture(scope="module")
def bots():
    """Filled by the first case, since only a case can skip when the data cannot be had."""
    return []


@pytest.mark.parametrize(
    ("name", "edit"),
    [target_case(REGISTRY, f"gate-{edit.__name__}", edit) for edit in (*HARMLESS, *HARMFUL)],
)
def test_share_of_edits_that_alarm(name, edit, bots, bench):
    from benchmarks.gate.proof import GatedBot

    bots[:] = bots or [GatedBot(REGISTRY, data) for data in DATA]
    trials = [(bot, seed) for bot in bots for seed in SEEDS]
    verdicts = [bot.verdict(edit, seed) for bot, seed in track(trials, name, len(trials))]
    by_paired_tests = fmean(each.comparison.regression for each in verdicts)
    bench.item.user_properties.append(("by_paired_tests_alone", by_paired_tests))
    bench.target(name, fmean(not each.passed for each in verdicts))
