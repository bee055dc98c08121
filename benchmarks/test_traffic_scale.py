"""A log of 100,000 distinct messages, against a tenth of it. Use an idle machine.

Each size has one cache. `traffic` starts cold, so its time includes encoding every message.
`discover` and `train` then find the vectors there, so their times are their own work's.
"""

import random
from itertools import product

import pytest

from benchmarks.processes import run_python
from benchmarks.test_scale import ACTIONS, THINGS
from intentbench.core.rows import Row
from intentbench.data.formats.writers import write_rows
from intentbench.encoders.encoder import load_encoder
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()
SMALL, LARGE = 10_000, 100_000
COMMANDS = ("traffic", "discover", "train")
# Messages of three or four words keep the encoder's share of the run short.
BEFORE = ["", "please ", "just ", "now ", "kindly ", "then ", "also ", "help "]
BETWEEN = ["my", "the", "our", "this", "that", "her", "his", "a"]


def made_up_messages(count):
    verbs = ACTIONS.replace("/", " ").split()
    parts = list(product(BEFORE, verbs, BETWEEN, THINGS.split()))
    return ["{}{} {} {}".format(*words) for words in random.Random(0).sample(parts, count)]


def made_up_bot():
    for thing, action in product(THINGS.split()[:6], ACTIONS.split()[:10]):
        for verb, owner in product(action.split("/"), BETWEEN[:5]):
            yield Row(f"i want to {verb} {owner} {thing}", f"{action.partition('/')[0]}_{thing}")


@pytest.fixture(scope="module")
def finish(tmp_path_factory):
    done = {}

    def finish(command, size):
        if (command, size) not in done:
            load_encoder().network.load()
            folder = tmp_path_factory.mktemp("log")
            log, bot = folder / "log.txt", folder / "bot.csv"
            log.write_text("\n".join(made_up_messages(size)), encoding="utf-8")
            write_rows(made_up_bot(), bot)
            flags = {
                "traffic": [log, "--bot", bot, "--sample", 200, "--out", folder / "sheet.csv"],
                "discover": [log, "--bot", bot],
                "train": [bot, "--traffic", log, "--out", folder / "model"],
            }
            for each in COMMANDS:
                arguments = [each, *flags[each]]
                done[each, size] = it = run_python(folder, "-m", "intentbench", *arguments)
                print(f"{each}, {size:,} messages: {it.seconds:.1f} s, {it.peak_gigabytes:.2f} GB")
        return done[command, size]

    return finish


def cases(figure):
    return [target_case(REGISTRY, f"{command}-scale-{figure}", command) for command in COMMANDS]


@pytest.mark.parametrize(("name", "command"), cases("time"))
def test_time_against_a_tenth_of_the_log(name, command, finish, bench):
    small, large = finish(command, SMALL), finish(command, LARGE)

    bench.target(name, large.seconds / small.seconds)


@pytest.mark.parametrize(("name", "command"), cases("memory"))
def test_peak_memory(name, command, finish, bench):
    bench.target(name, finish(command, LARGE).peak_gigabytes)
