"""The time and memory of every command, and the time of its Python function. Use an idle machine.

The bot is ArBanking77, which is in Arabic, and on which no speed was tuned. Each case starts with
its texts' vectors cached and no result, unless it is marked as cold. `serve` has a benchmark of
its own.
"""

import csv
import random
import shutil
from collections import defaultdict
from contextlib import chdir
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pytest

import intentbench
from benchmarks.processes import run_python
from intentbench.core.rows import Row
from intentbench.data.formats.writers import write_rows
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.render.tables import render

REGISTRY = bundled_registry()
USUAL, LARGE = 1100, 11_000
# Times are given against this one, which is a single training.
REFERENCE = "train --threshold 0"
GATE = "gate, after one added row"
COLD_RUN, COLD_ROBUSTNESS = "run, cold", "run --perturb robustness, cold"
# A shared machine changes speed. So these run three times, each after the reference, and the
# medians count.
REPEATED = ("run --model tfidf", "report", GATE)
# Each case's command and function, in the order in which they can be run. The log has a fifth as
# many messages as the bot has rows.
CASES = {
    COLD_RUN: ("run bot.csv --save old.json", None),
    REFERENCE: (
        "train bot.csv --threshold 0 --out model",
        "train('bot.csv', 'model', threshold=0)",
    ),
    "run": ("run bot.csv", "run('bot.csv')"),
    "train": ("train bot.csv --out model", "train('bot.csv', 'model')"),
    "show": ("show bot.csv", "load_split('bot.csv')"),
    "convert": ("convert bot.csv bot.yml", "convert('bot.csv', 'other.yml')"),
    "audit": ("audit bot.csv --fail-on never", "audit('bot.csv')"),
    "run --model tfidf": ("run bot.csv --model tfidf", "run('bot.csv', 'tfidf')"),
    "compare": ("compare old.json old.json", "compare('old.json', 'old.json')"),
    "score": ("score scored.csv", "score('scored.csv')"),
    "predict --file, cold": (
        "predict model --file log.txt",
        "predict('model', open('log.txt', encoding='utf-8').readlines())",
    ),
    "traffic, cold": ("traffic log.txt --bot bot.csv --sample 200 --out sheet.csv", None),
    "traffic": ("traffic log.txt --bot bot.csv", "traffic('log.txt', 'bot.csv')"),
    "discover": ("discover log.txt --bot bot.csv", "discover('log.txt', 'bot.csv')"),
    "train --labels": (
        "train bot.csv --traffic log.txt --labels sheet.csv --out model",
        "train('bot.csv', 'model', traffic='log.txt', labels='sheet.csv')",
    ),
    COLD_ROBUSTNESS: ("run bot.csv --perturb robustness", None),
    "run --perturb robustness": (
        "run bot.csv --perturb robustness",
        "run('bot.csv', perturb='robustness')",
    ),
    "report": ("report bot.csv --out report.html", "write_report('bot.csv', out='report.html')"),
    "list": ("list datasets", "list_entries('datasets')"),
    "schema": ("schema", "schema()"),
    "cache": ("cache", "cache_usage()"),
    "table": ("table kumar2022/1", "table('kumar2022/1')"),
    "init": ("init bot.csv", "init('bot.csv', folder='another-project')"),
    GATE: ("gate", "gate()"),
}
TIMED_CALL = """
import time, warnings, intentbench
warnings.simplefilter("ignore")
started = time.perf_counter()
intentbench.{call}
print(time.perf_counter() - started)
"""


def fill_in(sheet, truth):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [header, *([i, t, truth.get(t, ""), *r] for i, t, _, *r in rows)]
        )


def time_cases(size):
    rows = [
        Row(" ".join(r.text.split()), r.intent) for r in intentbench.load_split("arbanking77").train
    ]
    rows = random.Random(0).sample(sorted(set(rows), key=repr), size + size // 5 + 4)
    bot, log, spare = rows[:size], rows[size:-4], rows[-4:]
    write_rows(bot, Path("bot.csv"))
    Path("log.txt").write_text("\n".join(row.text for row in log), encoding="utf-8")
    with Path("scored.csv").open("w", encoding="utf-8", newline="") as file:
        scored = ((row.text, row.intent, bot[at // 2].intent, 0.5) for at, row in enumerate(bot))
        csv.writer(file).writerows([("text", "intent", "predicted", "confidence"), *scored])
    Path("another-project").mkdir()
    cache, results = Path("cache").absolute(), Path("cache/results")

    def afresh(case, *arguments):
        """From no results. A gate has those of `init`, and a row that is new to the cache."""
        shutil.rmtree(results, ignore_errors=True)
        if case == GATE:
            shutil.copytree("after-init", results)
            write_rows([*bot, spare.pop()], Path("bot.csv"))
        return run_python(cache, *arguments, folder=Path.cwd())

    # The encoder is downloaded and converted once, which is no part of any command's work.
    afresh(
        None, "-m", "intentbench", "train", "example", "--model=fast-multilingual", "--out=model"
    )
    commands, functions = defaultdict(list), {}
    for name, (_, call) in CASES.items():
        for each in [REFERENCE, name] * 3 if name in REPEATED else [name]:
            commands[each].append(afresh(each, "-m", "intentbench", *CASES[each][0].split()))
        functions[name] = call and float(afresh(name, "-c", TIMED_CALL.format(call=call)).output)
        if name == "traffic, cold":
            fill_in(Path("sheet.csv"), {row.text: row.intent for row in log})
        if name == "init":
            shutil.copytree(results, "after-init")
    return commands, functions


@cache
def seconds(size):
    with TemporaryDirectory() as folder, chdir(folder):
        commands, functions = time_cases(size)
    found = {name: median(each.seconds for each in runs) for name, runs in commands.items()}
    lines = [
        [
            name,
            f"{found[name]:.1f} s",
            f"{found[name] / found[REFERENCE]:.1f}",
            f"{call:.1f} s" if call else "",
            f"{max(each.peak_gigabytes for each in commands[name]):.2f} GB",
        ]
        for name, call in functions.items()
    ]
    print(f"\n{render([f'{size:,} rows', 'command', 'ratio', 'function', 'memory'], lines)}")
    return found


@pytest.mark.parametrize(
    ("name", "case", "size"),
    [
        target_case(REGISTRY, "commands-report-usual", "report", USUAL),
        target_case(REGISTRY, "commands-report-large", "report", LARGE),
        target_case(REGISTRY, "commands-tfidf-large", "run --model tfidf", LARGE),
        target_case(REGISTRY, "commands-gate-large", GATE, LARGE),
    ],
)
def test_time_against_one_training(name, case, size, bench):
    bench.target(name, seconds(size)[case] / seconds(size)[REFERENCE])


@pytest.mark.parametrize("name", [target_case(REGISTRY, "commands-robustness-large")])
def test_robustness_against_encoding_its_texts(name, bench):
    """The encoding is what the same command saves when the vectors are cached."""
    cold, warm = (seconds(LARGE)[each] for each in (COLD_ROBUSTNESS, "run --perturb robustness"))

    bench.target(name, cold / (cold - warm))
