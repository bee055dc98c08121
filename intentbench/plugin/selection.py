"""Which cases a pytest run asks for."""

import pytest

from intentbench.plugin.markers import asks_for

BENCHMARK_MARK = "benchmark"
CASE_MARK = "ib_case"
PROJECT_FILE = "intentbench.toml"
TIERS = ("quick", "standard", "full")


def wants_benchmarks(config: pytest.Config) -> bool:
    """Whether `-m` asks for them by name. Plain `pytest`, or `-m "not slow"`, trains nothing."""
    return asks_for(config.getoption("markexpr"), BENCHMARK_MARK, [CASE_MARK])


def tier_of(item: pytest.Item) -> str:
    mark = item.get_closest_marker(CASE_MARK)
    return str(mark.kwargs.get("tier", TIERS[0])) if mark else TIERS[0]


def deselect_unwanted(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Drop the cases above the chosen tier, and all cases unless they were asked for."""
    asked = wants_benchmarks(config) or config.args_source is pytest.Config.ArgsSource.ARGS
    tiers = TIERS[: TIERS.index(config.getoption("ib_tier")) + 1] if asked else ()
    kept, dropped = list[pytest.Item](), list[pytest.Item]()
    for item in items:
        wanted = item.get_closest_marker(CASE_MARK) is None or tier_of(item) in tiers
        (kept if wanted else dropped).append(item)
    if dropped:
        config.hook.pytest_deselected(items=dropped)
        items[:] = kept
