"""Puts edited bots through the gate, at its default settings."""

import random
from dataclasses import replace

from benchmarks.gate.edits import set_aside
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.judging import judge
from intentbench.registry.gates import Gate
from intentbench.splits.loading import Data
from intentbench.splits.split import Split


class GatedBot:
    """A dataset's training part, with a baseline."""

    def __init__(self, registry, data):
        self.rows, self.spare = set_aside(Data(registry, data).split().train)
        gate = Gate(data=data)
        bot = Bot("proof", gate, registry.model(gate.model), Split(data, self.rows))
        self.bot = replace(bot, baseline=bot.snapshot(bot.ask()))

    def edited(self, edit, seed):
        draw = random.Random(f"{edit.__name__} {seed}")
        rows = edit(self.rows, self.spare, draw)
        return replace(self.bot, split=replace(self.bot.split, train=rows))

    def verdict(self, edit, seed):
        bot = self.edited(edit, seed)
        return judge(bot, bot.ask())
