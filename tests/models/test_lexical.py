import random
import sys
import tracemalloc

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from intentbench.models.lexical import CHARACTER_GRAM_SIZES, LexicalFeatures, words_of

TEXTS = ["lost card lost", "where card now", "ship order now please", "order cards"]


def test_similarities_are_those_of_scikit_learns_vectorisers():
    blocks = [
        TfidfVectorizer(sublinear_tf=True, **grams).fit_transform(TEXTS)
        for grams in ({"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (2, 5)})
    ]

    ours = LexicalFeatures().fit_transform(TEXTS)

    expected = np.mean([(block @ block.T).toarray() for block in blocks], axis=0)
    assert (ours @ ours.T).toarray() == pytest.approx(expected, abs=1e-5)


def test_unfamiliar_words_shorten_a_row():
    features = LexicalFeatures()
    features.fit_transform(TEXTS)

    known, mixed, unknown = (features.transform(["lost card", "lost xyzzy", "?"]) ** 2).sum(axis=1)

    assert known == pytest.approx(1)
    assert known > mixed > unknown == 0


def test_words_keep_their_combining_marks_and_symbols_stand_alone():
    assert words_of("Don’t pay £5, मेरा कार्ड!") == ["dont", "pay", "£", "5", "मेरा", "कार्ड"]


def test_text_without_spaces_takes_less_memory_than_its_ngrams_would_as_strings():
    generator = random.Random(0)
    texts = ["".join(generator.choices("你好吗", k=50)) for _ in range(500)]
    tracemalloc.start()
    try:
        LexicalFeatures().fit_transform(texts)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    ngrams = len(texts) * 50 * len(CHARACTER_GRAM_SIZES)
    assert peak < ngrams * sys.getsizeof("你好")
