"""Runs a project's gates, and records the alarms that their author accepts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from intentbench.core.errors import (
    InputError,
    choose,
    counted,
)
from intentbench.core.rows import Row, normalise
from intentbench.data.edits import ChangeKind
from intentbench.data.logs import Message
from intentbench.data.outputs import Output
from intentbench.engine.resolving import split_inputs
from intentbench.engine.tasks import PlannedTraining, plan_tasks
from intentbench.jobs.gate.alarms import Alarm
from intentbench.jobs.gate.baseline import Acceptance, Baseline, short_digest
from intentbench.jobs.gate.bot import GatedBot, Guesses
from intentbench.jobs.gate.evidence import (
    Evidence,
    answers_to_keep,
    gather,
    old_experiments,
    questions,
    replayed_texts,
)
from intentbench.jobs.gate.privacy import redacted, redacting
from intentbench.jobs.gate.project import NO_GATE, Base, NoBaseError, Project, read_bot
from intentbench.jobs.gate.router import allowance
from intentbench.jobs.gate.verdict import (
    GateVerdict,
    changed_settings,
    find_culprits,
    impossible_requirements,
    judge,
)
from intentbench.metrics.intents import intent_scores
from intentbench.registry.catalogue import Registry
from intentbench.registry.gates import baseline_name
from intentbench.registry.loading import load_registry
from intentbench.support.digest import digest
from intentbench.support.progress import announce


def gate(
    name: str | None = None,
    *,
    update: bool = False,
    registry: Registry | None = None,
    against: str | None = None,
) -> GateVerdict:
    """Compare a bot with its base branch, as `intentbench gate` does, and return the verdict.

    `name` is a gate of the nearest `intentbench.toml`, and may be left out if there is only one.
    `against` names another branch or commit to compare with. `update` accepts the alarms, and
    rewrites the baseline. A failed gate raises nothing: look at the verdict's `passed`.
    """
    project = Project.open(registry or load_registry(), against)
    name = choose(name, project.names, "gate", NO_GATE)
    return OpenGate.read(project, name, update=update).run()


@dataclass(frozen=True)
class OpenGate:
    """A gate with its files read. `bot` is `None` if the gate was deleted.

    `alarms` say why there is nothing to compare, and `warnings` arose while reading.
    """

    project: Project
    name: str
    update: bool
    recorded: Baseline | None
    bot: GatedBot | None = None
    base: Base | None = None
    alarms: Sequence[Alarm] = ()
    warnings: Sequence[str] = ()

    @classmethod
    def read(cls, project: Project, name: str, *, update: bool = False) -> "OpenGate":
        """Raises `InputError` if the gate's data, log, baseline or requirements are unusable."""
        opened = cls(project, name, update, Baseline.open(project.baseline_path(name), mend=update))
        if name not in project.registry.gates:
            alarm = Alarm("loosened", "The gate was deleted.", f"Restore [gates.{name}].")
            return replace(opened, alarms=[alarm])
        base, alarms = None, []
        with redacting(project.registry.gates[name]) as found:
            bot = read_bot(project.registry, name)
            try:
                base = project.base(bot, opened.recorded)
                bot = replace(bot, earlier=base.bot, traffic=[*bot.traffic, *base.bot.traffic])
                bot = base.baseline.lent_to(bot) if base.baseline else bot
            except NoBaseError as error:
                alarms.append(Alarm("unchecked", str(error), ""))
            if not bot.is_reproducible and base and not opened.recorded:
                message = f"{baseline_name(name)} is gone, and the next change will need it."
                alarms.append(Alarm("unchecked", message, ""))
            if problems := list(impossible_requirements(bot)):
                place = f"{project.file}: [gates.{name}]"
                raise InputError("\n".join(f"{place} {problem}" for problem in problems))
        if not (bot.handle.learns or bot.split.test or bot.traffic):
            found.append(
                f"{bot.gate.model} does not learn here, so it may know {bot.gate.data} by heart "
                "and pass however it is broken. Give it rows that it has not seen, with --test (in "
                f"{project.file.name}, `test`), or a log, with --traffic. If it has never seen "
                f"{bot.gate.data}, that file will do as the test set."
            )
            if update:
                raise InputError(found[-1])
        return replace(opened, bot=bot, base=base, alarms=alarms, warnings=found)

    def trainings(self) -> list[PlannedTraining]:
        """The trainings that scoring the present rows needs."""
        experiments = self.bot.experiments(questions(self.bot, self.base)) if self.bot else {}
        planned = plan_tasks([task for each in experiments.values() for task in each.tasks])
        return [replace(each, data=f"gate {self.name}") for each in planned]

    def run(self) -> GateVerdict:
        """Train and judge. On an update, also accept the alarms and write the baseline."""
        bot, evidence, guesses = self.bot, None, Guesses()
        verdict = GateVerdict(self.name, str(self.project.file), "", 0, {}, (), ())
        if bot:
            allowed, asked = 0, questions(bot, self.base)
            if bot.is_router:
                old = old_experiments(self.base, bot) if self.base else ()
                allowed = allowance(bot, [*bot.experiments(asked).values(), *old])
            elif bot.traffic and bot.handle.is_metered:
                announce(_requests(bot, self.base))
            private: list[Row | Message] = [*bot.traffic, *bot.split.test]
            private += self.base.bot.split.test if self.base else ()
            with redacting(bot.gate, private) as found:
                guesses = bot.ask(asked)
                evidence = gather(self.base, bot, guesses, allowed) if self.base else None
            guesses = evidence.guesses if evidence else guesses
            verdict = judge(bot, guesses, evidence)
            every = dict.fromkeys([*self.warnings, *found, *verdict.warnings])
            verdict = replace(verdict, warnings=[redacted(e, bot.gate, private) for e in every])
        verdict = replace(verdict, alarms=[*self.alarms, *verdict.alarms])
        if self.update:
            return self._updated(verdict, evidence, guesses)
        return self._less_accepted(verdict, evidence)

    def _updated(
        self, verdict: GateVerdict, evidence: Evidence | None, guesses: Guesses
    ) -> GateVerdict:
        bot, verdict, accepted = self.bot, verdict.after_update(), []
        if self.project.is_held(self.name):
            accepted = [self._acceptance(alarm, evidence) for alarm in verdict.accepted]
            # A named base may itself be merged later, and will then need its own again.
            accepted += self.project.spent(self.name) if self.project.against else ()
        elif not self.base:
            verdict = replace(verdict, accepted=[])
        baseline = Baseline.empty(accepted=accepted)
        if bot:
            if not (self.recorded or self.project.is_held(self.name)):
                _refuse_chance(verdict, len(bot.split.intents))
            traffic = answers_to_keep(bot, self.base, guesses)
            baseline = Baseline.of(bot, verdict.answers, accepted=accepted, traffic=traffic)
        reads = split_inputs(bot.split) if bot else ()
        output = Output(self.project.baseline_path(self.name), reads=reads, overwrite=True)
        output.write_text(baseline.text())
        return verdict

    def _less_accepted(self, verdict: GateVerdict, evidence: Evidence | None) -> GateVerdict:
        """Set aside the alarms that this change's author accepted, unless they have grown since."""
        if not (verdict.alarms and self.recorded and self.project.is_held(self.name)):
            return verdict
        spent = self.project.spent(self.name)
        given = [each for each in self.recorded.accepted if each not in spent]
        alarms, accepted = list[Alarm](), list[Alarm]()
        for alarm in verdict.alarms:
            is_covered = bool(given) and self._acceptance(alarm, evidence).is_within(given)
            (accepted if is_covered and alarm.can_be_accepted else alarms).append(alarm)
        culprits = find_culprits(evidence, alarms or accepted) if evidence else ()
        return replace(verdict, alarms=alarms, accepted=accepted, culprits=culprits)

    def _acceptance(self, alarm: Alarm, evidence: Evidence | None) -> Acceptance:
        changes, inputs = list(alarm.changes), ""
        behind: list[object] = [normalise(pair.row.text) for pair in alarm.lost]
        if evidence and alarm.lost:
            behind += changed_settings(evidence)
            changes += [
                change
                for change in evidence.edit.changes
                if alarm.intent is None
                or (change.source == alarm.intent and change.kind is not ChangeKind.ADDED)
            ]
        behind += [(c.kind, normalise(c.row.text), c.source, c.row.intent) for c in changes]
        if evidence and evidence.base.stored is None and evidence.new.can_be_remade:
            inputs = short_digest([_content(evidence.base.bot), _content(evidence.new)])
        elif self.bot and alarm in self.alarms:
            # Nothing was compared, so what is accepted is the whole bot as it is.
            behind.append(_content(self.bot))
        return Acceptance(
            kind=alarm.kind,
            intent=alarm.intent,
            message=alarm.message,
            against=self.project.commit.sha[:12] if self.project.commit else "",
            inputs=inputs,
            covers=" ".join(sorted(set(map(short_digest, behind or [alarm.message])))),
        )


