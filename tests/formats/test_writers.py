import csv
import warnings
from collections import Counter

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from intentbench.data.formats import read_rows
from intentbench.data.formats.tables.formulas import unescaped
from intentbench.data.formats.utterance import clean
from intentbench.data.formats.writers import spreadsheet_safe, write_rows
from intentbench.data.rows import Row
from intentbench.errors import DataWarning, InputError

AWKWARD = [
    *["=1+1", "'=x", "-", "@", "'", '"', ",", ";", "\t", "\n", " ", "\x85", "\u2028", "\ufeff"],
    *["[a](b)", "[", "#", ": ", "no", "007", "null", "text", "intent", "nlu:\n- ", "## intent:a"],
]
texts = (
    st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), min_size=1, max_size=4)
    .map(lambda parts: clean("".join(parts).replace("\0", ""), "", 0))
    .filter(bool)
)
intents = st.none() | texts | st.sampled_from(["out_of_scope", "nlu_fallback", "oos", "None"])


@pytest.mark.parametrize("suffix", [".yml", ".csv", ".jsonl"])
@given(rows=st.lists(st.builds(Row, texts, intents), min_size=1, max_size=8))
@example(rows=[Row("a", "out_of_scope"), Row("b", "nlu_fallback"), Row("c", None)])
@example(rows=[Row("text", "intent")])
def test_what_is_written_reads_back(tmp_path_factory, suffix, rows):
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    write_rows(rows, path)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        read_back = read_rows(path)
    assert Counter(read_back) == Counter(rows)
    assert suffix == ".yml" or read_back == rows


def test_yaml_is_plain_rasa_to_any_loader(tmp_path):
    write_rows([Row("off", "no"), Row("eh", None), Row("nö", "no")], tmp_path / "nlu.yml")
    assert yaml.safe_load((tmp_path / "nlu.yml").read_bytes()) == {
        "version": "3.1",
        "nlu": [
            {"intent": "no", "examples": "- off\n- nö\n"},
            {"intent": "out_of_scope", "examples": "- eh\n"},
        ],
    }


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"])
def test_no_cell_of_a_csv_is_a_formula(tmp_path, formula):
    write_rows([Row(formula, formula)], tmp_path / "out", "csv")
    with (tmp_path / "out").open(newline="") as file:
        assert list(csv.reader(file)) == [["text", "intent"], [f"'{formula}"] * 2]


@given(st.text(alphabet="'=-a \t"))
def test_escaping_a_cell_can_be_undone(cell):
    assert unescaped(spreadsheet_safe(cell)) == cell


@pytest.mark.parametrize(("name", "format"), [("out.txt", None), ("out.csv", "xlsx")])
def test_an_unwritable_format_is_an_error(tmp_path, name, format):
    with pytest.raises(InputError, match="rasa-yaml, csv, jsonl"):
        write_rows([Row("a", "b")], tmp_path / name, format)
    assert list(tmp_path.iterdir()) == []
