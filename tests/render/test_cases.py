"""The table that closes a benchmark run."""

from intentbench.render.tables import cases_table

CASES = [
    ["fast-banking77/kumar-5-shot/gfsid-macro_f1", "85.10", ">= 84.00 on 3,080 rows", "passed"],
    ["fast-example", "90.67", ">= 88.00 on 75 rows", "FAILED"],
    ["fast-large", "94.60", ">= 94.40 on 4,500 + 1,076 + 3,080 rows", "met"],
    ["qi2020/2 luis curekart", "72.57", "72.6", "reproduced"],
    ["table qi2020/5", "1,200 to check", "1,350 cells", "partly checked"],
]


def test_no_name_or_figure_is_broken_at_eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    table = cases_table(CASES)

    assert max(map(len, table.splitlines())) <= 80
    assert all(value in table for case in CASES for value in case)
    # The header, its rule, and one line more for the longest name.
    assert len(table.splitlines()) == 2 + len(CASES) + 1


def test_a_very_long_figure_wraps_and_loses_nothing(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    table = cases_table([["ablation", "gain 0.5, " * 12, "> 0", "passed"]])

    assert max(map(len, table.splitlines())) <= 80
    assert table.count("0.5") == 12
