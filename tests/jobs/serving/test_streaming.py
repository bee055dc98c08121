"""A log that is read in pieces gives what it gives when it is read whole."""

import csv
import io
import json
import tracemalloc

import pytest

from intentbench.core.errors import InputError
from intentbench.data import logs
from intentbench.data.logs import read_log
from intentbench.registry.base import ReadOptions

TEXTS = [f"{text} {n}" for n in range(40) for text in ("héllo", 'a 5" screen', "two\nlines,\tso")]


def table(separator=",", texts=TEXTS):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    return text.getvalue()


def streamed(path, options):
    return [each for batch in logs.stream_log(path, options) for each in batch]


@pytest.fixture(params=[7, 8])
def small_pieces(request, monkeypatch):
    monkeypatch.setattr(logs, "BYTES_PER_READ", 40 + request.param)
    monkeypatch.setattr(logs, "LINES_PER_PIECE", request.param)
    monkeypatch.setattr(logs, "TOP_ROWS", 4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.txt", "\r\n\r\n".join(TEXTS)),
        ("log.txt", "\r".join(TEXTS) + "\r"),
        ("log.txt", "[10:00] hello\n" * 30),
        ("log", table()),
        ("log.csv", table()),
        ("log.csv", "Messages of May\n\n" + table(";")),
        ("log.csv", "sep=;\n" + table(";")),
        ("log.csv", "text\n" + 'a 5" screen\nhello\n"two\nlines"\n' * 30),
        ("log.tsv", table("\t")),
        ("log.tsv", 'id\ttext\n1\t"hi" I said\n' + '2\t"quoted"\n' * 30),
        ("log.tsv", 'id\ttext\n1\t"quoted"\n2\t"open\n'),
        ("log.csv", "id,text\n" + '1,"every row\nhas two lines"\n' * 30),
        ("log.jsonl", "\n".join(json.dumps({"text": text}) for text in TEXTS)),
        ("log", json.dumps([{"text": text} for text in TEXTS], indent=1)),
    ],
    ids=lambda value: value[:9],
)
def test_pieces_give_the_whole(tmp_path, small_pieces, name, content, encoding):
    path = tmp_path / name
    path.write_bytes(content.encode(encoding))
    options = ReadOptions(encoding=None if "8" in encoding else encoding)

    assert streamed(path, options) == read_log(path, options)


@pytest.mark.parametrize("fault", ['9,"open\n', "9,too,many\n", "9,a\0b\n"])
def test_a_late_fault_in_a_table_is_placed_as_in_the_whole(tmp_path, small_pieces, fault):
    path = tmp_path / "log.csv"
    path.write_text("id,text\n" + "1,hello\n" * 50 + fault + "2,bye\n" * 50)

    with pytest.raises(InputError, match=r"log\.csv:52: "):
        streamed(path, ReadOptions())


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "log.txt").write_text("hello\n" + "a" * 6_000_000)

    with pytest.raises(InputError, match=r"log\.txt:2: over the limit"):
        streamed(tmp_path / "log.txt", ReadOptions())


@pytest.mark.parametrize("name", ["log.txt", "log.csv"])
def test_memory_stays_level(tmp_path, monkeypatch, name):
    monkeypatch.setattr(logs, "LINES_PER_PIECE", 300)

    def peak(rows):
        header = "text\n" * name.endswith(".csv")
        (tmp_path / name).write_text(header + f"{'where is my card ' * 20}\n" * rows)
        tracemalloc.start()
        try:
            assert sum(map(len, logs.stream_log(tmp_path / name, ReadOptions()))) >= rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4000) < 1.5 * peak(1000)
