"""Any intentbench model as a scikit-learn classifier, for pipelines and searches."""

from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from intentbench.core.errors import InputError
from intentbench.core.rows import Row
from intentbench.core.threshold import answer_at, check_threshold
from intentbench.data.formats.utterances import OUT_OF_SCOPE, clean, spells_out_of_scope
from intentbench.engine.resolving import Model, open_model
from intentbench.registry.loading import load_registry
from intentbench.registry.models import DEFAULT_MODEL
from intentbench.splits.split import Split


class IntentClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier that takes raw texts. `model` and `settings` are as for `run`.

    A label such as `out_of_scope`, or `None`, marks an example that is out of scope. A text that
    the model refuses, or whose confidence is under `threshold`, gets that label too. If the
    training labels have none, it gets `out_of_scope`, or -1 among numbers.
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
        # NaN is the one value that differs from itself.
        labels = [self.out_of_scope_ if e is None or e != e else e for e in given]
        self.classes_ = np.unique(labels)
        rows = [Row(text, self._intent(label)) for text, label in zip(texts, labels, strict=True)]
        self.handle_ = open_model(load_registry(), self.model, self.settings)
        self.handle_.fit(Split("y", rows), self.random_state or 0)
        return self

    def predict(self, X: Any) -> NDArray[Any]:  # noqa: N803
        """The label of each text, after the threshold is applied."""
        check_is_fitted(self)
        labels = {self._intent(label): label for label in self.classes_.tolist()}
        labels[None] = self.out_of_scope_
        said = (answer_at(*each, self.threshold) for each in self.handle_.predict(_texts(X)))
        return np.array([labels.get(intent, intent) for intent in said])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:  # noqa: N803
        """Each text's probability for each of `classes_`.

        Any probability that the model leaves unassigned is shared evenly among them.
        """
        check_is_fitted(self)
        columns = {self._intent(label): at for at, label in enumerate(self.classes_.tolist())}
        texts = _texts(X)
        shares = np.zeros((len(texts), len(self.classes_)))
        for row, ranking in zip(shares, self.handle_.rank(texts), strict=True):
            for intent, confidence in ranking:
                if intent in columns:
                    row[columns[intent]] = confidence
        shares += np.maximum(0, 1 - shares.sum(axis=1, keepdims=True)) / len(self.classes_)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def _intent(self, label: object) -> str | None:
        is_out = label == self.out_of_scope_ or spells_out_of_scope(str(label))
        return None if is_out else str(label)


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
