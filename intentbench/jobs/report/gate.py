"""A gate on the page: its data, its bot's answers, why it failed and which lines to look at."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from intentbench.core.errors import DataWarning
from intentbench.data.edits import Label
from intentbench.engine.cache import Provenance
from intentbench.engine.evaluation import Evaluation, Trial
from intentbench.jobs.gate.api import OpenGate
from intentbench.jobs.gate.text import next_steps
from intentbench.jobs.gate.verdict import GateVerdict
from intentbench.jobs.report.page import Section, fill
from intentbench.jobs.report.request import OTHER_SETTINGS, Subject
from intentbench.jobs.report.sections import audit_section, model_section
from intentbench.jobs.report.study import Study
from intentbench.metrics.comparison import Pair
from intentbench.metrics.summary import Summary, summarise
from intentbench.models.handle import suited


@dataclass(frozen=True)
class Move:
    """The users' messages that the old bot answered with `old`, and the new one with `new`.

    `messages` has each different one with its number of repeats, the commonest first. `sure` is
    how many messages the old bot was sure were `old`, repeats included.
    """

    old: Label
    new: Label
    messages: Sequence[tuple[Pair, int]]
    sure: int

    @property
    def size(self) -> int:
        return sum(repeats for _, repeats in self.messages)


def gate_run(subject: Subject, verdict: GateVerdict) -> Summary:
    """The answers that a gate judged, scored as a run. A gate keeps no times and no provenance."""
    unknown = Provenance(
        model=verdict.model, model_class="", settings_digest="", seed=0, packages={}, details={}
    )
    bot = subject.gate.bot if subject.gate else None
    assert bot is not None
    trial = Trial(0, verdict.answers, len(bot.split.train), 0, (), False, unknown, split=bot.split)
    entry = suited(verdict.model, bot.model, bot.split)
    how = subject.threshold or 0.0, [trial], bot.fold_count, entry, bot.gate.perturb
    # The verdict has warned of the same rows.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return summarise(Evaluation(verdict.data, verdict.model, *how))


def beside_gate(run: Evaluation, gated: Summary) -> Evaluation:
    """The run, changed so that a model's name has one accuracy on the page.

    The gate's own model takes the answers that the gate judged, since a service may answer
    otherwise when it is asked again. With other settings, it is another model and is renamed.
    """
    if run.model != gated.model:
        return run
    if run.entry != gated.evaluation.entry:
        return replace(run, model=run.model + OTHER_SETTINGS)
    first, *others = run.trials
    judged = {each.row: each for each in gated.evaluation.trials[0].answers}
    answers = [replace(judged[each.row.unperturbed], row=each.row) for each in first.answers]
    return replace(run, trials=[replace(first, answers=answers), *others])


def judged_gate_sections(opened: OpenGate, verdict: GateVerdict) -> list[Section]:
    """The sections on a gate that was judged: its verdict, its model and its data."""
    if not (bot := opened.bot):
        return [gate_section(f"gate-{opened.name}", verdict)]
    study, subject = Study(opened.project.registry), Subject.of_gate(opened)
    run = gate_run(subject, verdict)
    return [
        gate_section(f"gate-{bot.name}", verdict, subject),
        model_section(f"bot-{bot.name}", run, study.advice(run), subject),
        audit_section(f"audit-{bot.name}", subject, study.audit(bot.split)),
    ]


def gate_section(anchor: str, verdict: GateVerdict, subject: Subject | None = None) -> Section:
    """The gate's verdict, in the words that the terminal uses."""
    broken = verdict.comparison.broken if verdict.comparison else ()
    return fill(
        "gate.html",
        anchor,
        f"Gate “{verdict.name}”",
        verdict.data,
        verdict=verdict,
        warnings=list(map(subject.with_commands if subject else str, verdict.warnings)),
        first_culprit=next(iter(verdict.culprits), None),
        broken=[pair for pair in broken if not pair.is_relabelled],
        relabelled=[pair for pair in broken if pair.is_relabelled],
        moves=moves(verdict.replay.pairs),
        steps=next_steps(verdict),
    )


def moves(replayed: Sequence[Pair]) -> list[Move]:
    """The replayed messages whose answer changed, by old and new intent, the most first."""
    sure = Counter(pair.old_intent for pair in replayed)
    repeats = Counter(pair.row.text for pair in replayed)
    routes: dict[tuple[Label, Label], dict[str, Pair]] = defaultdict(dict)
    for pair in replayed:
        if not pair.is_right:
            routes[pair.old_intent, pair.answer].setdefault(pair.row.text, pair)
    found = []
    for (old, new), pairs in routes.items():
        texts = sorted(pairs, key=lambda text: -repeats[text])
        found.append(Move(old, new, [(pairs[text], repeats[text]) for text in texts], sure[old]))
    return sorted(found, key=lambda move: -move.size)
