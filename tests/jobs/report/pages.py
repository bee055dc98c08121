"""Reads a written page back, and makes data that is awkward to show."""

from html.parser import HTMLParser
from pathlib import Path

from intentbench.core.rows import Row
from tests import toys

MARKUP = '</script><img src=x onerror="alert(1)">{{7*7}}&amp;'
AWKWARD_MODEL = r"_$\frac{$ </text><script>"
SCRIPTS = {
    "отмена": "отмените мой заказ",
    "वापसी": "मुझे पैसे वापस चाहिए",
    "价格": "这个多少钱",
    "تتبع": "أين طلبي الآن؟",
}


def awkward_bot():
    """Each odd utterance has another intent's words, so it shows up in a confused pair."""
    rows = toys.bot(("book", "hours"), 12)
    for number, (intent, text) in enumerate({MARKUP: MARKUP, **SCRIPTS}.items()):
        own = toys.utterances(f"topic{number}", 5 + number)
        rows += [*toys.relabelled(own, own, intent), Row(f"{text} booka bookg bookh", intent)]
    return [*rows, rows[-1]]


class Page(HTMLParser):
    """`text` is what a reader would find in it, and `tags` are its elements with attributes."""

    def __init__(self, path):
        super().__init__()
        self.path = Path(path)
        self.html = self.path.read_text(encoding="utf-8")
        self.tags, self._pieces = [], []
        self.feed(self.html)
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._pieces.append(" " if tag in {"td", "small", "text"} else "")

    def handle_data(self, data):
        if self.cdata_elem is None:
            self._pieces.append(data)

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.tags if attribute in attrs]
