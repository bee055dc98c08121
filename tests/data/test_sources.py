import pytest

import intentbench
from intentbench.core.errors import InputError
from intentbench.core.rows import Row


def test_an_entry_names_local_files_and_may_relabel_them(project, tmp_path):
    (tmp_path / "rows.csv").write_text("text,intent\nhi,greet\nbye,leaev\nwhat,other\n")
    project("[datasets.bot]\ntrain = 'rows.csv'\nout_of_scope = 'other'\nrename.leaev = 'leave'")

    rows = intentbench.load_split("bot").train

    assert rows == [Row("hi", "greet"), Row("bye", "leave"), Row("what", None)]


def test_an_entry_names_a_hugging_face_dataset_whose_labels_are_numbers(project, tmp_path):
    import datasets

    features = datasets.Features(
        {"query": datasets.Value("string"), "label": datasets.ClassLabel(names=["zoo", "oos"])}
    )
    table = datasets.Dataset.from_dict({"query": ["lions", "eh"], "label": [0, 1]}, features)
    table.to_parquet(tmp_path / "hub" / "train.parquet")
    entry = "[datasets.bot]\nhuggingface = 'hub'\ntrain = 'train'\nout_of_scope = 'oos'\n"

    project(entry)
    with pytest.raises(InputError, match='Set "text_column" to one of: query, label'):
        intentbench.load_split("bot")
    project(entry + "text_column = 'query'")
    assert intentbench.load_split("bot").train == [Row("lions", "zoo"), Row("eh", None)]


def test_a_split_converts_to_a_dataset_dict():
    split = intentbench.load_split("example")

    converted = split.to_dataset_dict()

    assert list(converted) == ["train", "test"]
    assert [Row(**row) for row in converted["test"]] == split.test


def test_a_file_that_lacks_its_entrys_layout_is_an_error(project, tmp_path):
    (tmp_path / "rows.csv").write_text("sentence,label\nhi,greet\n")
    project("[datasets.bot]\ntrain = 'rows.csv'\nlayout.kind = 'delimited'")

    with pytest.raises(InputError, match=r"rows\.csv: does not have the layout"):
        intentbench.load_split("bot")
