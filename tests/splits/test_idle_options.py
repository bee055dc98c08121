"""An option for reading files is named when it had nothing to act on."""

import re
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

from intentbench import ReadOptions, load_split
from tests.parrot import TRAINING, dataset, write

RASA = "nlu:\n- intent: bank\n  examples: |\n    - pay\n- intent: zoo\n  examples: |\n    - lions\n"
NAMED, EXPORT, BINARY = "a named split", "a bot's export", "a binary one"


@pytest.fixture(autouse=True)
def files(project):
    project(dataset("bot", []))
    write("rows.csv", TRAINING)
    Path("nlu.yml").write_text(RASA)
    Path("rows.json").write_text('[{"text": "pay", "intent": "bank"}]')
    parquet.write_table(pa.table({"text": ["pay"], "intent": ["bank"]}), "rows.parquet")
    for name, member in (("rasa.zip", "nlu.yml"), ("table.zip", "rows.csv")):
        with zipfile.ZipFile(name, "w") as archive:
            archive.write(member)


@pytest.mark.parametrize(
    ("data", "test", "options", "idle"),
    [
        ("bot", None, {}, None),
        ("bot", None, {"language": "de"}, ("bot", "--language", NAMED)),
        ("bot", None, {"out_of_scope": "zoo"}, ("bot", "--out-of-scope", NAMED)),
        ("bot", "rows.csv", {"text_column": "text"}, None),
        ("bot", "nlu.yml", {"text_column": "text"}, ("nlu.yml", "--text-column", EXPORT)),
        ("nlu.yml", "rasa.zip", {"intent_column": "x"}, ("nlu.yml", "--intent-column", EXPORT)),
        (
            "nlu.yml",
            None,
            {"format": "rasa-yaml", "text_column": 1},
            ("nlu.yml", "--text-column", EXPORT),
        ),
        ("nlu.yml", "rows.csv", {"text_column": "text"}, None),
        ("nlu.yml", None, {"encoding": "cp1252"}, None),
        ("rows.csv", None, {"format": "csv", "text_column": "text"}, None),
        ("rows.json", None, {"text_column": "text"}, None),
        ("table.zip", None, {"text_column": "text"}, None),
        ("rows.parquet", None, {"text_column": "text"}, None),
        ("rows.parquet", None, {"encoding": "cp1252"}, ("rows.parquet", "--encoding", BINARY)),
    ],
)
def test_only_an_idle_option_is_named(recwarn, data, test, options, idle):
    load_split(data, test=test, options=ReadOptions(**options))

    hint = r"(.+): (\S+) has no effect\. It is for reading a .+, and this is (.+)\."
    found = [re.fullmatch(hint, str(warning.message)) for warning in recwarn]
    assert [each.groups() for each in found if each] == ([idle] if idle else [])
