"""`convert`."""

from collections import Counter

import pytest

import intentbench
from intentbench.core.rows import Row
from tests.toys import bot

ROWS = [*bot(count=3), Row("=1+1", "no"), Row("what is [love]", None)]


@pytest.mark.parametrize(
    "destination",
    [["out.yml"], ["new/out.csv"], ["--out", "out.jsonl"], ["--to", "csv", "out.txt"]],
)
def test_what_is_written_reads_back_the_same(project, cli, destination):
    outcome = cli("convert", project.write(ROWS), *destination, "--json")
    assert outcome.json == {"out": destination[-1], "rows": len(ROWS)}
    assert Counter(intentbench.load_split(destination[-1]).train) == Counter(ROWS)


def test_a_file_is_replaced_only_on_request(project, cli):
    out = project.folder / "out.csv"
    out.write_text("precious")
    assert cli("convert", project.write(ROWS), out).status == 2
    assert out.read_text() == "precious"
    assert cli("convert", "bot.csv", out, "--overwrite").status == 0
    assert out.read_text().startswith("text,intent")


@pytest.mark.parametrize("data", ["data", "data/bot.csv"])
def test_the_source_is_never_replaced(project, cli, data):
    source = project.folder / project.write(ROWS, "data/bot.csv")
    before = source.read_bytes()
    assert cli("convert", data, source, "--overwrite").status == 2
    assert source.read_bytes() == before


@pytest.mark.parametrize("arguments", [[], ["out.xyz"], ["a.csv", "--out", "b.csv"]])
def test_an_unclear_destination_is_bad_input(project, cli, arguments):
    assert cli("convert", project.write(ROWS), *arguments).status == 2
