"""Any intentbench model as a scikit-learn classifier, for pipelines and searches."""

from collections.abc import Collection
from itertools import count
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import JsonValue
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from intentbench.core.errors import InputError
from intentbench.core.rows import Row
from intentbench.core.threshold import answer_at, check_threshold
from intentbench.data.formats.utterances import OUT_OF_SCOPE, clean, spells_out_of_scope
from intentbench.engine.resolving import Model, open_model
from intentbench.models.protocol import Ranking
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL
from intentbench.splits.split import Split

JUST_ABOVE = 1.001


class IntentClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier that takes raw texts. `model` and `settings` are as for `run`.

    A label such as `out_of_scope`, or `None`, marks an example that is out of scope. A text that
    the model refuses, or whose confidence is under `threshold`, gets that label too. If the
    training labels have none, a `threshold` adds one to `classes_`: `out_of_scope`, or -1 among
    numbers. With neither, every text gets the model's best guess.
    """

    def __init__(
        self,
        model: Model = DEFAULT_MODEL,
        *,
        threshold: float = 0.0,
        settings: dict[str, JsonValue] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.model = model
        self.threshold = threshold
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        """Train on the texts `X` and their labels `y`."""
        check_threshold(self.threshold)
        texts, given = _texts(X), _column(y, "y", "label")
        if len(texts) != len(given):
            raise InputError(
                f"X has {len(texts):,} texts and y {len(given):,} labels. Give one label for each "
                "text."
            )
        named = any(isinstance(label, str) for label in given)
        spelt = (label for label in given if isinstance(label, str) and spells_out_of_scope(label))
        self.out_of_scope_ = next(spelt, OUT_OF_SCOPE if named else _no_class(given))
        labels = [self._label(each) for each in given]
        self._trained_classes = np.unique(labels)
        rows = [Row(text, self._intent(label)) for text, label in zip(texts, labels, strict=True)]
        self.handle_ = open_model(load_registry(), self.model, self.settings)
        self.handle_.fit(Split("y", rows), self.random_state or 0)
        return self

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels that `predict` can give, in the order of `predict_proba`'s columns."""
        check_is_fitted(self)
        refusal = [self.out_of_scope_] if self.threshold else []
        return np.unique([*self._trained_classes, *refusal])

    def predict(self, X: Any) -> NDArray[Any]:  # noqa: N803
        """The label of each text, after the threshold is applied."""
        labels = {self._intent(label): label for label in self.classes_.tolist()}
        said = (self._answer(each, labels) for each in self.handle_.rankings(_texts(X), 1))
        return np.array([labels.get(intent, intent or self.out_of_scope_) for intent in said])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:  # noqa: N803
        """Each text's probability for each of `classes_`. The highest is that of `predict`'s label.

        What the model leaves unassigned goes to out of scope if the text is refused, and is
        otherwise shared evenly. A refusal is then raised just above the best guess, if need be.
        """
        columns = {self._intent(label): at for at, label in enumerate(self.classes_.tolist())}
        rankings = self.handle_.rankings(_texts(X))
        shares = np.zeros((len(rankings), len(columns)))
        for row, ranking in zip(shares, rankings, strict=True):
            for intent, confidence in ranking.intents:
                if intent in columns:
                    row[columns[intent]] = confidence
            answer, left = self._answer(ranking, columns), max(0, 1 - row.sum())
            if answer is None and None in columns:
                row[columns[None]] += left
            else:
                row += left / len(row)
            if answer in columns and row.argmax() != columns[answer]:
                row[columns[answer]] = row.max() * JUST_ABOVE
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:  # noqa: N803
        """The share of texts that get their label. Refusing one that is out of scope is right."""
        said = self.predict(X).tolist()
        labels = map(self._label, _column(y, "y", "label"))
        right = [label == answer for label, answer in zip(labels, said, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def _answer(self, ranking: Ranking, classes: Collection[str | None]) -> str | None:
        if None in classes:
            return answer_at(*ranking.answer, self.threshold)
        return (ranking.intents or [ranking.answer])[0].intent

    def _label(self, given: Any) -> Any:
        """The label as given, but with one spelling for out of scope."""
        return self.out_of_scope_ if pd.isna(given) or spells_out_of_scope(str(given)) else given

    def _intent(self, label: object) -> str | None:
        return None if label == self.out_of_scope_ else str(label)


def _no_class(labels: list[Any]) -> int:
    """-1, which scikit-learn gives to a sample of no class, unless that is a class."""
    taken = set(labels)
    return next(number for number in count(-1, -1) if number not in taken)


def _texts(samples: Any) -> list[str]:
    texts = _column(samples, "X", "text")
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(
                f"X:{number}: is a {type(text).__name__}, and IntentClassifier takes texts. "
                "Put no vectoriser before it, and drop rows that have no text."
            )
    return [clean(text, "X", number) for number, text in enumerate(texts, 1)]


def _column(values: Any, name: str, kind: str) -> list[Any]:
    """A list, an array, a Series, or a table of one column."""
    array = np.asarray(values if hasattr(values, "shape") else _listed(values), dtype=object)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"{name}: must be a list with one {kind} for each sample, or one column.")
    return list(array.ravel())


def _listed(values: Any) -> Any:
    return values if isinstance(values, str) or not hasattr(values, "__iter__") else list(values)
