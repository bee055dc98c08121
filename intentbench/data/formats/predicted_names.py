"""Match the names that a system predicts to the true intents, which it may spell another way."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from intentbench.core.errors import listing, quoted, warn
from intentbench.core.rows import Answer
from intentbench.data.formats.names import LUIS_NONE, plain_number

# What LUIS, CLU and nlp.js, Dialogflow, and Lex and Alexa answer when no intent fits.
_FALLBACKS = (LUIS_NONE, "Default Fallback Intent", "FallbackIntent", "AMAZON.FallbackIntent")
# A leading "#" is how Watson writes an intent. Elsewhere it counts, as in "C#".
_SEPARATORS = re.compile(r"^#|(?<=.)[\s_./:-]")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s_./:-]++(?=\d)")


def with_true_names(answers: Sequence[Answer], file: str) -> list[Answer]:
    """The answers, with each guess spelled as its intent is. Every change is reported."""
    intents = {answer.row.intent for answer in answers if answer.row.intent is not None}
    guesses = Counter(answer.predicted for answer in answers if answer.predicted is not None)
    known = intents.union(_FALLBACKS)
    respelled = _respellings([name for name in guesses if name not in known], known)
    if respelled:
        pairs = listing(f"{quoted(guess)} as {quoted(name)}" for guess, name in respelled.items())
        warn(f"{file}: read the prediction {pairs}, since they differ only in spelling.")
    if fallbacks := {*intents, *guesses, *respelled.values()}.intersection(_FALLBACKS):
        warn(
            f"{file}: read {listing(map(quoted, sorted(fallbacks)))} as out of scope, since that "
            "is what bots answer when no intent fits. If it is an ordinary intent, rename it."
        )
    _warn_of_lookalikes(intents, file)
    unknown = guesses.keys() - known - respelled.keys()
    _warn_of_unknown({name: guesses[name] for name in sorted(unknown)}, file)

    def meant(name: str | None) -> str | None:
        name = name and respelled.get(name, name)
        return None if name in _FALLBACKS else name

    return [
        Answer(
            replace(each.row, intent=meant(each.row.intent)), meant(each.predicted), each.confidence
        )
        for each in answers
    ]


def _respellings(guesses: list[str], intents: Collection[str]) -> dict[str, str]:
    """Map each guess to the one intent that it spells differently, trying strict rules first."""
    found: dict[str, str] = {}
    rules: tuple[Callable[[str], str], ...] = (str.casefold, plain_number, _words)
    for rule in rules:
        spelled = defaultdict(list)
        for intent in intents:
            spelled[rule(intent)].append(intent)
        for guess in guesses:
            if len(matches := spelled[rule(guess)]) == 1:
                found.setdefault(guess, matches[0])
    return found


def _words(name: str) -> str:
    """A name without its case and separators, except between digits: `1.1` is not `11`."""
    return _SEPARATORS.sub("", _BETWEEN_DIGITS.sub("\0", name.casefold()))


def _warn_of_lookalikes(intents: Collection[str], file: str) -> None:
    spellings = defaultdict(list)
    for intent in sorted(intents):
        spellings[_words(plain_number(intent))].append(quoted(intent))
    if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        warn(
            f"{file}: the true intents {listing(alike)} differ only in spelling, and are scored "
            "apart. If they are one, spell them alike."
        )


def _warn_of_unknown(counts: dict[str, int], file: str) -> None:
    if counts:
        names = sorted(counts, key=lambda name: -counts[name])
        warn(
            f"{file}: these predictions are no row's true intent, so they count as wrong: "
            f"{listing(f'{quoted(name)} ({counts[name]:,})' for name in names)}."
            " Check their spelling. If one means that no intent fits, name it with --out-of-scope."
        )
