"""Charts: plain data that the page lists as numbers, and their drawing for the page or a file.

No series is told apart by its colour alone.
"""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from intentbench.data.outputs import Output
from intentbench.metrics.statistics import Interval
from intentbench.render.tables import terminal_safe
from intentbench.render.text import clipped

# A long line gets about this many markers.
MARKERS_ON_A_LINE = 10

STYLE = Path(__file__).parent / "assets" / "charts.mplstyle"
# After Okabe and Ito, whose colours stay distinct to the colour-blind.
COLOURS = ("#0b63a8", "#c8500a", "#00835f", "#a8508c", "#a87400", "#3b95c9", "#5b48b0", "#39424e")
MARKERS = "osD^vPXph"
DASHES = ("-", "--", "-.", ":")
GUIDE_LOOK = {"color": "#5b6572", "linestyle": ":", "linewidth": 1.2, "zorder": 1.8}
FONTS = ("DejaVu Sans", "Noto Sans Devanagari", "Noto Sans CJK JP", "Arial Unicode MS")

WIDTH_INCHES, HEIGHT_INCHES, LEGEND_ROW_INCHES = 4.7, 2.9, 0.23
LEGEND_CHARACTERS, HANDLE_CHARACTERS, LABEL_CHARACTERS, TITLE_CHARACTERS = 60, 7, 40, 47
# The stylesheet's name for each colour, so that a chart on the page follows its theme.
_CREATOR = "intentbench report, with Matplotlib"
THEMED = {
    "#1c2430": "ink",
    "#4a5462": "muted",
    "#5b6572": "muted",
    "#aab2bd": "edge",
    "#eaedf1": "faint",
    "#ffffff": "paper",
} | {colour: f"series-{number}" for number, colour in enumerate(COLOURS, 1)}

Look = dict[str, Any]


class Point(NamedTuple):
    """One point of a chart, with the 95% interval of its `y` if that is known."""

    x: float
    y: float
    interval: Interval | None = None


@dataclass(frozen=True)
class Series:
    """A named set of points, drawn as a line unless `joined` is off.

    Series of one name share a colour and a shape. `printed` points come from a paper, and are
    drawn hollow.
    """

    name: str
    points: Sequence[Point]
    printed: bool = False
    joined: bool = True
    # The number of rows that each point is measured on, if they all share it.
    rows: int | None = None
    # How far to the right of its `x` each point is drawn, to keep clear of other series.
    nudge: float = 0.0

    @property
    def marker_step(self) -> int:
        """The step between the points that get a marker, and are listed under the chart."""
        count = len(self.points)
        return count // MARKERS_ON_A_LINE if count > 2 * MARKERS_ON_A_LINE else 1


@dataclass(frozen=True)
class Axis:
    """One axis of a chart.

    `names` replace the numbers along it. `digits` is the number of decimals in a listed value.
    """

    label: str
    log: bool = False
    limits: tuple[float, float] | None = None
    names: Mapping[float, str] = field(default_factory=dict)
    digits: int = 1

    def listed(self, value: float) -> str:
        """A value as it stands in the chart's table, with its trailing zeros."""
        return self.names[value] if self.names else f"{value:,.{self.digits}f}"

    def tick(self, value: float) -> str:
        """A number as it stands along the axis."""
        return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


@dataclass(frozen=True)
class Chart:
    """A chart: its words, its axes and its series.

    `name` serves as its anchor and its file's name. `guides` are labelled straight lines.
    """

    name: str
    title: str
    caption: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    guides: Sequence[Series] = ()

    @property
    def has_points(self) -> bool:
        return any(each.points for each in self.series)

    @property
    def has_print(self) -> bool:
        return any(each.printed and each.points for each in self.series)


def percent_point(x: float, share: float, interval: Interval | None = None) -> Point:
    """A point whose share and interval are turned into percent."""
    return Point(x, 100 * share, interval and (100 * interval[0], 100 * interval[1]))


def inline_svg(chart: Chart) -> str:
    """The chart as SVG for the page. Labels stay text, so the browser finds a font for each."""
    text = io.StringIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": chart.name}
    with _styled(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        _draw(chart).savefig(text, format="svg", metadata=unsigned)
    svg = text.getvalue()
    # A page needs no namespaces, and every drawing would give its groups the same ids.
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)
    svg = re.sub(r'\n\s*<g id="[^"]*"', "<g", svg)
    # Only inside tags, since a label may look like a colour.
    return re.sub(r"<[^>]*>", lambda tag: re.sub(r"(?<=: )#[0-9a-f]{6}", _themed, tag[0]), svg)


