"""Digests that are the same on every machine and in every process."""

import hashlib
import json
import os
from pathlib import Path


def digest(*parts: object) -> str:
    """The SHA-256, in hex, of values that JSON can hold."""
    canonical = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def file_stamps(name: str) -> list[tuple[str, int, int, int]]:
    """Names, sizes and times of the file or folder `name`, which change when it does.

    Empty if there is none. Weights are too large to hash on every run.
    """
    if not name or not os.path.exists(name):  # noqa: PTH110, Path.exists raises on long text
        return []
    path = Path(name)
    files = [path] if path.is_file() else sorted([*path.glob("*"), *path.glob("*/*")])
    return [
        (file.name, (status := file.stat()).st_size, status.st_mtime_ns, status.st_ctime_ns)
        for file in files
        if file.is_file()
    ]
