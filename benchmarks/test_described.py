"""How many harmful edits to descriptions the gate catches, and how many harmless ones it stops."""

import csv
import json
import random
from collections import defaultdict
from contextlib import chdir
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import pytest

import intentbench
from intentbench.core.rows import by_intent
from intentbench.data.formats.utterances import clean
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.support.progress import track

REGISTRY = bundled_registry()
# The rule was chosen on descriptions of CLINC150's and HWU64's intents, and on none of ToolE.
CATALOGUES, EDITS_OF_A_KIND, RUNS_WITH_NO_EDIT = 6, 3, 20
RANDOM_ANSWERS = 0.05
FIXED_DROPS = (0.005, 0.01, 0.02)
GATES = {"router": f"{__name__}:route", "fast": "fast"}

pytestmark = pytest.mark.filterwarnings("ignore::intentbench.core.errors.DataWarning")

# What the router answers to each case, as the tools now are.
ANSWERS = {}
noise = random.Random(0)


def route(text):
    """One answer in twenty is any tool at all."""
    is_random = noise.random() < RANDOM_ANSWERS
    return noise.choice(sorted(set(ANSWERS.values()))) if is_random else ANSWERS[text]


def offer(tools, cases, answers):
    listed = [
        {"name": name, "description": text, "input_schema": {}} for name, text in tools.items()
    ]
    Path("tools.json").write_text(json.dumps(listed, indent=2), encoding="utf-8")
    ANSWERS.clear()
    ANSWERS.update(
        {clean(text, "", 0): str(said) for (text, _), said in zip(cases, answers, strict=False)}
    )


def try_catalogue(descriptions, queries, seed):
    from benchmarks.gate.descriptions import REWORDINGS, Router, catalogue, edits, is_harmful

    chance = random.Random(seed)
    tools, cases, others = catalogue(descriptions, queries, chance)
    router, count = Router([text for text, _ in (*cases, *others)]), len(cases)
    with Path("cases.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "intent"), *cases])
    offer(tools, cases, before := router(tools))
    for name, model in GATES.items():
        intentbench.init("tools.json", test="cases.csv", name=name, model=model)
    for _ in range(RUNS_WITH_NO_EDIT):
        yield "no edit", {"router": not intentbench.gate("router").passed}
    for kind, edited in edits(tools, descriptions, chance, EDITS_OF_A_KIND):
        offer(edited, cases, after := router(edited))
        verdicts = {name: intentbench.gate(name) for name in GATES}
        alarms = {name: not each.passed for name, each in verdicts.items()}
        drop = fmean(
            int(before[at] == tool) - (after[at] == tool) for at, (_, tool) in enumerate(cases)
        )
        alarms |= {f"a drop of {limit:.1%}": drop >= limit for limit in FIXED_DROPS}
        if is_harmful([tool for _, tool in others], before[count:], after[count:]):
            yield "harmful", alarms
        elif kind in REWORDINGS:
            yield "harmless", alarms


@cache
def shares():
    """For each sort of edit and each check, the share that alarms."""
    split, alarmed = intentbench.load_split("toole"), defaultdict(list)
    descriptions = {each.intent: each.text for each in split.descriptions}
    # A query that is listed twice keeps one tool.
    rows = {row.text.strip(): row for row in split.test}
    queries = {
        name: [r.text.strip() for r in own] for name, own in by_intent(rows.values()).items()
    }
    for seed in track(range(CATALOGUES), "Editing catalogues", CATALOGUES):
        with TemporaryDirectory() as folder, chdir(folder):
            for sort, alarms in try_catalogue(descriptions, queries, seed):
                for check, alarm in alarms.items():
                    alarmed[sort, check].append(alarm)
    for key, each in sorted(alarmed.items()):
        print(*key, f"{sum(each)} of {len(each)}", sep=": ")
    return {key: fmean(each) for key, each in alarmed.items()}


@pytest.mark.parametrize(
    ("name", "sort", "check"),
    [
        target_case(REGISTRY, "descriptions-caught", "harmful", "router"),
        target_case(REGISTRY, "descriptions-caught-by-fast", "harmful", "fast"),
        target_case(REGISTRY, "descriptions-false-alarms", "harmless", "router"),
        target_case(REGISTRY, "descriptions-false-alarms-by-fast", "harmless", "fast"),
        target_case(REGISTRY, "descriptions-noise", "no edit", "router"),
    ],
)
def test_share_that_alarms(name, sort, check, bench):
    bench.target(name, shares()[sort, check])
