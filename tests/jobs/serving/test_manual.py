"""The examples of docs/serving.md run."""

import shlex
import shutil

import pytest

from tests.test_docs import CHECKOUT, blocks


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    shutil.copytree(CHECKOUT / "example", tmp_path / "example")
    monkeypatch.chdir(tmp_path)


def test_the_commands(cli):
    train, *predicts, _ = (
        shlex.split(each)[1:] for each in blocks("docs/serving.md", "sh")[0].splitlines()
    )

    assert cli(*train, "--model=tfidf").status == 0
    assert ["reset_password" in cli(*each).out for each in predicts] == [True, True]


def test_the_python(capsys):
    exec(*blocks("docs/serving.md", "python"))

    assert capsys.readouterr().out.startswith("reset_password ")
