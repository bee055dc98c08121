import json
import warnings
import zipfile

import pytest

from intentbench.core.errors import DataWarning
from intentbench.data.formats.reader import read_rows
from intentbench.registry.base import ReadOptions


@pytest.fixture(autouse=True)
def _no_unexpected_warning():
    """A clean file must read in silence, so a warning that no test asks for fails it."""
    with warnings.catch_warnings(action="error", category=DataWarning):
        yield


def _as_bytes(content):
    if isinstance(content, list | dict):
        content = json.dumps(content, indent=1, ensure_ascii=False)
    return content if isinstance(content, bytes) else content.encode()


@pytest.fixture
def write(tmp_path):
    """Write text, bytes or JSON to a file, and return its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_as_bytes(content))
        return path

    return write


@pytest.fixture
def write_zip(tmp_path):
    def write_zip(name, files):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, content in files.items():
                archive.writestr(member, _as_bytes(content))
        return tmp_path / name

    return write_zip


@pytest.fixture(params=["folder", "zip"])
def write_many(request, tmp_path, write, write_zip):
    """The same files as a folder and as a zip, which must read alike."""

    def write_many(files):
        if request.param == "zip":
            return write_zip("bot.zip", files)
        for name, content in files.items():
            write(f"bot/{name}", content)
        return tmp_path / "bot"

    return write_many


@pytest.fixture
def write_xlsx(tmp_path):
    def write_xlsx(hidden=(), **sheets):
        import openpyxl

        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.sheet_state = "hidden" if title in hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return write_xlsx


@pytest.fixture
def read():
    """A path's rows as (text, intent) pairs."""

    def read(path, **options):
        return [(row.text, row.intent) for row in read_rows(path, ReadOptions(**options))]

    return read
