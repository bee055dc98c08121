import csv

import pytest

from intentbench.render.tables import TableFormat, render


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1"])
def test_csv_holds_no_formula_and_keeps_numbers_whole(text):
    lines = render(["text", "mcc"], [[text, -0.123456]], TableFormat.CSV).splitlines()

    [_, (shown, number)] = csv.reader(lines)
    assert (shown, number) == (f"'{text}", "-0.123456")


@pytest.mark.parametrize(
    ("style", "text", "shown"),
    [
        (TableFormat.MARKDOWN, "a|b <i>*c*</i>\n[d](e)", r"a\|b \<i\>\*c\*\</i\> \[d\](e)"),
        (TableFormat.MARKDOWN, "card_arrival _x_", r"card_arrival \_x\_"),
        (TableFormat.LATEX, r"50% & a_b \input", r"50\% \& a\_b \textbackslash{}input"),
        (TableFormat.PLAIN, "\x1b[31mred\r", "[31mred"),
        (TableFormat.PLAIN, "007", "007"),
    ],
)
def test_text_stays_text(style, text, shown):
    table = render(["text"], [[text]], style)

    assert shown in table
    assert "\x1b" not in table
