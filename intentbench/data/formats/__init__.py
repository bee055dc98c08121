"""Readers for the files that teams already have. `docs/formats.md` describes the rules.

`reader` turns a path into `Source`s, and `catalogue` names the format of each. Its utterances come
from an entry of the registry (`declared`), from `tables`, or from a vendor's own code here.
`utterances` cleans them into rows.
"""