def _themed(colour: re.Match[str]) -> str:
    return f"var(--{THEMED[colour[0]]})" if colour[0] in THEMED else colour[0]


def export(chart: Chart, output: Output) -> None:
    """Write the chart to a file, in the format that the file's suffix names."""
    with _styled({}), output.writing() as scratch:
        figure = _draw(chart)
        figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.08)
        figure.suptitle(textwrap.fill(terminal_safe(chart.title), TITLE_CHARACTERS))
        figure.savefig(scratch, format=output.path.suffix[1:], metadata={"Creator": _CREATOR})


def is_figure(content: bytes) -> bool:
    """Whether `export` wrote the file. Each format keeps its creator as plain text."""
    return _CREATOR.encode() in content


@contextmanager
def _styled(settings: dict[str, Any]) -> Iterator[None]:
    """Draw in our style alone. The user's matplotlibrc might send labels through TeX."""
    installed = set(font_manager.get_font_names())
    fonts = {"font.family": [name for name in FONTS if name in installed]}
    with matplotlib.style.context(["default", STYLE, fonts | settings]):
        yield


def _draw(chart: Chart) -> Figure:
    names = dict.fromkeys(each.name for each in chart.series)
    looks = {
        name: {"color": colour, "marker": marker, "linestyle": dashes}
        for name, colour, marker, dashes in zip(
            names, cycle(COLOURS), cycle(MARKERS), cycle(DASHES), strict=False
        )
    }
    keys = _legend_keys(chart, looks)
    widths = [len(key) + HANDLE_CHARACTERS for key in keys] or [1]
    columns = len(widths) if sum(widths) <= LEGEND_CHARACTERS else LEGEND_CHARACTERS // max(widths)
    rows = math.ceil(len(keys) / columns) + chart.has_print
    figure = Figure((WIDTH_INCHES, HEIGHT_INCHES + rows * LEGEND_ROW_INCHES), layout="constrained")
    axes = figure.add_subplot()
    for series in chart.series:
        if series.points:
            _plot(axes, series, looks[series.name])
    for guide in chart.guides:
        _plot(axes, guide, GUIDE_LOOK)
    for letter, drawn, axis in (("x", axes.xaxis, chart.x), ("y", axes.yaxis, chart.y)):
        axes.set(**{f"{letter}scale": "log" if axis.log else "linear"})
        _mark_out(drawn, axis)
        if axis.limits:
            axes.set(**{f"{letter}lim": axis.limits})
    if rows:
        title = "Hollow marks are printed, and solid ones measured." if chart.has_print else None
        figure.legend(keys.values(), keys, title=title, loc="outside lower center", ncols=columns)
    return figure


def _plot(axes: Axes, series: Series, look: Look) -> None:
    xs, ys = zip(*((x + series.nudge, y) for x, y, _ in series.points), strict=True)
    axes.plot(xs, ys, markevery=series.marker_step, **_look_of(series, look))
    for x, _, interval in series.points:
        if interval:
            axes.vlines(x + series.nudge, *interval, color=look["color"], linewidth=1, alpha=0.55)


def _look_of(series: Series, look: Look) -> Look:
    if series.printed:
        # Large enough to ring a measurement that agrees with it.
        return look | {"linestyle": "none", "markerfacecolor": "none", "markersize": 10}
    return look if series.joined else look | {"linestyle": "none"}


def _legend_keys(chart: Chart, looks: dict[str, Look]) -> dict[str, Line2D]:
    keys: dict[str, Look] = {}
    for series in sorted(chart.series, key=lambda each: each.printed):
        if series.name and series.points:
            keys.setdefault(series.name, _look_of(series, looks[series.name]))
    keys |= {guide.name: GUIDE_LOOK for guide in chart.guides}
    return {_label(name): Line2D([], [], **look) for name, look in keys.items()}


def _mark_out(drawn: DrawnAxis, axis: Axis) -> None:
    drawn.set_label_text(axis.label)
    drawn.set_minor_locator(ticker.NullLocator())
    if axis.names:
        drawn.set_ticks(list(axis.names), [_label(name) for name in axis.names.values()])
        return
    if axis.log:
        low, high = drawn.get_view_interval()
        drawn.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
    drawn.set_major_formatter(lambda value, _: axis.tick(value))


def _label(name: str) -> str:
    return clipped(terminal_safe(name), LABEL_CHARACTERS)
