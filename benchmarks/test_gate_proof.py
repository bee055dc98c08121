"""How many harmful edits of real bots the gate catches, and how many harmless ones it stops."""

from collections import defaultdict
from statistics import fmean

import pytest

from benchmarks.gate.bots import Drawn, Real
from benchmarks.gate.edits import MISTAKEN, WELL_MEANT
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.support.progress import track

REGISTRY = bundled_registry()
# The gate's rules were chosen on other draws, with seeds under 100, and on no test row.
# Each bot has the seeds of its edits. The largest gets every second kind, to save time.
BOTS = {
    Real("sofmattress", 100): (100, 101),
    Real("curekart", 100): (100, 101),
    Real("powerplay11", 100): (100, 101),
    Drawn("snips", intents=6, fewest=30, most=40, seed=100): (100, 101, 102),
    Drawn("clinc150", intents=36, fewest=10, most=14, seed=100): (100, 101, 102),
    Drawn("hwu64", intents=36, fewest=8, most=30, seed=100): (100, 101, 102),
    (LARGEST := Drawn("banking77", intents=66, fewest=28, most=46, seed=100)): (101,),
}
KINDS = WELL_MEANT + MISTAKEN
FIGURES = (
    "caught",
    "caught-with-traffic",
    "caught-for-another-model",
    "false-alarms",
    "false-alarms-with-traffic",
    "lines-named",
)

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")


@pytest.fixture(scope="module")
def outcomes():
    """A case fills it, since only a case can skip when data cannot be had."""
    return []


def try_edits():
    from benchmarks.gate.proof import Team

    found = []
    for source, seeds in track(BOTS.items(), "Editing bots", len(BOTS)):
        team = Team(REGISTRY, source.material(REGISTRY))
        kinds = KINDS[::2] if source == LARGEST else KINDS
        edits = (team.edited(kind, seed) for kind in kinds for seed in seeds)
        found += [each.outcome() for each in edits if each]
    return found


def print_counts(outcomes):
    """By kind and by bot, and then each edit that was judged wrongly. `-s` shows them."""
    from benchmarks.gate.proof import tallies
    from intentbench.render.tables import render

    groups = defaultdict(list)
    for field in ("kind", "bot"):
        for each in outcomes:
            groups[getattr(each, field)].append(each)
    lines = [
        [name, str(len(group)), *(f"{sum(t)}/{len(t)}" for t in tallies(group).values())]
        for name, group in (groups | {"all": outcomes}).items()
    ]
    print(f"\n{render(['', 'edits', *FIGURES], lines)}")
    for each in outcomes:
        is_false_alarm = each.well_meant and not each.harms_ours and each.alarms_with_traffic
        if is_false_alarm or ((each.harms_ours or each.harms_teams) and not each.alarms):
            print(each)


@pytest.mark.parametrize(
    ("name", "figure"), [target_case(REGISTRY, f"gate-{figure}", figure) for figure in FIGURES]
)
def test_share_of_edits(name, figure, outcomes, bench):
    from benchmarks.gate.proof import tallies

    if not outcomes:
        outcomes += try_edits()
        print_counts(outcomes)
    counted = tallies(outcomes)[figure]
    bench.item.user_properties.append(("edits", f"{sum(counted)} of {len(counted)}"))
    bench.target(name, fmean(counted))
