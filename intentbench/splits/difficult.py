"""Difficult test sets: the rows whose wording is furthest from training (Qi et al. 2020)."""

from collections.abc import Sequence

from intentbench.core.errors import InputError
from intentbench.core.rows import Row, by_intent

ROWS_PER_INTENT = 5


def similarities(train: Sequence[Row], test: Sequence[Row]) -> dict[str, list[float]]:
    """For each intent, the TF-IDF cosine of its test rows with all its training text.

    The paper says that TF-IDF is fitted for each intent, but only a single fit on all rows
    reproduces the sets that it released.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    trained = by_intent(train)
    try:
        tfidf = TfidfVectorizer().fit(row.text for rows in trained.values() for row in rows)
    except ValueError as error:
        raise InputError(
            "A difficult set needs training rows that hold words, and these have none. "
            "Use the full test set."
        ) from error
    cosines = {}
    for intent, rows in by_intent(test).items():
        all_text = " ".join(row.text for row in trained.get(intent, ()))
        vectors = tfidf.transform([all_text, *(row.text for row in rows)])
        cosines[intent] = (vectors[1:] @ vectors[0].T).toarray().ravel().tolist()
    return cosines


def difficult_set(
    train: Sequence[Row], test: Sequence[Row], per_intent: int = ROWS_PER_INTENT
) -> list[Row]:
    """The `per_intent` test rows of each intent that are least like its training rows."""
    cosines = similarities(train, test)
    return [
        rows[position]
        for intent, rows in by_intent(test).items()
        for position in sorted(range(len(rows)), key=cosines[intent].__getitem__)[:per_intent]
    ]
