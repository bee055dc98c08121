"""Digests that are the same on every machine and in every process."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object) -> str:
    """The SHA-256, in hex, of values that JSON can hold."""
    canonical = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def checksum(path: Path) -> str:
    """The SHA-256, in hex, of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
