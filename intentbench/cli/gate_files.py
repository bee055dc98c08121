"""What `intentbench gate` writes for CI: a summary, JUnit XML, a page and GitHub's annotations."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from intentbench.core.errors import IntentbenchError
from intentbench.data.edits import ChangeKind
from intentbench.data.outputs import Output
from intentbench.jobs.gate.api import OpenGate
from intentbench.jobs.gate.text import (
    error_markdown,
    gate_markdown,
    gate_text,
    headline,
    is_summary,
    summary,
)
from intentbench.jobs.gate.verdict import GateVerdict
from intentbench.render.listings import LISTED
from intentbench.render.tables import terminal_safe

if TYPE_CHECKING:
    from intentbench.jobs.report.page import Section

# What became of each gate, by its name.
Outcomes = Mapping[str, GateVerdict | IntentbenchError]
_JUNIT = re.compile(rb'<testsuite name="intentbench"')


class GateFiles:
    """The files that were asked for. They are checked first, and written at the end."""

    def __init__(
        self,
        summary: Path | None,
        junitxml: Path | None,
        report: Path | None,
        *,
        reads: Sequence[Path],
        quote: bool,
        overwrite: bool,
    ) -> None:
        self.outcomes: dict[str, GateVerdict | IntentbenchError] = {}
        self._summary, self._junit = (
            Output(path, reads=reads, is_earlier=kind, overwrite=overwrite) if path else None
            for path, kind in ((summary, is_summary), (junitxml, _JUNIT.match))
        )
        self._page, self._quote = None, quote
        self._sections: dict[str, list[Section]] = {}
        if report:
            from intentbench.jobs.report.page import page_output

            self._page = page_output(report, reads=reads, overwrite=overwrite)

    def add(self, opened: OpenGate, verdict: GateVerdict) -> None:
        self.outcomes[verdict.name] = verdict
        if self._page:
            from intentbench.jobs.report.gate import judged_gate_sections

            self._sections[verdict.name] = judged_gate_sections(opened, verdict)

    def write(self) -> None:
        errors = {n: e for n, e in self.outcomes.items() if isinstance(e, IntentbenchError)}
        verdicts = [each for each in self.outcomes.values() if isinstance(each, GateVerdict)]
        if self._summary:
            parts = [error_markdown(name, str(error)) for name, error in errors.items()]
            parts += [gate_markdown(verdict, quote=self._quote) for verdict in verdicts]
            self._summary.write_text(summary(parts))
        if self._junit:
            self._junit.write_text(junit(self.outcomes, quote=self._quote))
        if self._page:
            from intentbench.jobs.report.page import fill, page_text
            from intentbench.jobs.shards import Case

            cases = [Case(name=name, message=str(error)) for name, error in errors.items()]
            sections = [fill("cases.html", "cases", "Cases", cases=cases, stopped=False)] * bool(
                cases
            )
            for verdict in sorted(verdicts, key=lambda each: each.passed):
                sections += self._sections[verdict.name]
            self._page.write_text(page_text(sections))


def junit(outcomes: Outcomes, *, quote: bool = False) -> str:
    suite = ElementTree.Element("testsuite", name="intentbench", tests=str(len(outcomes)))
    for name, outcome in outcomes.items():
        case = ElementTree.SubElement(suite, "testcase", classname="gates", name=f"gate[{name}]")
        if isinstance(outcome, IntentbenchError):
            ElementTree.SubElement(case, "error", message=str(outcome)).text = str(outcome)
        elif outcome.passed:
            ElementTree.SubElement(case, "system-out").text = gate_text(outcome, quote=quote)
        else:
            failure = ElementTree.SubElement(case, "failure")
            failure.set("message", terminal_safe(headline(outcome)))
            failure.text = gate_text(outcome, quote=quote)
    for tag in ("failure", "error"):
        suite.set(f"{tag}s", str(len(suite.findall(f"*/{tag}"))))
    return ElementTree.tostring(suite, "unicode") + "\n"


def annotations(verdict: GateVerdict, project: Path) -> Iterator[str]:
    """GitHub's commands that mark lines. An alarm with no line marks the gate's entry."""
    lines = project.read_text("utf-8").split("\n")
    headings = (n for n, line in enumerate(lines, 1) if f"gates.{verdict.name}" in line)
    start, root = next(headings, 1), os.environ.get("GITHUB_WORKSPACE", ".")
    fields = {
        line.partition("=")[0].strip(): n for n, line in reversed([*enumerate(lines, 1)][start:])
    }

    def entry(message: str) -> str:
        """The line of the setting that the message names, or else the entry's heading."""
        named = re.search(r"(?:After the|checks less:)(?: its)? (\w+)", message)
        return f"{project}:{fields.get(named[1], start) if named else start}"

    named = {change: alarm for alarm in reversed(verdict.alarms) for change in alarm.changes}
    marks = []
    for each in verdict.culprits[:LISTED] if verdict.alarms else ():
        if each.change.kind is not ChangeKind.REMOVED:
            alarm = named.get(each.change, verdict.alarms[0])
            marks.append(("error", each.place, f"This row was {each.account}. {alarm.message}"))
    said = " ".join(message for *_, message in marks)
    starts = {c.change.source: c.place for c in verdict.culprits if c.place != verdict.data}
    marks += [
        (
            "error",
            (alarm.intent and starts.get(alarm.intent)) or entry(alarm.message),
            alarm.message,
        )
        for alarm in verdict.alarms[:LISTED]
        if alarm.message not in said
    ]
    marks += [("warning", c.place, f"This row was {c.account}.") for c in verdict.doubtful[:LISTED]]
    escapes = {character: f"%{ord(character):02X}" for character in "%\r\n:,"}
    for level, place, message in marks:
        file, _, line = re.sub(r"(?<=:1):\d+$", "", place).rpartition(":")  # less any column
        path = Path(os.path.relpath(file, root)).as_posix().translate(str.maketrans(escapes))
        yield f"::{level} file={path},line={line}::{terminal_safe(message).replace('%', '%25')}"
