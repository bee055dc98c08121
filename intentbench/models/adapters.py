"""Models as users have them: a scikit-learn estimator, or a function from a text to an intent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from intentbench.core.errors import InputError


@dataclass
class Function:
    """A bot that is already trained, behind a function of one text."""

    function: Callable[[str], object]

    learns = False

    def fit(self, texts: Sequence[str], intents: Sequence[str], *, seed: int) -> None:
        pass

    def predict(self, texts: Sequence[str]) -> list[Any]:
        return [self.function(text) for text in texts]


@dataclass
class Estimator:
    """A classifier of texts in scikit-learn's manner. Its own `predict` gives the intent.

    The confidence is that intent's probability, else the softmax of the margins, else 1.
    """

    estimator: Any

    def fit(self, texts: Sequence[str], intents: Sequence[str], *, seed: int) -> None:
        self._seed(seed)
        try:
            self.estimator.fit(list(texts), list(intents))
        except ValueError as error:
            if not any(sign in str(error) for sign in ("string to float", "2D array", "strings")):
                raise
            raise InputError(
                f"{type(self.estimator).__name__} was given texts, and wants numbers. Put a "
                "vectoriser first, as in make_pipeline(TfidfVectorizer(), LogisticRegression())."
            ) from error

    def predict(self, texts: Sequence[str]) -> list[Any]:
        texts = list(texts)
        guesses = list(self.estimator.predict(texts))
        if (shares := self._shares(texts)) is None or len(guesses) != len(shares):
            return guesses
        columns = {intent: column for column, intent in enumerate(self.estimator.classes_)}
        return [
            (guess, row[columns[guess]] if guess in columns else row.max())
            for guess, row in zip(guesses, shares, strict=True)
        ]

    def _seed(self, seed: int) -> None:
        """Each step that has no seed of its own takes the run's, so that a run can be repeated."""
        if hasattr(self.estimator, "get_params"):
            steps = self.estimator.get_params().items()
            unset = [
                name for name, value in steps if value is None and name.endswith("random_state")
            ]
            self.estimator.set_params(**dict.fromkeys(unset, seed))

    def _shares(self, texts: list[str]) -> Any:
        if not hasattr(self.estimator, "classes_"):
            return None
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(texts))
        if not hasattr(self.estimator, "decision_function"):
            return None
        from scipy.special import softmax

        margins = np.asarray(self.estimator.decision_function(texts))
        # With two classes, scikit-learn gives one margin, for the second.
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        return (
            softmax(margins, axis=1) if margins.shape[1] == len(self.estimator.classes_) else None
        )
