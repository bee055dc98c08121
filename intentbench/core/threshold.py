"""The one rule for a threshold: an answer with a confidence strictly below it is out of scope."""

from typing import TYPE_CHECKING, Final, Literal, overload

from intentbench.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# In place of a number: choose the threshold from the training data.
AUTO: Final = "auto"
Threshold = float | Literal["auto"]


@overload
def clears(confidence: float, threshold: float) -> bool: ...
@overload
def clears(confidence: "NDArray[np.float64]", threshold: float) -> "NDArray[np.bool_]": ...
def clears(
    confidence: "float | NDArray[np.float64]", threshold: float
) -> "bool | NDArray[np.bool_]":
    """Whether a confidence, or each in an array, reaches the threshold."""
    return confidence >= threshold


def answer_at(guess: str | None, confidence: float, threshold: float) -> str | None:
    """What the bot would say: its guess, or `None` for out of scope."""
    return guess if clears(confidence, threshold) else None


def check_threshold(threshold: Threshold | None) -> None:
    if threshold is not None and (isinstance(threshold, str) or not 0 <= threshold <= 1):
        raise InputError(f"The threshold is {threshold}. Give a confidence from 0 to 1.")


def check_budget(max_wrong: float | None) -> None:
    """Raise an `InputError` unless `max_wrong` is a share from 0 to 1."""
    if max_wrong is not None and not 0 <= max_wrong <= 1:
        raise InputError(
            f"--max-wrong is {max_wrong:g}. Give a share from 0 to 1, such as 0.05 for 5%."
        )