def _content(bot: GatedBot) -> str:
    parts = bot.split.train, bot.split.test
    rows = [sorted((row.text, row.intent or "") for row in part) for part in parts]
    log = sorted(message.text for message in bot.traffic)
    described = [each.content for each in bot.split.descriptions]
    return digest(rows, described, log, bot.gate.model_dump(mode="json"), bot.settings_digest)


def _refuse_chance(verdict: GateVerdict, intents: int) -> None:
    """A bot that is no better than chance cannot get worse, so its gate would always pass."""
    scores = [each for each in intent_scores(verdict.answers) if each.intent and each.rows]
    if scores and fmean(each.recall or 0 for each in scores) <= 1 / intents:
        raise InputError(
            f"{verdict.model} is no better than chance on {verdict.data}, with an accuracy of "
            f"{verdict.metrics['accuracy']:.1%}, so no gate could see it get worse. Check the "
            "model, and that it names the intents as the data does."
        )


def _requests(bot: GatedBot, base: Base | None) -> str:
    different = len({message.text for message in bot.traffic})
    return (
        f"Replaying {bot.gate.traffic} takes {counted(len(replayed_texts(bot, base)), 'request')} "
        f"to {bot.gate.model}, for a log of {counted(different, 'different message')}. Set the "
        'gate\'s "traffic_limit" to send fewer.'
    )
