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


def has_checksum(path: Path, expected: str) -> bool:
    """Whether a file has this checksum, or had it before git changed its line ends."""
    if checksum(path) == expected:
        return True
    unix = path.read_bytes().replace(b"\r\n", b"\n")
    # Git leaves a file with a NUL alone, as binary.
    before = () if b"\0" in unix else (unix, unix.replace(b"\n", b"\r\n"))
    return any(hashlib.sha256(each).hexdigest() == expected for each in before)
