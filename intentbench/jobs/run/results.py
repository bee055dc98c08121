"""What `run` returns."""

from collections import defaultdict
from statistics import fmean
from typing import TYPE_CHECKING

from intentbench.metrics.scores import Scores
from intentbench.metrics.summary import Lead, Summary, leads

if TYPE_CHECKING:
    from pandas import DataFrame


class Results(list[Summary]):
    """A list with a `Summary` for each piece of data and model. A notebook shows it as a table."""

    @property
    def by_data(self) -> dict[str, list[Summary]]:
        groups = defaultdict(list)
        for each in self:
            groups[each.data].append(each)
        return dict(groups)

    @property
    def leads(self) -> list[Lead]:
        """On each piece of data, whether the most accurate model's lead is beyond noise."""
        return leads(self)

    @property
    def means(self) -> dict[str, Scores]:
        """Each model's metrics, averaged over the data; `None` where any of the data lacks one."""
        figures: dict[str, dict[str, list[float | None]]] = defaultdict(lambda: defaultdict(list))
        for each in self:
            for metric, figure in each.metrics.items():
                figures[each.model][metric].append(figure)
        return {
            model: {metric: _mean(values) for metric, values in metrics.items()}
            for model, metrics in figures.items()
        }

    def to_dataframe(self) -> "DataFrame":
        """A pandas row for each result. Metrics are fractions, with a `_spread` over seeds."""
        import pandas as pd

        return pd.DataFrame(list(map(_as_row, self)))

    def _repr_html_(self) -> str:
        from intentbench.jobs.run.wording import results_html

        return results_html(self)


def _mean(figures: list[float | None]) -> float | None:
    given = [each for each in figures if each is not None]
    return fmean(given) if len(given) == len(figures) else None


def _as_row(summary: Summary) -> dict[str, object]:
    about = ("data", "model", "n_train", "n_test", "seeds", "folds", "threshold")
    spreads = summary.spread.items() if summary.seeds > 1 else ()
    return {
        **{name: getattr(summary, name) for name in about},
        **{metric: _number(figure) for metric, figure in summary.metrics.items()},
        **{f"{metric}_spread": _number(figure) for metric, figure in spreads},
        **{
            f"{kind}_lost": _number(loss.accuracy_lost) for kind, loss in summary.robustness.items()
        },
        "fit_seconds": summary.fit_seconds,
        "cached": summary.cached,
    }


def _number(figure: float | None) -> float:
    return float("nan") if figure is None else figure
