"""Which cases a pytest run asks for."""

import pytest

CASE_MARK = "ib_case"
PROJECT_FILE = "intentbench.toml"
TIERS = ("quick", "standard", "full")


def wants_benchmarks(config: pytest.Config) -> bool:
    """Whether `-m` speaks of them. Plain `pytest` trains nothing."""
    return "benchmark" in config.getoption("markexpr")


def deselect_unwanted(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Drop the cases above the chosen tier, and all cases unless they were asked for."""
    asked = wants_benchmarks(config) or config.args_source is pytest.Config.ArgsSource.ARGS
    tiers = TIERS[: TIERS.index(config.getoption("ib_tier")) + 1] if asked else ()
    kept, dropped = list[pytest.Item](), list[pytest.Item]()
    for item in items:
        mark = item.get_closest_marker(CASE_MARK)
        wanted = mark is None or mark.kwargs.get("tier", TIERS[0]) in tiers
        (kept if wanted else dropped).append(item)
    if dropped:
        config.hook.pytest_deselected(items=dropped)
        items[:] = kept
