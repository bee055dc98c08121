"""Repairs typos in English messages, before the model reads them.

An unknown word is replaced only if a slip in typing a known word explains it better than a new
word, such as a name, would. Everyday English competes with the bot's own words, so a mistyped
off-topic word is restored to itself and not to something that the bot talks about.

No list holds every name, so some repairs are doubtful: "carb" may be a mistyped "card", or not.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from itertools import chain, islice

from rapidfuzz import process
from rapidfuzz.distance import OSA

from intentbench.models.language import english_words
from intentbench.models.lexical import words_of

# Letters that stand alone, so no part of an address, a handle, a code or a number.
WORD = re.compile(r"(?<![^\s,;!?(\"“])(?:[A-Za-z]++['’]?)++(?![^\s,;:!?)\"”.-]|[.:-]+\w)")
WORD_LENGTHS = range(3, 25)
# The share of a message's words that are expected to be the bot's own.
OWN_SHARE = 0.9
# How likely a slip is: a letter dropped, doubled or swapped; a given wrong letter; two edits.
# They are weights against a new word of the same length, and were chosen on training rows.
COMMON_SLIP, WRONG_LETTER, TWO_SLIPS = 100, 0.5, 1e-4
# A new word is one of this many times more spellings for each letter that it has.
SPELLINGS_PER_LETTER = 12
# Only this many of the commonest English words are offered as repairs.
EVERYDAY_WORDS = 20_000
# Of those, a word that the bot never uses must have this share of running text: about half do.
COMMON_SHARE = 8e-6
REMEMBERED_WORDS = 50_000
# A shorter word is often one letter away from another by chance.
LETTERS_TO_BE_SURE = 7


class Speller:
    """A spelling corrector for one bot.

    `counts` says how often its training data has each word. `is_word` knows further words that
    must be left alone, such as the encoder's.
    """

    def __init__(self, counts: Mapping[str, int], is_word: Callable[[str], bool]) -> None:
        self.counts = counts
        self._total = max(1, sum(counts.values()))
        self._by_length = _by_length(counts)
        self._is_word = is_word
        self._meant = lru_cache(REMEMBERED_WORDS)(self._find_meant)

    def __reduce__(self) -> tuple[object, ...]:
        # The remembered repairs cannot be pickled.
        return type(self), (self.counts, self._is_word)

    @staticmethod
    def count(texts: Iterable[str]) -> dict[str, int]:
        """The `counts` of these texts."""
        return Counter(chain.from_iterable(map(words_of, texts)))

    def repair(self, text: str, *, doubtful: bool = True) -> str:
        """`text` with its typos mended. Known words, marked names and numbers stay as they are.

        Without `doubtful`, so does any word that could well be meant as it was typed.
        """
        words = list(WORD.finditer(text))
        unknown = [word for word in words if self._is_unknown(_plain(word[0]))]
        if not unknown:
            return text
        capitals_mark_names = len(words) < 3 or not (text.isupper() or text.istitle())
        parts, end, unexplained = list[str](), 0, 0
        for word in unknown:
            is_capitalised = capitals_mark_names and not word[0].islower()
            if is_capitalised and not (_starts_sentence(word) and word[0][1:].islower()):
                continue
            # The first word has a capital whether or not it is a name.
            meant = self._meant(typed := _plain(word[0]), is_capitalised)
            if not meant:
                unexplained += 1
            elif meant != typed and (doubtful or _is_surely(meant, typed)):
                parts += text[end : word.start()], meant
                end = word.end()
        # Many words that no typo explains are another language, and so are their neighbours.
        if unexplained >= max(2, len(words) / 3):
            return text
        return "".join(parts) + text[end:]

    def _is_unknown(self, word: str) -> bool:
        if len(word) not in WORD_LENGTHS or self._is_known(word):
            return False
        is_plural_or_possessive = word.endswith("s") and not word.endswith("ss") and len(word) > 4
        return not (is_plural_or_possessive and self._is_known(word[:-1]))

    def _is_known(self, word: str) -> bool:
        return word in self.counts or self._is_word(word) or word in english_words()

    def _find_meant(self, typed: str, own_only: bool) -> str | None:
        near = _within(2, typed, self._by_length)
        if not own_only:
            near += _within(1, typed, _everyday())
        chances = {word: self._chance_of(word) * _weight_of_slip(word, typed) for word in near}
        meant = max(sorted(chances), key=chances.__getitem__, default=None)
        if not meant or chances[meant] <= SPELLINGS_PER_LETTER ** -len(typed):
            return None
        # Restoring a word that the bot never uses gains little, and many brands look like a slip.
        is_telling = _is_surely(meant, typed) or len(typed) < len(meant)
        is_common = english_words().get(meant, 0) >= COMMON_SHARE
        return meant if meant in self.counts or (is_telling and is_common) else typed

    def _chance_of(self, word: str) -> float:
        own = self.counts.get(word, 0) / self._total
        return OWN_SHARE * own + (1 - OWN_SHARE) * english_words().get(word, 0)


def _weight_of_slip(meant: str, typed: str) -> float:
    """How readily `meant` is typed as `typed`, which is one or two edits away."""
    if OSA.distance(meant, typed) > 1:
        return TWO_SLIPS if meant[0] == typed[0] else 0
    if len(typed) < len(meant) or set(typed) == set(meant):
        return COMMON_SLIP / len(meant)
    # A letter in front of a word more often makes a brand (iRobot, Pinterest) than a typo.
    return 0 if typed[1:] == meant else WRONG_LETTER / len(meant)


def _is_surely(meant: str, typed: str) -> bool:
    """Whether one slip explains a long word, or only swapped or doubled a short word's letters."""
    is_telling = len(typed) >= LETTERS_TO_BE_SURE or set(typed) == set(meant)
    return is_telling and OSA.distance(meant, typed) == 1


def _within(edits: int, word: str, words: Mapping[int, list[str]]) -> list[str]:
    return [
        found
        for length in range(len(word) - edits, len(word) + edits + 1)
        for found, _, _ in process.extract(
            word, words.get(length, ()), scorer=OSA.distance, score_cutoff=edits, limit=None
        )
    ]


def _starts_sentence(word: re.Match[str]) -> bool:
    before = word.string[max(0, word.start() - 4) : word.start()].rstrip(' "“(')
    return not before or before[-1] in ".!?\n"


def _plain(word: str) -> str:
    return word.lower().replace("'", "").replace("’", "")


@cache
def _everyday() -> dict[int, list[str]]:
    """The commonest words, by length."""
    return _by_length(islice(english_words(), EVERYDAY_WORDS))


def _by_length(words: Iterable[str]) -> dict[int, list[str]]:
    groups = defaultdict(list)
    for word in filter(str.isalpha, words):
        groups[len(word)].append(word)
    return dict(groups)
