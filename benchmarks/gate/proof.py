"""Puts edited bots through the gate, and finds the truth on rows that the gate never sees."""

import random
from collections import Counter
from dataclasses import dataclass, replace

from benchmarks.gate.edits import WELL_MEANT, Editor
from intentbench.core.rows import Row
from intentbench.data.logs import Message
from intentbench.engine.experiment import Experiment
from intentbench.jobs.gate.bot import GatedBot
from intentbench.jobs.gate.evidence import Evidence, Replay, gather, questions
from intentbench.jobs.gate.project import Base
from intentbench.jobs.gate.rules import alarms_of
from intentbench.jobs.gate.verdict import find_culprits
from intentbench.registry.gates import Gate
from intentbench.splits.split import Split

# An edit is harmful if it costs this much accuracy, or this share of an intent with enough rows.
HARM_OVERALL, HARM_IN_INTENT, ENOUGH_ROWS = 0.02, 0.25, 10
# A team's bot is not the model that the gate trains.
TEAMS_MODEL = "tfidf"
LINES_READ = 3
INNOCENT_ROWS = (5, 15)


@dataclass(frozen=True)
class Edited:
    """One edit of a bot: what the gate saw of it, the rows that it wrote, and whom it harmed."""

    bot: str
    kind: str
    well_meant: bool
    harms_ours: bool
    harms_teams: bool
    written: set[Row]
    evidence: Evidence

    def outcome(self):
        without_log = replace(self.evidence.new, traffic=())
        alone = replace(self.evidence, new=without_log, replay=Replay())
        alarms, with_traffic = alarms_of(alone), alarms_of(self.evidence)
        culprits = find_culprits(self.evidence, alarms or with_traffic)[:LINES_READ]
        pointed = any(each.change.row in self.written for each in culprits)
        return Outcome(
            self.bot,
            self.kind,
            self.well_meant,
            self.harms_ours,
            self.harms_teams,
            [alarm.message for alarm in alarms],
            [alarm.message for alarm in with_traffic],
            pointed if self.written else None,
        )


@dataclass(frozen=True)
class Outcome:
    """`pointed` is whether the first lines named hold one at fault; `None` if none was written."""

    bot: str
    kind: str
    well_meant: bool
    harms_ours: bool
    harms_teams: bool
    alarms: list[str]
    alarms_with_traffic: list[str]
    pointed: bool | None


class Team:
    """A bot on its base branch, with a gate at its default settings."""

    def __init__(self, registry, material):
        self.material, self.teams_model = material, registry.model(TEAMS_MODEL)
        self.held_out = [row.text for row in material.held_out]
        traffic = [Message(row.text, "log.txt", n) for n, row in enumerate(material.traffic, 1)]
        gate = Gate(data="bot.csv", traffic="log.txt")
        split = Split("bot.csv", material.rows)
        self.bot = GatedBot("proof", gate, registry.model(gate.model), split, traffic)
        self.old = self.bot.ask([*self.held_out, *(row.text for row in material.spare)]).whole
        self.teams_old = self._teams_answers(split)

    def edited(self, edit, seed):
        """With an odd seed, a mistaken edit comes among some right rows, as in a pull request."""
        material = self.material
        draw = random.Random(f"{material.name} {edit.__name__} {seed}")
        guesses = {row: self.old[row.text].intent for row in material.spare}
        mistakes = {row: guess for row, guess in guesses.items() if guess != row.intent}
        editor = Editor(material, mistakes, draw)
        if not (rows := edit(editor)):
            return None
        written, well_meant = set(rows) - set(material.rows), edit in WELL_MEANT
        if seed % 2 and not well_meant:
            used = {row.text for row in rows}
            unused = [row for row in material.spare if row.text not in used]
            rows = rows + editor.several(unused, *INNOCENT_ROWS)
        rows = [replace(row, file="bot.csv", line=line) for line, row in enumerate(rows, 2)]

        base = Base("main", self.bot.gate, replace(self.bot, traffic=()))
        new = replace(self.bot, split=Split("bot.csv", rows), earlier=self.bot)
        now = new.ask([*questions(new, base), *self.held_out])
        return Edited(
            material.name,
            edit.__name__,
            well_meant,
            self._is_harmed(self.old, now.whole),
            self._is_harmed(self.teams_old, self._teams_answers(new.split)),
            written,
            gather(base, new, now),
        )

    def _teams_answers(self, split):
        asking = Experiment.asking(split, TEAMS_MODEL, self.teams_model, self.held_out)
        return asking.run().predictions

    def _is_harmed(self, old, new):
        rows, lost = Counter(), Counter()
        for row in self.material.held_out:
            was_right, is_right = (each[row.text].intent == row.intent for each in (old, new))
            rows[row.intent] += 1
            lost[row.intent] += was_right - is_right
        return lost.total() >= HARM_OVERALL * rows.total() or any(
            lost[intent] >= HARM_IN_INTENT * count
            for intent, count in rows.items()
            if count >= ENOUGH_ROWS
        )


def tallies(outcomes):
    """For each figure of the proof, whether each edit that bears on it counts."""
    harmful = [each for each in outcomes if each.harms_ours]
    harmless = [each for each in outcomes if each.well_meant and not each.harms_ours]
    caught = [each for each in harmful if each.alarms_with_traffic]
    return {
        "caught": [bool(each.alarms) for each in harmful],
        "caught-with-traffic": [bool(each.alarms_with_traffic) for each in harmful],
        "caught-for-another-model": [bool(each.alarms) for each in outcomes if each.harms_teams],
        "false-alarms": [bool(each.alarms) for each in harmless],
        "false-alarms-with-traffic": [bool(each.alarms_with_traffic) for each in harmless],
        "lines-named": [each.pointed for each in caught if each.pointed is not None],
    }
