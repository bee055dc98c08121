"""Fetches pinned files into the cache, and verifies them every time they are used."""

import os
import shutil
import time
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit
from urllib.request import url2pathname

from intentbench.core.errors import ChecksumError, InputError, UnavailableError
from intentbench.registry.datasets import Repository
from intentbench.support.cache import cache_folder, mark_used
from intentbench.support.progress import progress
from intentbench.support.replacing import replacing

DOWNLOAD_HOST = "https://raw.githubusercontent.com"
CONNECT_AND_READ_SECONDS = (5, 30)
# An unreachable host is not tried again for this long, so a hundred cases share one timeout.
SECONDS_BEFORE_TRYING_AGAIN = 300

_unreachable_since: dict[str, float] = {}


def pinned_files(repository: Repository, pattern: str) -> list[str]:
    """The repository's files that match a name or wildcard pattern, and have a checksum."""
    names = sorted(name for name in repository.sha256 if fnmatchcase(name, pattern))
    if not names:
        raise InputError(
            f'{repository.file}: {repository.github} has no checksum for "{pattern}". '
            "Add the file to its sha256 table."
        )
    return names


def fetch(repository: Repository, name: str) -> Path:
    """The verified local copy of one of a repository's files."""
    expected = repository.sha256[pinned_files(repository, name)[0]]
    # Filed by checksum, since the published paths are too long for Windows.
    local = cache_folder("datasets") / f"{expected[:16]}-{PurePosixPath(name).name}"
    if local.is_file() and _checksum(local) == expected:
        mark_used(local)
        return local
    remote = PurePosixPath(
        repository.github, repository.revision, repository.folder_in_repository, name
    )
    origin = os.environ.get("INTENTBENCH_MIRROR", "").rstrip("/") or DOWNLOAD_HOST
    with replacing(local) as scratch:
        if urlsplit(origin).scheme in {"http", "https"}:
            _download(origin, remote, scratch)
        else:
            _copy(origin, remote, scratch)
        if (found := _checksum(scratch)) != expected:
            raise ChecksumError(
                f"{_without_login(origin)}/{remote}: has the checksum {found}, not the pinned "
                f"{expected}, so it was not used. Try again, or repair that copy."
            )
    return local


def _checksum(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()


def _copy(mirror: str, remote: PurePosixPath, target: Path) -> None:
    folder = url2pathname(urlsplit(mirror).path) if mirror.startswith("file:") else mirror
    source = Path(folder, remote).expanduser()
    if not source.is_file():
        raise _unavailable(mirror, remote, "no such file")
    shutil.copyfile(source, target)


def _download(origin: str, remote: PurePosixPath, target: Path) -> None:
    import requests

    failed_at = _unreachable_since.get(origin)
    if failed_at is not None and time.monotonic() - failed_at < SECONDS_BEFORE_TRYING_AGAIN:
        raise _unavailable(origin, remote, "the host cannot be reached")
    try:
        with requests.get(
            f"{origin}/{remote}",
            stream=True,
            timeout=CONNECT_AND_READ_SECONDS,
        ) as response:
            if not response.ok:
                raise _unavailable(origin, remote, f"HTTP {response.status_code}")
            size = int(response.headers.get("Content-Length", 0))
            with target.open("wb") as file, progress(remote.name, size) as advance:
                for chunk in response.iter_content(1 << 16):
                    advance(file.write(chunk))
    except (requests.ConnectionError, requests.Timeout):
        _unreachable_since[origin] = time.monotonic()
        # The library's own message may quote a mirror's password.
        raise _unavailable(origin, remote, "the host cannot be reached") from None
    except requests.RequestException as error:
        raise _unavailable(origin, remote, type(error).__name__) from None


def _unavailable(origin: str, remote: PurePosixPath, reason: str) -> UnavailableError:
    return UnavailableError(
        f"Cannot download {'/'.join(remote.parts[:2])} from {_without_login(origin)}: {reason}. "
        "Check the connection, or set INTENTBENCH_MIRROR to a folder or URL that holds "
        f"{remote}"
    )


def _without_login(origin: str) -> str:
    address = urlsplit(origin)
    return origin.replace(address.netloc, address.netloc.rpartition("@")[2], 1)
