"""Readers for the files that teams already have. `docs/formats.md` describes the rules.

A path becomes `Source`s (`folders`, `archive`), `catalogue` names the format of each, a reader
in `vendors` or `tables` yields its utterances, and `collect` cleans them into rows.
"""

from intentbench.data.formats.catalogue import FORMATS
from intentbench.data.formats.reader import read_rows

__all__ = ["FORMATS", "read_rows"]
