import csv
import warnings
from collections import Counter

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from intentbench.core.errors import DataWarning, InputError
from intentbench.core.rows import Row
from intentbench.data.formats.reader import read_rows
from intentbench.data.formats.tables.grid import spreadsheet_safe, unescaped
from intentbench.data.formats.utterances import clean
from intentbench.data.formats.writers import write_rows

AWKWARD = [
    *["=1+1", "'=x", "-", "@", "'", '"', ",", ";", "\t", "\n", " ", "\x85", "\u2028", "\ufeff"],
    *["[a](b)", "[", "#", ": ", "no", "007", "null", "text", "intent", "nlu:\n- ", "## intent:a"],
    *["|", "/", "] (", "\\u00e9", "['a', 'b']", "__label__", "out_of_scope/"],
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), min_size=1, max_size=4).map(
    lambda parts: clean("".join(parts).replace("\0", ""), "", 0) or "a"
)
intents = st.none() | texts | st.sampled_from(["out_of_scope", "nlu_fallback", "oos", "None"])


@pytest.mark.parametrize("suffix", [".yml", ".csv", ".jsonl"])
@given(rows=st.lists(st.builds(Row, texts, intents), min_size=1, max_size=8))
@example(rows=[Row("a", "out_of_scope"), Row("b", "nlu_fallback"), Row("c", None)])
@example(rows=[Row("text", "intent")])
def test_what_is_written_reads_back(tmp_path_factory, suffix, rows):
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        write_rows(rows, path)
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


def test_rasa_can_open_what_is_written(tmp_path):
    texts = [r"C:\users", "[a]{b}", "[a] [b][c]"]
    rows = [*(Row(text, "a/b/c") for text in texts), Row("hi", "a/b_c")]
    with pytest.warns(DataWarning, match='"a/b/c" as "a/b_c_"'):
        write_rows(rows, tmp_path / "nlu.yml")
    # Rasa decodes an ASCII file's escapes before it parses it.
    first, second = yaml.safe_load(
        (tmp_path / "nlu.yml").read_bytes().decode("raw_unicode_escape")
    )["nlu"]
    assert (first["intent"], second["intent"]) == ("a/b_c_", "a/b_c")
    assert [each["text"] for each in first["examples"]] == [r"C:\users", "[a] {b}", "[a]  [b] [c]"]
    with pytest.warns(DataWarning, match="differ only in case or punctuation"):
        assert read_rows(tmp_path / "nlu.yml") == rows


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_texts_that_look_packed_read_back_whole(tmp_path, suffix):
    rows = [Row("a|b", "x"), Row("c|d", "y")]
    write_rows(rows, tmp_path / f"out{suffix}")
    assert read_rows(tmp_path / f"out{suffix}") == rows
