"""Finds a pretrained model's files, in a folder or on the Hugging Face Hub.

huggingface_hub checks each download and owns the layout of its cache.
"""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from intentbench.core.errors import ChecksumError, InputError, UnavailableError

if TYPE_CHECKING:
    from tokenizers import Tokenizer

DISK_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS}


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
