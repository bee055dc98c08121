"""Any input gives rows or a clear error."""

import io
import json
import warnings
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.formats.catalogue import FORMATS
from intentbench.data.formats.predictions import read_predictions
from intentbench.data.formats.reader import read_rows
from intentbench.data.formats.tree import parse_json
from intentbench.registry.base import ReadOptions

SEEDS = {
    "a.csv": 'Title\ntext,intent,predicted,confidence\n"hi, you",greet,bye,0.5\nciao,bye,,1\n',
    "a.tsv": "hi you\tgreet\nhello\tgreet\nciao\tbye\n",
    "a.jsonl": '{"text": "hi", "intent": "a"}\n{"text": "eh", "intent": null}\n',
    "a.yml": "nlu:\n- intent: a\n  examples: &x |\n    - [hi](b)\n- intent: b\n  examples: *x\n",
    "a.md": "## intent:a\n- [hi](b) <!-- c -->\n## synonym:b\n- c\n",
    "a.lu": "# a\n- {b={c=d}} e\n- [f] (g|h) {i}\n@ list j\n# k\n- [l](#a)\n",
    "b.csv": "intent,examples\na,\"hi|ho\nhe\"\nb,\"['go', 'gone']\"\n",
    "c.csv": "query,topIntent,conversationName\nhi,a,b\n",
    "a.txt": "__label__a hi\n__label__b bye\n",
}
SYNTAX = [*"\n\r\t \"',;:-#[]{}()|&*!<>\\=?@", "---\n", "<<: ", "```", "text", "\0", "\ufeff", "é"]
KEYS = """
    rasa_nlu_data common_examples nlu text intent intents examples counterexamples workspace actions
    condition assistant_skills data isTemplate userSays trainingPhrases parts displayName name
    luis_schema_version utterances entities assets metadata resource importType sampleUtterances
    interactionModel languageModel samples tag patterns language predicted confidence
    traits invocation phrases contexts questions id beginDialog kind triggerQueries exampleData
    sentence routes train tests type entity value
""".split()  # noqa: SIM905

json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(["", "hi", "None", 'a"\\\n[{']),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4)
    ),
    max_leaves=12,
)
columns = st.sampled_from([None, None, None, 1, 3, "text", "²", ""])
options = st.just(ReadOptions()) | st.builds(
    ReadOptions,
    format=st.none() | st.sampled_from(FORMATS),
    text_column=columns,
    intent_column=columns,
    table_shape=st.sampled_from([None, None, "groups", "columns", "across"]),
    split_cells=st.sampled_from([None, None, "none", "lines", "list", "|"]),
    language=st.sampled_from([None, "en"]),
    encoding=st.sampled_from([None, "utf-16", "cp1252"]),
)


@st.composite
def damaged(draw, seed, splices):
    data = bytearray(seed)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        data[start : start + draw(st.integers(0, 6))] = draw(splices)
    return bytes(data)


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")

    def check(name, content, options):
        path = folder / name
        path.write_bytes(content)
        rows_checked = 0
        for reader, given_path in (
            (read_rows, path),
            (read_rows, folder),
            (read_predictions, path),
        ):
            try:
                with warnings.catch_warnings(action="ignore", category=DataWarning):
                    outcome = reader(given_path, options)
            except InputError as error:
                outcome = str(error)
            assert outcome
            if isinstance(outcome, str):
                assert outcome.startswith(str(folder))
            elif reader is read_rows:
                assert all(row.text and row.intent != "" and row.line > 0 for row in outcome)
                rows_checked += len(outcome)
        path.unlink()
        return rows_checked

    return check


@pytest.mark.parametrize("name", SEEDS)
def test_each_seed_gives_rows_until_it_is_damaged(check, name):
    assert check(name, SEEDS[name].encode(), ReadOptions(split_cells="|")) > 0


@pytest.mark.parametrize("name", SEEDS)
@given(data=st.data(), options=options)
def test_damaged_text(check, name, data, options):
    splices = st.sampled_from(SYNTAX).map(str.encode) | st.binary(max_size=1)
    check(name, data.draw(damaged(SEEDS[name].encode(), splices)), options)


@settings(max_examples=150)
@given(value=json_values, options=options)
def test_json_of_any_shape(check, value, options):
    check("a.json", json.dumps(value, indent=1).encode(), options)


@pytest.fixture(scope="module")
def binary_seeds():
    import openpyxl
    import pyarrow as pa
    import pyarrow.parquet as pq

    files = {name: io.BytesIO() for name in ("a.zip", "a.xlsx", "a.parquet")}
    with zipfile.ZipFile(files["a.zip"], "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.yml"), SEEDS["a.yml"], zipfile.ZIP_DEFLATED)
    book = openpyxl.Workbook()
    book.active.append(["hi you", "greet"])
    book.save(files["a.xlsx"])
    pq.write_table(pa.table({"text": ["hi"], "intent": [1]}), files["a.parquet"])
    return {name: file.getvalue() for name, file in files.items()}


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx", "a.parquet"])
@given(data=st.data())
def test_damaged_binaries(check, binary_seeds, name, data):
    content = bytearray(binary_seeds[name])
    for place, byte in data.draw(st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 255)))):
        content[place % len(content)] = byte
    check(name, bytes(content), ReadOptions())


@given(json_values)
def test_each_json_value_gets_the_line_it_is_written_on(value):
    lines = json.dumps(value, indent=1).split("\n")

    def visit(node, original):
        if isinstance(original, dict):
            for key, child in node.fields.items():
                assert lines[child.line - 1].lstrip().startswith(f'"{key}":')
                visit(child, original[key])
        elif isinstance(original, list):
            for child, item in zip(node.items, original, strict=True):
                visit(child, item)
        else:
            assert lines[node.line - 1].rstrip(",").endswith(json.dumps(original))

    visit(parse_json("\n".join(lines), "a.json"), value)
