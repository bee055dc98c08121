"""What a chart shows. It is drawn, and also listed as a table for those who cannot see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from intentbench.metrics.statistics import Interval


class Point(NamedTuple):
    x: float
    y: float
    interval: Interval | None = None


@dataclass(frozen=True)
class Series:
    """Series of one name share a look. `printed` points come from a paper, and are hollow."""

    name: str
    points: Sequence[Point]
    printed: bool = False
    joined: bool = True
    # The number of rows that each point is measured on, if they all share it.
    rows: int | None = None


@dataclass(frozen=True)
class Axis:
    """`names` replace the numbers along the axis."""

    label: str
    log: bool = False
    limits: tuple[float, float] | None = None
    names: Mapping[float, str] = field(default_factory=dict)

    def show(self, value: float) -> str:
        if self.names:
            return self.names[min(self.names, key=lambda named: abs(named - value))]
        return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


@dataclass(frozen=True)
class Chart:
    """`name` is safe as an anchor and as a file's name. `guides` are labelled straight lines."""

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
    return Point(x, 100 * share, interval and (100 * interval[0], 100 * interval[1]))
