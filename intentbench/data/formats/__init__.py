"""Readers for the files that teams already have. `docs/formats.md` describes the rules.

A path becomes `Source`s (`folders`, `archive`), `catalogue` names the format of each, and its
utterances come from an entry of the registry (`declared`) or from code in `vendors` or `tables`.
`collect` cleans them into rows.
"""

from intentbench.data.formats.catalogue import FORMATS
from intentbench.data.formats.reader import read, read_rows

__all__ = ["FORMATS", "read", "read_rows"]
