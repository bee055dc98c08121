"""A bot of 150,000 utterances and 1,000 intents, against a tenth of it. Use an idle machine."""

import random
from itertools import islice, product

import pytest

from benchmarks.processes import run_python
from intentbench.core.rows import Row
from intentbench.data.formats.writers import write_rows
from intentbench.encoders.encoder import load_encoder
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()
EXAMPLES = 150
SMALL, LARGE = 100, 1000
MISLABELLED = 0.02

ACTIONS = """cancel/stop renew/extend move/transfer print/download share/forward pause/suspend
    find/locate upgrade/improve rename/relabel verify/confirm delete/erase copy/duplicate
    unlock/unblock insure/protect repair/fix translate/localise archive/store sign/approve
    dispute/contest split/divide merge/combine hide/conceal track/follow replace/swap
    explain/clarify"""
THINGS = """order invoice card ticket booking policy loan parcel licence account contract voucher
    receipt passport playlist calendar router subscription mortgage prescription timetable photo
    reminder deposit warranty quote refund visa lease pension payslip survey permit coupon wallet
    portfolio membership donation appointment report"""
OPENINGS = (
    "please|can you|i want to|how do i|help me|i need to|is it possible to|could i|let me|"
    "we would like to|show me how to|i tried to|where can i|am i allowed to|just"
)
OWNERS = "my|the|our|this|that old|my new|her|his last|a|their second"
ENDINGS = (
    "today|by friday|right now|from my phone|online|for me|again|next week|before i leave|"
    "in the app|without calling|at once|this month|if you can|for free|from abroad|tonight|"
    "as agreed|at the branch|on the website"
)


def made_up_bot(intents):
    draw = random.Random(0)
    kinds = list(islice(product(THINGS.split(), ACTIONS.split()), intents))
    for thing, action in kinds:
        parts = (OPENINGS.split("|"), action.split("/"), OWNERS.split("|"), [thing])
        for words in draw.sample(list(product(*parts, ENDINGS.split("|"))), EXAMPLES):
            meant = draw.choice(kinds) if draw.random() < MISLABELLED else (thing, action)
            yield Row(" ".join(words), f"{meant[1].partition('/')[0]}_{meant[0]}")


@pytest.fixture(scope="module")
def finish(tmp_path_factory):
    """Each size has one cache, so `run` alone pays for the embeddings, which grow linearly."""
    folders = {intents: tmp_path_factory.mktemp("bot") for intents in (SMALL, LARGE)}
    done = {}

    def finish(command, intents):
        if (command, intents) not in done:
            load_encoder().network.load()
            if command != "run":
                finish("run", intents)
            folder = folders[intents]
            write_rows(list(made_up_bot(intents)), folder / "bot.csv")
            flags = {"audit": ["--fail-on=never"], "report": ["--out", folder / "page.html"]}
            arguments = [command, folder / "bot.csv", *flags.get(command, [])]
            done[command, intents] = it = run_python(folder, "-m", "intentbench", *arguments)
            print(f"{command}, {intents} intents: {it.seconds:.1f} s, {it.peak_gigabytes:.2f} GB")
        return done[command, intents]

    return finish


def cases(figure):
    commands = ("run", "audit", "report")
    return [target_case(REGISTRY, f"scale-{command}-{figure}", command) for command in commands]


@pytest.mark.parametrize(("name", "command"), cases("time"))
def test_time_against_a_tenth_of_the_bot(name, command, finish, bench):
    small, large = finish(command, SMALL), finish(command, LARGE)

    bench.target(name, large.seconds / small.seconds)


@pytest.mark.parametrize(("name", "command"), cases("memory"))
def test_peak_memory(name, command, finish, bench):
    bench.target(name, finish(command, LARGE).peak_gigabytes)
