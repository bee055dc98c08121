"""docs/commands.md: every command and option, from the text of `--help`."""

import inspect
from collections.abc import Callable, Iterator
from enum import EnumType
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.models import ArgumentInfo, ParameterInfo

from intentbench.cli.app import app
from intentbench.plugin import hooks

from .markdown import page, table

INTRODUCTION = """\
# Commands and options

This page has what `intentbench COMMAND --help` prints, and the [options for pytest](#pytest).
[Running intentbench](reference.md) has what all commands share, such as the meaning of DATA and of
each exit status."""
READING = "Reading files"
HEADER = ("Argument or option", "Default", "Meaning")

Command = Callable[..., None]


def commands_page() -> str:
    return page("the commands' help texts", _blocks())


def _blocks() -> Iterator[str]:
    commands = dict(_commands(app))
    yield INTRODUCTION
    yield table(
        ["Command", "Does"],
        (
            [f"[`{name}`](#{name.replace(' ', '-')})", _paragraphs(command)[0]]
            for name, command in commands.items()
        ),
    )
    for name, command in commands.items():
        yield f"## `{name}`"
        for paragraph in _paragraphs(command):
            example = paragraph.removeprefix("Example: ")
            yield paragraph if example == paragraph else f"```sh\n{example}\n```"
        yield table(HEADER, _options(command, reading=False))
        if any(_options(command, reading=True)):
            yield "It also takes the [options for reading files](#reading-files)."
    yield f"## {READING}"
    yield "[Data formats](formats.md#options) says when each is needed."
    yield table(HEADER, _options(commands["show"], reading=True))
    yield "## pytest"
    yield "[Running intentbench](reference.md#pytest) says how pytest runs the cases."
    options = _PytestOptions()
    hooks.pytest_addoption(options)
    yield table(HEADER, options.rows)


def _commands(group: typer.Typer, prefix: str = "") -> Iterator[tuple[str, Command]]:
    for command in group.registered_commands:
        yield prefix + (command.name or command.callback.__name__), command.callback
    for inner in group.registered_groups:
        yield prefix + inner.name, inner.typer_instance.registered_callback.callback
        yield from _commands(inner.typer_instance, f"{prefix}{inner.name} ")


def _paragraphs(command: Command) -> list[str]:
    return [" ".join(each.split()) for each in inspect.getdoc(command).split("\n\n")]


def _options(command: Command, *, reading: bool) -> Iterator[list[str]]:
    """Read from the function's signature, since what typer builds from it varies by version."""
    for parameter in inspect.signature(command).parameters.values():
        if parameter.annotation is typer.Context:
            continue
        kind, info = _declared(parameter)
        if (info.rich_help_panel == READING) is reading:
            usage = _usage(parameter.name, kind, info)
            yield [f"`{usage}`", _default(parameter.default), info.help or ""]


def _declared(parameter: inspect.Parameter) -> tuple[Any, ParameterInfo]:
    if get_origin(parameter.annotation) is Annotated:
        return get_args(parameter.annotation)
    is_required = parameter.default is parameter.empty
    return parameter.annotation, typer.Argument() if is_required else typer.Option()


def _usage(name: str, kind: Any, info: ParameterInfo) -> str:
    value = info.metavar or _choices(kind)
    if isinstance(info, ArgumentInfo):
        return value or name.upper()
    # Inside `Annotated`, an option's first argument is its flag, but typer stores it as `default`.
    flag = info.default if isinstance(info.default, str) else f"--{name.replace('_', '-')}"
    return flag if kind is bool else f"{flag} {value or flag.rpartition('-')[2].upper()}"


def _choices(kind: Any) -> str:
    if isinstance(kind, EnumType):
        return "|".join(each.value for each in kind)
    return "".join(map(_choices, get_args(kind)))


def _default(value: object) -> str:
    is_plain = isinstance(value, str | int | float) and not isinstance(value, bool)
    return f"`{value}`" if is_plain and value != "" else ""


class _PytestOptions:
    """Stands in for pytest's parser, and keeps a line for each option that it is given."""

    def __init__(self) -> None:
        self.rows: list[list[str]] = []

    def getgroup(self, *_: object) -> "_PytestOptions":
        return self

    def addoption(self, flag: str, **given: Any) -> None:
        value = given.get("metavar") or "|".join(given.get("choices", ()))
        usage = f"{flag} {value}".strip()
        self.rows.append([f"`{usage}`", _default(given.get("default")), given["help"]])
