"""Fills the templates, and puts their sections on one page."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from intentbench.core.errors import InputError
from intentbench.data.outputs import Output
from intentbench.jobs.report.charts import Chart
from intentbench.jobs.report.drawing import export, inline_svg
from intentbench.metrics.confusion import shown
from intentbench.render.caveats import TRAINING_DATA_ALONE
from intentbench.render.tables import terminal_safe
from intentbench.render.wrapping import clipped
from intentbench.support.progress import track

FOLDER = Path(__file__).parent
LONGEST_TEXT = 400
FIGURE_FORMATS = ("svg", "png", "pdf")
SUFFIXES = (".html", ".htm")

_RIGHT_TO_LEFT = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_USERS_WORDS = re.compile(rf'("[^"\n]*"|{_RIGHT_TO_LEFT}+(?:[ _-]{_RIGHT_TO_LEFT}+)*)')


@dataclass(frozen=True)
class Section:
    """`html` is finished markup, so it can pass between processes. `contents` are its headings."""

    anchor: str
    title: str
    subject: str
    html: str
    contents: dict[str, str]
    charts: Sequence[Chart] = ()


def fill(template: str, anchor: str, title: str, subject: str = "", **values: object) -> Section:
    contents: dict[str, str] = {}
    charts: list[Chart] = []

    def heading(name: str, text: str) -> Markup:
        contents[f"{anchor}-{name}"] = text
        return Markup('<h3 id="{}-{}">{}</h3>').format(anchor, name, text)

    def drawing(chart: Chart) -> Markup:
        charts.append(chart)
        return Markup(inline_svg(chart))

    html = _render(template, anchor=anchor, heading=heading, drawing=drawing, **values)
    return Section(anchor, title, subject, html, contents, charts)


def page_text(sections: Sequence[Section]) -> str:
    style, script = (
        (FOLDER / "assets" / name).read_text(encoding="utf-8") for name in ("page.css", "page.js")
    )
    return _render(
        "page.html",
        sections=sections,
        style=style,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        version=version("intentbench"),
        now=datetime.now(UTC),
    )


def export_all(sections: Sequence[Section], folder: Path, *, reads: Sequence[Path]) -> list[Path]:
    """Every chart that the sections drew, in every format."""
    files = {
        folder / f"{chart.name}.{suffix}": chart
        for section in sections
        for chart in section.charts
        for suffix in FIGURE_FORMATS
    }
    for path, chart in track(files.items(), "Exporting figures", len(files)):
        export(chart, Output(path, reads=reads))
    return list(files)


def page_output(path: str | Path, *, reads: Iterable[Path]) -> Output:
    """A page replaces only an earlier page."""
    output = Output(path, reads=reads)
    file = output.path
    if file.is_file() and file.stat().st_size and file.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: exists, and is not a page. Name a file that ends in .html.")
    return output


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
    environment.globals["training_data_alone"] = TRAINING_DATA_ALONE
    environment.filters |= {
        "text": _isolated,
        "prose": _prose,
        "intent": lambda intent: _isolated(shown(intent)),
        "commas": "{:,}".format,
        "percent": lambda share: "–" if share is None else f"{100 * share:.1f}",
        "duration": _duration,
    }
    return environment


def _isolated(text: str) -> Markup:
    """Users' text takes its own direction, and cannot reorder what stands around it."""
    return Markup('<bdi dir="auto">{}</bdi>').format(clipped(terminal_safe(text), LONGEST_TEXT))


def _prose(message: str) -> Markup:
    """An English sentence, in which quotations and right-to-left names are set apart."""
    pieces = enumerate(_USERS_WORDS.split(message))
    return Markup().join(_isolated(piece) if index % 2 else piece for index, piece in pieces)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 0.9:
        return f"{1000 * seconds:.3g} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.1f} min"
