"""Finds a pretrained model's files, in a folder or on the Hugging Face Hub."""

from pathlib import Path

from intentbench.errors import InputError, UnavailableError


def weights_file(model: str, name: str) -> Path:
    """One file of `model`, which is a folder, or `OWNER/NAME` with an optional `@REVISION`."""
    if Path(model).is_dir():
        if not Path(model, name).is_file():
            raise InputError(f"{model}: has no {name}. Name a folder that holds the whole model.")
        return Path(model, name)
    import huggingface_hub

    repository, _, revision = model.partition("@")
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name, revision=revision or None))
    except huggingface_hub.errors.HFValidationError as error:
        raise InputError(f"{model}: is neither a folder nor a Hugging Face name.") from error
    except Exception as error:  # The Hub's client has no common base for its network errors.
        raise UnavailableError(
            f"Cannot get {name} of {repository} from the Hugging Face Hub "
            f"({type(error).__name__}). Check the name and the connection, or put the model in "
            "a folder and give its path in the model's settings."
        ) from error
