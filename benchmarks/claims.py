"""The papers' main claims, each judged from the cells that it is about.

`python -m benchmarks.claims` writes them into docs/papers.md, and test_claims.py checks that page.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from intentbench.jobs.papers.cells import PrintedTable
from intentbench.jobs.papers.judging import judge_cell
from intentbench.jobs.papers.verdicts import recorded_runs, recordings_behind
from intentbench.registry.loading import bundled_registry

PAGE = Path(__file__).parents[1] / "docs/papers.md"
BLOCK = re.compile(r"(?<=<!-- claims -->\n).*?(?=<!-- end of claims -->)", re.DOTALL)
HOLDS, FAILS, UNTESTED = "holds", "does not hold", "not tested"


class Place(NamedTuple):
    table: str
    system: str
    dataset: str
    train: str = "full"
    test: str = "full"


class Comparison(NamedTuple):
    """The claim that the scores in `more` add up to more than those in `less`."""

    name: str
    more: list[Place]
    less: list[Place]

    def margin(self, score: Callable[[Place], float | None]) -> float | None:
        more, less = ([score(place) for place in side] for side in (self.more, self.less))
        return None if None in more + less else sum(more) - sum(less)


@dataclass(frozen=True)
class Claim:
    """A claim and all the comparisons that it makes. One that makes none says why in `aside`."""

    name: str
    says: str
    comparisons: list[Comparison] = field(default_factory=list)
    aside: str = ""

    @property
    def places(self) -> set[Place]:
        return {place for each in self.comparisons for place in (*each.more, *each.less)}


@cache
def _cell(place):
    table = PrintedTable(bundled_registry(), place.table)
    return table, next(cell for cell in table.cells if cell.place == place[1:])


def printed(place):
    table, cell = _cell(place)
    return table.corrected(cell).printed


def measured(place):
    table, cell = _cell(place)
    return judge_cell(table, cell, recorded_runs(table, cell)).measured


def recordings(claim):
    """Those of the claim's comparisons that are measured."""
    return [
        recorded
        for each in claim.comparisons
        if each.margin(cache(measured)) is not None
        for place in (*each.more, *each.less)
        for recorded in recordings_behind(*_cell(place)).values()
    ]


def judge(claim, score=measured):
    """The outcome and its figures. One contrary comparison refutes; only all of them confirm."""
    if not claim.comparisons:
        return UNTESTED, claim.aside
    score = cache(score)
    tested = {
        each.name: (margin, each.margin(printed))
        for each in claim.comparisons
        if (margin := each.margin(score)) is not None
    }
    against = {name: ours for name, (ours, _) in tested.items() if ours <= 0}
    total = len(claim.comparisons)
    outcome = FAILS if against else HOLDS if len(tested) == total else UNTESTED
    if not tested:
        margin = fmean(each.margin(printed) for each in claim.comparisons)
        figures = f"None of its {total} comparisons is measured. Printed mean margin: {margin:.1f}."
        return outcome, f"{figures} {claim.aside}".strip()
    ours, theirs = map(fmean, zip(*tested.values(), strict=True))
    figures = (
        f"Measured: {len(tested)} of {total} comparisons. In favour: {len(tested) - len(against)}. "
        f"Their mean margin is {ours:.1f} (printed: {theirs:.1f})."
    )
    if against:
        figures += f" Against: {'; '.join(f'{name} ({by:.1f})' for name, by in against.items())}."
    return outcome, f"{figures} {claim.aside}".strip()


def row(claim):
    outcome, figures = judge(claim)
    return f"| {claim.says} | **{outcome}** | {figures} |"


QI = ("clinc150", "hwu64", "banking77")
HINT3 = ("sofmattress", "curekart", "powerplay11")
LANGUAGE_MODELS = ("distilbert", "bert-base", "bert-large", "roberta-base")
KUMAR = ("snips", "atis", "banking77", "clinc150")
OTHERS = ("protobert", "mlman", "hatt", "sman", "dnnc")
STAND_INS = "Four of the five others are stand-ins."


