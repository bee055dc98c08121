"""Puts edited bots through the gate, and finds the truth on rows that the gate never sees."""

import random
from collections import Counter
from dataclasses import dataclass, replace

from benchmarks.gate.edits import WELL_MEANT, WELL_MEANT_ASIDE, Editor
from intentbench.data.logs import Message
from intentbench.jobs.gate.bot import Bot
from intentbench.jobs.gate.judging import judge
from intentbench.jobs.gate.shortcut import old_replies_if_they_stand
from intentbench.jobs.gate.snapshot import snapshot
from intentbench.registry.gates import Gate
from intentbench.splits.split import Split

# An edit is harmful if it costs this much accuracy, or this share of an intent with enough rows.
HARM_OVERALL, HARM_IN_INTENT, ENOUGH_ROWS = 0.02, 0.25, 10
LINES_READ = 3
INNOCENT_ROWS = (5, 15)


@dataclass(frozen=True)
class Outcome:
    """`pointed` is whether the first lines named hold one at fault; `None` if none was written."""

    bot: str
    kind: str
    well_meant: bool
    harmful: bool
    alarms: list[str]
    alarms_with_traffic: list[str]
    pointed: bool | None


class GatedBot:
    """A bot with a baseline, and a gate at its default settings."""

    def __init__(self, registry, material, model="fast"):
        self.material = material
        self.held_out = [row.text for row in material.held_out]
        traffic = [Message(text, "log.txt", n) for n, text in enumerate(material.traffic, 1)]
        gate = Gate(data="bot.csv", model=model, traffic="log.txt")
        split = Split("bot.csv", material.rows)
        bot = Bot("proof", gate, registry.model(model), split, traffic=traffic)
        replies = bot.new.sit(*bot.questions, self.held_out, [row.text for row in material.spare])
        self.bot = replace(bot, baseline=snapshot(bot, replies, judge(bot, replies)))
        self.old = replies.whole

    def outcome(self, edit, seed):
        """With an odd seed, a mistaken edit comes among some right rows, as in a pull request."""
        material = self.material
        draw = random.Random(f"{material.name} {edit.__name__} {seed}")
        guesses = {row: self.old[row.text].intent for row in material.spare}
        mistakes = {row: guess for row, guess in guesses.items() if guess != row.intent}
        editor = Editor(material, mistakes, draw)
        if not (rows := edit(editor)):
            return None
        written, well_meant = set(rows) - set(material.rows), edit in WELL_MEANT + WELL_MEANT_ASIDE
        if seed % 2 and not well_meant:
            used = {row.text for row in rows}
            unused = [row for row in material.spare if row.text not in used]
            rows = rows + editor.several(unused, *INNOCENT_ROWS)
        rows = [replace(row, file="bot.csv", line=line) for line, row in enumerate(rows, 2)]

        bot = replace(self.bot, split=Split("bot.csv", rows))
        replies = bot.new.sit(*bot.questions, self.held_out)
        # As pytest would judge it.
        judged = old_replies_if_they_stand(bot) or replies
        with_traffic, alone = judge(bot, judged), judge(replace(bot, traffic=()), judged)
        named = {each.place for each in (alone.culprits or with_traffic.culprits)[:LINES_READ]}
        return Outcome(
            material.name,
            edit.__name__,
            well_meant,
            self._is_harmed(replies.whole),
            [alarm.message for alarm in alone.alarms],
            [alarm.message for alarm in with_traffic.alarms],
            any(row.place in named for row in rows if row in written) if written else None,
        )

    def _is_harmed(self, new):
        rows, lost = Counter(), Counter()
        for row in self.material.held_out:
            was_right, is_right = (each[row.text].intent == row.intent for each in (self.old, new))
            rows[row.intent] += 1
            lost[row.intent] += was_right - is_right
        return lost.total() >= HARM_OVERALL * rows.total() or any(
            lost[intent] >= HARM_IN_INTENT * count
            for intent, count in rows.items()
            if count >= ENOUGH_ROWS
        )


def tallies(outcomes):
    """For each figure of the proof, whether each edit that bears on it counts."""
    harmful = [each for each in outcomes if each.harmful]
    harmless = [each for each in outcomes if each.well_meant and not each.harmful]
    caught = [each for each in harmful if each.alarms_with_traffic]
    return {
        "caught": [bool(each.alarms) for each in harmful],
        "caught-with-traffic": [bool(each.alarms_with_traffic) for each in harmful],
        "false-alarms": [bool(each.alarms) for each in harmless],
        "false-alarms-with-traffic": [bool(each.alarms_with_traffic) for each in harmless],
        "lines-named": [each.pointed for each in caught if each.pointed is not None],
    }
