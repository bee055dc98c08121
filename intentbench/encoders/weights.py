"""Finds a pretrained model's files, in a folder or on the Hugging Face Hub."""

import errno
import hashlib
import re
from functools import cache
from pathlib import Path

from intentbench.errors import ChecksumError, InputError, UnavailableError

DISK_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS}


def weights_file(model: str, name: str) -> Path:
    """One file of `model`, which is a folder, or `OWNER/NAME` with an optional `@REVISION`."""
    if Path(model).is_dir():
        if not Path(model, name).is_file():
            raise InputError(f"{model}: has no {name}. Name a folder that holds the whole model.")
        return Path(model, name)
    for afresh in (False, True):
        path = _download(model, name, afresh=afresh)
        if _is_whole(path.resolve(), path.stat().st_mtime_ns):
            return path
    raise ChecksumError(
        f"{name} of {model}: does not match its checksum, even when downloaded again, so it was "
        "not used. Try again later, or put the model in a folder and give its path."
    )


def _download(model: str, name: str, *, afresh: bool) -> Path:
    import huggingface_hub

    repository, _, revision = model.partition("@")
    try:
        return Path(
            huggingface_hub.hf_hub_download(
                repository, name, revision=revision or None, force_download=afresh
            )
        )
    except huggingface_hub.errors.HFValidationError as error:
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


@cache
def _is_whole(blob: Path, modified: int) -> bool:
    """The Hub's cache names a file by its hash, except on a disk with no symbolic links.

    `modified` makes a file that was written again be checked again.
    """
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", blob.name):
        return True
    git_header = b"blob %d\0" % blob.stat().st_size
    hasher = hashlib.sha256() if len(blob.name) == 64 else hashlib.sha1(git_header)
    with blob.open("rb") as file:
        return hashlib.file_digest(file, lambda: hasher).hexdigest() == blob.name
