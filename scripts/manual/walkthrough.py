"""Follows a tutorial as a reader would, and collects the output that the tutorial quotes.

Every `sh` block of the page is run. A comment marks a `text` block as the output of the `sh` block
before it, and gives it a name by which the README can quote it too:

    <!-- output red-gate from='Gate "' until='===' exit=1 -->

`from` and `until` cut the output at the first lines that start so. `exit` is the status that the
last command should have; every other command must exit with 0.
"""

import io
import os
import re
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from pathlib import Path
from unittest.mock import patch

import pytest

from intentbench.cli.app import main

from .markdown import CHECKOUT, read

_COMMANDS = r"^```sh\n(?P<commands>.*?)^```$"
_OUTPUT = r"^<!-- output (?P<marker>[^\n]*) -->\n```text\n(?P<quoted>.*?)^```$"
# One line, or a line that starts a here-document and that document.
_COMMAND = re.compile(r"[^\n]*<<'EOF'\n.*?\nEOF|[^\n]+", re.DOTALL)
PAGE_PORT = "5005"
SECONDS_TO_START = 120
ENVIRONMENT = {
    "COLUMNS": "80",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
    # intentbench is already imported, so pytest would warn that it cannot rewrite its asserts.
    "PYTEST_ADDOPTS": "--assert=plain --show-capture=no --color=no",
}


@dataclass
class Step:
    """One `sh` block of a tutorial, and what the page says of its output."""

    commands: list[str]
    name: str = ""
    marker: dict[str, str] = field(default_factory=dict)
    quoted: str = ""


def steps(page: str) -> list[Step]:
    found: list[Step] = []
    for block in re.finditer(f"{_COMMANDS}|{_OUTPUT}", read(page), re.DOTALL | re.MULTILINE):
        if block["commands"]:
            found.append(Step(_COMMAND.findall(block["commands"])))
        else:
            found[-1].name, *options = shlex.split(block["marker"])
            found[-1].marker = dict(option.split("=", 1) for option in options)
            found[-1].quoted = block["quoted"]
    return found


def with_outputs(page: str, outputs: dict[str, str]) -> str:
    """The page, with each marked block replaced by the output of its name."""

    def replace(block: re.Match[str]) -> str:
        output = outputs[block["marker"].split()[0]]
        return f"<!-- output {block['marker']} -->\n```text\n{output}```"

    return re.sub(_OUTPUT, replace, read(page), flags=re.DOTALL | re.MULTILINE)


def follow(tutorial: Iterable[Step]) -> dict[str, str]:
    """Run the steps under the working folder, which should be empty. Returns outputs by name."""
    # A reader starts in a clone, and copies the tutorial's files to a folder beside it.
    Path("intentbench").mkdir()
    for folder in ("example", "tutorial"):
        Path("intentbench", folder).symlink_to(CHECKOUT / folder)
    os.chdir("intentbench")
    outputs = {}
    with ExitStack() as servers, patch.dict(os.environ, ENVIRONMENT):
        port = _free_port()
        for step in tutorial:
            printed = ""
            for command in step.commands:
                status, output = _run(command.replace(PAGE_PORT, port), port, servers)
                expected = int(step.marker.get("exit", 0)) if command is step.commands[-1] else 0
                if status != expected:
                    raise AssertionError(f"{command}\nexited with {status}:\n{output}")
                printed += output
            if step.name:
                outputs[step.name] = _excerpt(printed, step)
    return outputs


def _run(command: str, port: str, servers: ExitStack) -> tuple[int, str]:
    """intentbench and pytest run in this process, which spares each the time of its imports."""
    program, *arguments = shlex.split(command.partition("\n")[0])
    with redirect_stdout(io.StringIO()) as output:
        match program, arguments:
            case "pip", ["install", *_]:
                return 0, ""
            case "cd", [folder]:
                os.chdir(folder)
                return 0, ""
            case "intentbench", ["serve", *_] if port in arguments:
                servers.enter_context(_serving(arguments, port))
                return 0, ""
            case "intentbench", _:
                with pytest.raises(SystemExit) as ended:
                    main(arguments)
                return ended.value.code, output.getvalue()
            case "pytest", _:
                return pytest.main(arguments), output.getvalue()
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, text=True, check=False)
    return done.returncode, done.stdout


def _free_port() -> str:
    """Stands in for the page's port, which another program may be using."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return str(listening.getsockname()[1])


@contextmanager
def _serving(arguments: list[str], port: str) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-m", "intentbench", *arguments]) as server:
        try:
            deadline = time.monotonic() + SECONDS_TO_START
            while not _is_listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise AssertionError("The tutorial's server did not start.")
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


def _is_listening(port: str) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", int(port))):
        return True
    return False


def _excerpt(printed: str, step: Step) -> str:
    start, end = step.marker.get("from", ""), step.marker.get("until")
    lines = dropwhile(lambda line: not line.startswith(start), printed.splitlines())
    kept = takewhile(lambda line: not (end and line.startswith(end)), lines)
    if not (text := "\n".join(map(str.rstrip, kept)).strip("\n")):
        raise AssertionError(f'No line of the output "{step.name}" starts with {start}:\n{printed}')
    return text + "\n"
