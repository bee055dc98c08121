"""Fills the templates, and puts their sections on one page. Filters make users' text safe."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from intentbench.core.errors import counted, escaped
from intentbench.data.outputs import Output
from intentbench.jobs.report.charts import Chart, export, inline_svg, is_figure
from intentbench.jobs.run.breakdown import effect_text, rows_in_words, unknown_text
from intentbench.metrics.intents import shown
from intentbench.render.tables import terminal_safe
from intentbench.render.text import clipped, duration, percent
from intentbench.render.wording import WORSE_LIVE
from intentbench.support.progress import track

FOLDER = Path(__file__).parent
FIGURE_FORMATS = ("svg", "png", "pdf")
_PAGE = re.compile(rb"\s*<!doctype html>.{,999}<title>[^<]*intentbench report</title>", re.DOTALL)
# The page opens with its conclusions in this order, so that a failure is never below the fold.
TONES = ("failed", "warning", "passed", "neutral")

LONGEST_TEXT = 400

_RIGHT_TO_LEFT = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_SET_APART = re.compile(
    rf'(?P<words>"[^"\n]*"|{_RIGHT_TO_LEFT}+(?:[ _-]{_RIGHT_TO_LEFT}+)*)'
    r"|`(?P<command>(?:pytest|intentbench|--)[^`\n]*)`"
    r'|(?<![^\s(])(?P<place>[^\s"(]*(?:\.[a-z]\w*|>):\d+)'
    r"|(?P<p_value>\bp [=<] \d)"
)
_BETWEEN_WORDS = re.compile(r"(?<=[_./])(?=[^\W_])|(?<=[a-z])(?=[A-Z])")
# The end of a place, which is never broken across lines. It is short enough for a phone.
_LAST_OF_PLACE = re.compile(r"(?:^.{0,24}|[^/\\]{0,24}):\d+\Z")


@dataclass(frozen=True)
class Section:
    """One finished section of the page. But for `charts`, it is text that can cross processes.

    `subject` names its data, and `contents` are its headings by anchor. If it has something to
    say at the top of the page, `headline` and the markup in `conclusion` say it, in a `tone`.
    """

    anchor: str
    title: str
    subject: str
    html: str
    contents: dict[str, str]
    charts: Sequence[Chart] = ()
    headline: str = ""
    conclusion: str = ""
    tone: str = "neutral"


def fill(template: str, anchor: str, title: str, subject: str = "", **values: object) -> Section:
    """Render a template as a section, and collect its headings, charts and conclusion."""
    contents: dict[str, str] = {}
    charts: list[Chart] = []
    concluded: dict[str, str] = {}

    def heading(name: str, text: str) -> Markup:
        contents[f"{anchor}-{name}"] = text
        return Markup('<h3 id="{}-{}">{}</h3>').format(anchor, name, text)

    def drawing(chart: Chart) -> Markup:
        charts.append(chart)
        return Markup(inline_svg(chart))

    def conclude(headline: str, tone: str = "neutral", *, caller: Callable[[], str]) -> str:
        concluded.update(headline=headline, conclusion=str(caller()), tone=tone)
        return ""

    helpers = {"heading": heading, "drawing": drawing, "conclude": conclude}
    html = _render(template, anchor=anchor, **helpers, **values)
    return Section(anchor, title, subject, html, contents, charts, **concluded)


def page_text(sections: Sequence[Section], warnings: Sequence[str] = ()) -> str:
    """The whole page: the sections' conclusions, any `warnings`, and then the sections."""
    concluding = [each for each in sections if each.headline]
    style, script = (
        (FOLDER / "assets" / name).read_text(encoding="utf-8") for name in ("page.css", "page.js")
    )
    return _render(
        "page.html",
        sections=sections,
        concluding=sorted(concluding, key=lambda each: TONES.index(each.tone)),
        warnings=warnings,
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=version("intentbench"),
        now=datetime.now(UTC),
    )


def export_all(
    sections: Sequence[Section], folder: Path, *, reads: Sequence[Path], overwrite: bool = False
) -> list[Path]:
    """Write every chart that the sections drew to `folder`, in every format."""
    files = {
        folder / f"{chart.name}.{suffix}": chart
        for section in sections
        for chart in section.charts
        for suffix in FIGURE_FORMATS
    }
    for path, chart in track(files.items(), "Exporting figures", len(files)):
        export(chart, Output(path, reads=reads, is_earlier=is_figure, overwrite=overwrite))
    return list(files)


def page_output(path: str | Path, *, reads: Iterable[Path], overwrite: bool = False) -> Output:
    return Output(path, reads=reads, is_earlier=_PAGE.match, overwrite=overwrite)


def _render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "training_data_alone": WORSE_LIVE,
        "effect_text": effect_text,
        "rows_in_words": rows_in_words,
        "unknown_text": unknown_text,
    }
    environment.filters |= FILTERS
    return environment


def text(words: str) -> Markup:
    """Users' text, escaped. It takes its own direction, and cannot reorder what is around it."""
    return Markup('<bdi dir="auto">{}</bdi>').format(clipped(terminal_safe(words), LONGEST_TEXT))


def intent(name: str | None) -> Markup:
    """An intent's name, as `text` sets it. It may wrap between its words, as in `card_arrival`."""
    words = _BETWEEN_WORDS.split(clipped(terminal_safe(shown(name)), LONGEST_TEXT))
    return Markup('<bdi dir="auto">{}</bdi>').format(Markup("<wbr>").join(words))


def place(where: str) -> Markup:
    """A place such as `data/nlu.yml:391`. It may wrap in its folders, never in its line number."""
    where = clipped(terminal_safe(where), LONGEST_TEXT)
    last = found.start() if (found := _LAST_OF_PLACE.search(where)) else len(where)
    markup = Markup('<code class="place" dir="ltr">{}<wbr><span>{}</span></code>')
    return markup.format(where[:last], where[last:])


def prose(message: str) -> Markup:
    """A message written for the terminal, with its quotations, commands and places set apart."""
    pieces: list[str] = []
    end = 0
    for found in _SET_APART.finditer(message):
        kind = str(found.lastgroup)
        pieces += [escaped(message[end : found.start()]), _SETTERS[kind](found[kind])]
        end = found.end()
    return Markup().join([*pieces, escaped(message[end:])])


_SETTERS: dict[str, Callable[[str], Markup]] = {
    "words": text,
    "command": lambda command: Markup("<code>{}</code>").format(terminal_safe(command)),
    "place": place,
    "p_value": lambda start: Markup().join(start.replace(" ", "\N{NO-BREAK SPACE}")),
}

FILTERS: dict[str, Callable[..., Any]] = {
    "text": text,
    "prose": prose,
    "place": place,
    "intent": intent,
    "plain": terminal_safe,
    "commas": "{:,}".format,
    "counted": counted,
    "percent": lambda share: "–" if share is None else percent(share),
    "short": "{:g}".format,
    "duration": duration,
}