def _kumar(*place):
    return Place("kumar2022/1", *place)


def _leads(test):
    return [
        Comparison(
            f"{other} on {dataset} {shots}",
            [_kumar("nli-fsl", dataset, shots, test)],
            [_kumar(other, dataset, shots, test)],
        )
        for dataset, shots, other in product(KUMAR, ("1-shot", "5-shot"), OTHERS)
    ]


def _loses_less(dataset, other):
    ours, theirs = (
        [_kumar(system, dataset, shots, "harmonic") for shots in ("5-shot", "1-shot")]
        for system in ("nli-fsl", other)
    )
    # theirs[0] - theirs[1] > ours[0] - ours[1], with each term moved to where it is positive.
    return Comparison(f"{other} on {dataset}", [theirs[0], ours[1]], [theirs[1], ours[0]])


CLAIMS = {
    "Qi et al.": [
        Claim(
            "qi2020-watson-leads",
            "Watson Assistant is the most accurate of the commercial services on HINT3",
            aside="Its 2020 models can no longer be run. It printed 73.8 on average; the best of "
            "the others, Haptik, printed 73.0 and is rescored here.",
        ),
        Claim(
            "qi2020-watson-is-quick",
            "Watson comes close to fine-tuned language models, and trains far more quickly",
            aside="For the same reason. It printed 92.9 against 93.4 to 94.4, and under 2 minutes "
            "against 20 to 270.",
        ),
        Claim(
            "qi2020-subsets",
            "The other systems lose accuracy on HINT3 when they train on its smaller subsets",
            [
                Comparison(
                    f"{system} on {dataset}",
                    [Place("qi2020/2", system, dataset)],
                    [Place("qi2020/2", system, dataset, "subset")],
                )
                for system in ("dialogflow", "rasa", "luis", "haptik", "bert")
                for dataset in HINT3
            ],
        ),
        Claim(
            "qi2020-language-models-lead",
            "Fine-tuned language models are more accurate than Rasa",
            [
                Comparison(
                    f"{system} on {dataset}",
                    [Place("qi2020/5", system, dataset)],
                    [Place("qi2020/5", "rasa", dataset)],
                )
                for system, dataset in product(LANGUAGE_MODELS, QI)
            ],
        ),
        Claim(
            "qi2020-difficult-sets",
            "Every system loses accuracy on test rows whose wording is unlike the training data",
            [
                Comparison(
                    f"{system} on {dataset}",
                    [Place("qi2020/5", system, dataset)],
                    [Place("qi2020/7", system, dataset, "full", "difficult")],
                )
                for system, dataset in product((*LANGUAGE_MODELS, "use", "rasa"), QI)
            ],
            "Watson is left out.",
        ),
    ],
    "Kumar et al.": [
        Claim(
            "kumar2022-leads-fsid",
            "NLI-FSL beats the five other methods on the novel intents alone (FSID)",
            _leads("fsid"),
            STAND_INS,
        ),
        Claim(
            "kumar2022-leads-gfsid",
            "NLI-FSL beats them on seen and novel intents together (GFSID)",
            _leads("gfsid"),
            STAND_INS,
        ),
        Claim(
            "kumar2022-loses-least",
            "NLI-FSL loses least between five shots and one, in the harmonic mean on each dataset",
            [_loses_less(*each) for each in product(KUMAR, OTHERS)],
            STAND_INS,
        ),
        Claim(
            "kumar2022-significant",
            "NLI-FSL's lead is significant, at p < 0.05",
            aside="A t-test needs several seeds, and the recorded runs have one. "
            "[The `t_test` cases](#kumars-other-experiments) train them.",
        ),
    ],
}


def tables():
    head = "| Claim of {} | Here | Figures, in points |\n|---|---|---|"
    return "".join(
        "\n".join([f"\n{head.format(paper)}", *map(row, claims), ""])
        for paper, claims in CLAIMS.items()
    )


def updated_page():
    return BLOCK.sub(lambda _: f"{tables()}\n", PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PAGE.write_text(updated_page(), encoding="utf-8")
