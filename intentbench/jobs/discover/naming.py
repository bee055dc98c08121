"""Names a group of texts with its own words."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from intentbench.data.formats.names import fold, spells_out_of_scope
from intentbench.models.lexical import words_of

MOST_WORDS = 3
# A word joins the name only if it scores this share of the best word's score.
LEAST_SHARE_OF_BEST = 0.4
FILLER_WEIGHT = 0.3
# Words that begin with the same letters, such as `charge` and `charged`, count as one.
STEM_LETTERS = 4
# In a script without spaces, a "word" may be a whole sentence.
LONGEST_WORD = 20


class Namer:
    """Picks words that are common in a group and rare in the log. No name is given twice."""

    def __init__(self, log: Sequence[str], taken: Iterable[str] = ()) -> None:
        self._texts = len(log)
        self._in_log = Counter(word for text in log for word in _words(text))
        self._taken = set(map(fold, taken))

    def name(self, texts: Sequence[str]) -> str:
        """A name such as `cancel_order`. Among equal words, those of earlier `texts` win."""
        places = defaultdict(list)
        for text in texts:
            words = _words(text)
            for place, word in enumerate(words):
                places[word].append(place / len(words))
        scores = {word: len(found) * self._rarity(word) for word, found in places.items()}
        forms: dict[str, str] = {}
        for word in sorted(scores, key=lambda word: -scores[word]):
            forms.setdefault(word[:STEM_LETTERS], word)
        best = list(forms.values())[:MOST_WORDS]
        kept = [word for word in best if scores[word] >= LEAST_SHARE_OF_BEST * scores[best[0]]]
        stem = "_".join(sorted(kept, key=lambda word: fmean(places[word]))) or "symbols"
        name, number = stem, 1
        while fold(name) in self._taken or spells_out_of_scope(name):
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(fold(name))
        return name

    def _rarity(self, word: str) -> float:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        is_filler = word in ENGLISH_STOP_WORDS or word.isdecimal()
        return math.log(1 + self._texts / self._in_log[word]) * (FILLER_WEIGHT if is_filler else 1)


def _words(text: str) -> list[str]:
    """Each word once, in order, without symbols."""
    return list(dict.fromkeys(word[:LONGEST_WORD] for word in words_of(text) if fold(word)))
