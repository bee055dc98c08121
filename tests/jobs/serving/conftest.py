import pytest

import intentbench
from intentbench.core.rows import Row
from tests import toys

ROWS = [*toys.bot(count=6), Row("what is love", None)]


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """A working folder with bot.csv, and `tfidf` trained on it at the threshold 0.6."""
    monkeypatch.chdir(tmp_path)
    intentbench.train(toys.write_csv("bot.csv", ROWS), "kept", "tfidf", threshold=0.6)
    return "kept"
