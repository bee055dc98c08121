"""Reads a written page back, and makes data that is awkward to show."""

from html.parser import HTMLParser
from pathlib import Path

from intentbench.core.rows import Row
from intentbench.engine.resolving import open_data
from intentbench.jobs.report.request import Subject
from tests import toys

MARKUP = '</script><img src=x onerror="alert(1)">{{7*7}}&amp;'
AWKWARD_MODEL = r"_$\frac{$ </text><script>"
SCRIPTS = {
    "отмена": "отмените мой заказ",
    "वापसी": "मुझे पैसे वापस चाहिए",
    "价格": "这个多少钱",
    "تتبع": "أين طلبي الآن؟",
}
ACCENTED = "Réserver un CAFÉ à Łódź"
LONE = Row("shut it down", "close_account")
# The toy model answers the first, for its known word, and refuses the second.
OUT_OF_SCOPE = [Row("tell me a bookd joke", None), Row("zzz", None)]
# For a section that is made by hand. No command can name its rows.
IN_MEMORY = Subject(open_data([("a", "x"), ("b", "y")]), ())
LONG_PATH = "a_folder_with_a_long_name/and-another-one/intents_of_the_shop.csv"


def awkward_bot():
    """Each odd utterance has another intent's words, so it shows up in a confused pair."""
    rows = toys.bot(("book", "hours"), 12)
    for number, (intent, text) in enumerate({MARKUP: MARKUP, **SCRIPTS}.items()):
        own = toys.utterances(f"topic{number}", 5 + number)
        rows += [*toys.relabelled(own, own, intent), Row(f"{text} booka bookg bookh", intent)]
    accented = Row(f"{ACCENTED} hoursa hoursg hoursh", "book")
    return [*rows, rows[-1], accented, LONE, *OUT_OF_SCOPE]


class Page(HTMLParser):
    """`text` is what a reader would find in it, and `tags` are its elements with attributes."""

    def __init__(self, path, html=None):
        super().__init__()
        self.path = Path(path)
        self.html = html or self.path.read_text(encoding="utf-8")
        self.tags, self._pieces = [], []
        self.feed(self.html)
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._pieces.append(" " if tag in {"td", "th", "small", "text"} else "")

    def handle_data(self, data):
        if self.cdata_elem is None:
            self._pieces.append(data)

    @property
    def opening(self):
        """The text above the contents."""
        return self.part("<header>", "</header>")

    def section(self, anchor):
        return self.part(f'<section id="{anchor}">', "</section>")

    def part(self, start, end):
        assert start in self.html
        return Page(self.path, self.html.partition(start)[2].partition(end)[0]).text

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.tags if attribute in attrs]
