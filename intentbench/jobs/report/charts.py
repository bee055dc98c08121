"""Charts as plain data, which the page both draws and lists as a table of numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from intentbench.metrics.statistics import Interval

# A long line gets about this many markers.
MARKERS_ON_A_LINE = 10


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
        return self.tick(value) if self.names else f"{value:,.{self.digits}f}"

    def tick(self, value: float) -> str:
        """A value as it stands along the axis."""
        if self.names:
            return self.names[min(self.names, key=lambda named: abs(named - value))]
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
