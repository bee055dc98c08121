"""Notices a log that is written in another script than the bot's examples."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from intentbench.data.formats.problems import warn
from intentbench.engine.asked_bot import AskedBot
from intentbench.models.kernel.model import KernelModel
from intentbench.models.kernel.reading import MOST_FOREIGN_LETTERS


def warn_if_in_another_script(log: str, texts: Iterable[str], bot: AskedBot) -> None:
    """Warn if much of the log is in a script that no example uses.

    Kernel models warn themselves.
    """
    if isinstance(bot.model.model, KernelModel):
        return
    known = _letters_by_script(row.text for row in bot.split.train)
    letters = _letters_by_script(texts)
    foreign = sum(count for script, count in letters.items() if script not in known)
    if foreign > MOST_FOREIGN_LETTERS * letters.total():
        warn(
            f"{log}: {foreign / letters.total():.0%} of its letters are in a script that no "
            f"training example uses, so {bot.model.name} may be unable to read it. Add examples "
            "in that language, or use the model fast-multilingual."
        )


def _letters_by_script(texts: Iterable[str]) -> Counter[str]:
    """A letter's name begins with its script, as in CYRILLIC SMALL LETTER A."""
    scripts: Counter[str] = Counter()
    for char, count in Counter(unicodedata.normalize("NFKC", "".join(texts))).items():
        if char.isalpha():
            scripts[unicodedata.name(char, "").partition(" ")[0]] += count
    return scripts
