"""Finds a pretrained model's files, in a folder or on the Hugging Face Hub, and digests them.

huggingface_hub checks each download and owns the layout of its cache.
"""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from intentbench.core.errors import ChecksumError, InputError, UnavailableError
from intentbench.support.cache import cache_root, mark_used
from intentbench.support.digest import checksum, digest
from intentbench.support.progress import track
from intentbench.support.replacing import write_text

if TYPE_CHECKING:
    from tokenizers import Tokenizer

WEIGHTS_FILE = "model.safetensors"
TOKEN_VECTORS = "embeddings.word_embeddings.weight"
DISK_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS}
# A larger file takes too long to hash on every run, so its checksum is kept in the cache.
BYTES_HASHED_EACH_TIME = 4_000_000
# Some file systems' clocks tick this slowly, so a newer file could change and keep its times.
SECONDS_TO_SETTLE = 2


def weights_file(model: str, name: str) -> Path:
    """One file of `model`, which is a folder, or `OWNER/NAME` with an optional `@REVISION`."""
    if not Path(model).is_dir():
        return _download(model, name)
    if not Path(model, name).is_file():
        raise InputError(f"{model}: has no {name}. Name a folder that holds the whole model.")
    return Path(model, name)


@contextmanager
def reading(model: str, name: str) -> Iterator[Path]:
    """One file of `model`, to parse in the block. If that fails, the error says how to mend it."""
    path = weights_file(model, name)
    try:
        yield path
    except MemoryError:
        raise
    except Exception as error:  # tokenizers and ONNX Runtime raise nothing more specific.
        problem = f"{path}: is damaged, or cannot be read here ({_first_line(error)})."
        if Path(model).is_dir():
            raise InputError(f"{problem} Download or copy it again.") from error
        # Deleting the path would not help: it is a link, which the library would make again.
        repository, _, revision = model.partition("@")
        raise ChecksumError(
            f"{problem} To download it again, run: "
            f"hf download {repository} {name} --revision {revision or 'main'} --force-download"
        ) from error


def read_tokenizer(model: str) -> "Tokenizer":
    """The model's tokenizer, which pads nothing."""
    from tokenizers import Tokenizer

    with reading(model, "tokenizer.json") as path:
        tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    return tokenizer


def files_digest(name: str) -> str:
    """A digest of what the file or folder `name` holds, or "" if there is none.

    It is the same after a fresh checkout, or after a cache is restored from an archive.
    """
    path = Path(name)
    # Path.exists raises on long text, and a setting of "/" is a separator, not the whole disk.
    if not os.path.exists(name) or name == path.anchor:  # noqa: PTH110
        return ""
    files = [path]
    for folder, subfolders, names in os.walk(path, followlinks=True):
        subfolders[:] = [each for each in subfolders if not each.startswith((".", "__pycache__"))]
        files += [Path(folder, each) for each in names]
    files = list(filter(os.path.isfile, files))
    return digest(
        {
            file.relative_to(path).as_posix(): _remembered_checksum(file)
            for file in (track(files, f"Reading {name}", len(files)) if files[1:] else files)
        }
    )


def _remembered_checksum(file: Path) -> str:
    """The file's SHA-256. A large one is read again only if its size or times have changed."""
    status = file.stat()
    stamp = digest(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    if not os.access(file, os.R_OK):
        return stamp
    note = cache_root() / "checksums" / digest(str(file.resolve()))
    is_large = status.st_size > BYTES_HASHED_EACH_TIME
    with suppress(OSError, ValueError):
        if is_large and (noted := note.read_text("ascii")).startswith(stamp):
            mark_used(note)
            return noted.removeprefix(stamp)
    has_settled = time.time() - status.st_ctime >= SECONDS_TO_SETTLE
    found = checksum(file)
    if is_large and has_settled:
        # A server often has nowhere to write.
        with suppress(InputError):
            write_text(note, stamp + found)
    return found


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _download(model: str, name: str) -> Path:
    import huggingface_hub
    from huggingface_hub.errors import HFValidationError

    repository, _, revision = model.partition("@")
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name, revision=revision or None))
    except HFValidationError as error:
        raise InputError(f"{model}: is neither a folder nor a Hugging Face name.") from error
    except Exception as error:  # The Hub's client has no common base for its network errors.
        if isinstance(error, OSError) and error.errno in DISK_FAULTS:
            raise InputError(
                f"Cannot keep {name} of {repository} ({error.strerror}). Free some disk space, "
                "or set HF_HOME to a folder that you can write to."
            ) from error
        raise UnavailableError(
            f"Cannot get {name} of {repository} from the Hugging Face Hub "
            f"({type(error).__name__}). Check the name and the connection, or put the model in "
            "a folder and give its path in the model's settings."
        ) from error
