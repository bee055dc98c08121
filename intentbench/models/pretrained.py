"""Builds a model from the name of its weights on the Hugging Face Hub, or from their folder."""

from functools import cache
from typing import Any, Literal

from intentbench.core.errors import InputError, UnavailableError
from intentbench.encoders.weights import weights_file
from intentbench.models.building import build_model
from intentbench.registry.loading import bundled_registry


def pretrained(
    *, weights: str, use: Literal["frozen", "fine-tuned"] | None = None, **settings: Any
) -> Any:
    """A model for `weights`, frozen or fine-tuned as suits them unless `use` says which.

    A sentence-transformers model stays frozen, under the default model's head. Any other is
    fine-tuned as a classifier. The other settings are passed to the resulting model.
    """
    if use == "frozen" or (use is None and _is_sentence_encoder(weights)):
        base, settings = "best-v1", {"encoders": [weights], "english_only": False, **settings}
    else:
        base, settings = "bert-base", {"weights": weights, **settings}
    return build_model(weights, bundled_registry().model(base).with_settings(settings))


@cache
def _is_sentence_encoder(weights: str) -> bool:
    from huggingface_hub.errors import EntryNotFoundError

    weights_file(weights, "config.json")
    try:
        weights_file(weights, "modules.json")
    except InputError:
        return False
    except UnavailableError as error:
        if isinstance(error.__cause__, EntryNotFoundError):
            return False
        raise
    return True
