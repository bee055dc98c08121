"""Adapts a scikit-learn estimator, or a function from a text to an intent, to the protocol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from intentbench.core.errors import InputError
from intentbench.models.protocol import Prediction, Ranking, ranked


@dataclass
class Function:
    """Wraps a function of one text, which stands for a bot that is already trained."""

    function: Callable[[str], object]

    learns = False

    def fit(self, texts: Sequence[str], intents: Sequence[str], *, seed: int) -> None:
        pass

    def predict(self, texts: Sequence[str]) -> list[Any]:
        return [self.function(text) for text in texts]


@dataclass
class Estimator:
    """Wraps a scikit-learn classifier of texts. Its own `predict` gives the intent.

    The confidence is that intent's probability, else the softmax of the margins, else 1.
    """

    estimator: Any

    # Some estimators depend on the rows' order, and must score as they do in scikit-learn.
    keeps_order = True

    @property
    def learns(self) -> bool:
        return type(self.estimator).__name__ != "FrozenEstimator"

    def fit(self, texts: Sequence[str], intents: Sequence[str], *, seed: int) -> None:
        self._seed(seed)
        try:
            self.estimator.fit(list(texts), list(intents))
        except ValueError as error:
            if not any(sign in str(error) for sign in ("string to float", "2D array", "strings")):
                raise
            raise InputError(
                f"{type(self.estimator).__name__} was given texts, but needs numbers. Put a "
                "vectoriser first, as in make_pipeline(TfidfVectorizer(), LogisticRegression())."
            ) from error

    def predict(self, texts: Sequence[str]) -> list[Any]:
        return self._answers(list(texts))[0]

    @property
    def rank_intents(self) -> Callable[[Sequence[str], int | None], list[Ranking]] | None:
        """The ranking method, or `None` if the estimator has no probabilities or margins."""
        ways = ("predict_proba", "decision_function")
        return self._rank if any(hasattr(self.estimator, way) for way in ways) else None

    def _rank(self, texts: Sequence[str], top: int | None) -> list[Ranking]:
        answers, shares = self._answers(list(texts))
        if shares is None:
            return [Ranking(each, [each]) for each in (Prediction(guess, 1.0) for guess in answers)]
        intents = list(self.estimator.classes_)
        with np.errstate(divide="ignore"):
            logits = np.log(shares)
        return ranked([Prediction(*each) for each in answers], logits, intents, top)

    def _answers(self, texts: list[str]) -> tuple[list[Any], Any]:
        """The answers, and the matrix of probabilities if the estimator has one."""
        guesses = list(self.estimator.predict(texts))
        if (shares := self._shares(texts)) is None or len(guesses) != len(shares):
            return guesses, None
        columns = {intent: column for column, intent in enumerate(self.estimator.classes_)}
        answers = [
            (guess, row[columns[guess]] if guess in columns else row.max())
            for guess, row in zip(guesses, shares, strict=True)
        ]
        return answers, shares

    def _seed(self, seed: int) -> None:
        """Give the run's seed to each step that has none, so that a run can be repeated."""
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
