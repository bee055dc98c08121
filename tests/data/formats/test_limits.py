import struct
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from intentbench.core.errors import InputError
from intentbench.core.rows import Row
from intentbench.data.formats import limits
from intentbench.data.formats.reader import read_rows
from intentbench.data.formats.writers import write_rows
from tests.data.formats.past_limits import LONG, PAST_A_LIMIT


def past(limit):
    return pytest.raises(InputError, match=f"over the limit of {limit.most:,} {limit.unit}")


@pytest.fixture
def lower(monkeypatch):
    """Lower a limit that would take too long to reach."""

    def lower(name, most):
        monkeypatch.setattr(limits, name, replace(getattr(limits, name), most=most))
        return getattr(limits, name)

    return lower


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(write, name):
    limit, content = PAST_A_LIMIT[name]
    with past(limit):
        read_rows(write(name, content()))


def test_an_utterance_at_the_limit_is_read(write, read):
    assert read(write("a.csv", f"text,intent\n{LONG[1:]},a\n")) == [(LONG[1:], "a")]


def test_a_large_file_is_refused(tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.FILE_SIZE.most + 1)
    with past(limits.FILE_SIZE):
        read_rows(tmp_path / "large.csv")


@pytest.mark.parametrize("name", ["FILES", "ROWS"])
def test_limits_hold_across_the_files_of_a_folder(write_many, lower, name):
    folder = write_many({f"{number}.csv": "text,intent\na,b\n" for number in range(4)})
    with past(lower(name, 3)):
        read_rows(folder)


def test_the_rows_of_parquet_and_xlsx_are_counted_first(tmp_path, write_xlsx, lower):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"a": [1] * 5}), tmp_path / "a.parquet")
    for path in (tmp_path / "a.parquet", write_xlsx(a=[[1]] * 5)):
        with past(lower("ROWS", 3)):
            read_rows(path)


@pytest.mark.parametrize("member", ["a.csv", "xl/workbook.xml"])
def test_a_zip_that_expands_too_far_is_refused(write_zip, member):
    with past(limits.EXPANSION):
        read_rows(write_zip("bomb.zip", {member: b"a" * 11 * limits.MB}))


@pytest.mark.parametrize(
    ("stated", "message"), [(2**31, "bytes when unpacked"), (10, "cannot unpack")]
)
def test_the_size_that_a_zip_states_is_checked_and_not_trusted(write, write_zip, stated, message):
    data = bytearray(write_zip("a.zip", {"a.csv": "a,b\n" * 1000}).read_bytes())
    struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, stated)
    with pytest.raises(InputError, match=message):
        read_rows(write("a.zip", bytes(data)))


def test_a_zip_method_with_no_bound_on_memory_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.csv", "text,intent\na,b\n")
    with pytest.raises(InputError, match="Deflate"):
        read_rows(tmp_path / "a.zip")


def test_a_workbook_that_defines_xml_entities_is_refused(write_zip):
    with pytest.raises(InputError, match="XML entities"):
        read_rows(write_zip("a.xlsx", {"xl/workbook.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a/>'}))


def test_the_largest_real_bot_is_within_the_limits(tmp_path):
    rows = [Row(f"utterance {number}", f"intent_{number // 150}") for number in range(150_000)]
    write_rows(rows, tmp_path / "nlu.yml")
    assert read_rows(tmp_path / "nlu.yml") == rows


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[3] / "docs/formats.md").read_text(encoding="utf-8")
    stated = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert [limit for limit in stated if f"{limit.most:,} {limit.unit}" not in manual] == []


def test_importing_the_readers_loads_no_parser_library():
    code = (
        "import sys, intentbench.data.formats.predictions, intentbench.data.formats.writers;"
        "print(sorted({'yaml', 'openpyxl', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
