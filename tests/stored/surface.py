"""Lists what a release offers to programs. At a release, in its checkout:

python -m tests.stored.surface > tests/stored/vN/surface.json
"""

import dataclasses
import inspect
import json
import os
import pkgutil
import shutil
import subprocess
import sys
import typing
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory

import typer.main
from pydantic import BaseModel, TypeAdapter

import intentbench
from intentbench.cli.app import app
from intentbench.plugin import hooks

# Run in this order, beside the files of `v1`.
COMMANDS = (
    "run bot.csv --model tfidf --folds 2 --save new.json",
    "run example --model tfidf --max-wrong 0.5",
    "run example --model tfidf --dry-run",
    "show example/kumar-1-shot --rows",
    "list datasets",
    "list splits",
    "list models",
    "list tables",
    "table kumar2022/1",
    "compare run.json new.json",
    "audit bot.csv --test bot.csv --ignore suspect-label --ignore overlap",
    "init bot.csv --model tfidf --name second",
    "convert bot.csv bot.yml",
    "report bot.csv --out page.html --skip audit --skip curves --skip papers",
    "train bot.csv --model tfidf --out trained",
    "predict trained hello",
    "score answers.csv",
    "merge shard.json",
    "cache",
    "cache prune --dry-run",
)


def parameters(function):
    return [
        [name, each.kind.name, each.default is not each.empty]
        for name, each in inspect.signature(function).parameters.items()
    ]


def members(kind):
    """The public names that a class of ours declares, with a method's parameters."""
    if issubclass(kind, Enum):
        return dict.fromkeys(kind.__members__)
    found = {}
    for base in filter(is_ours, kind.__mro__):
        for name in {*vars(base), *vars(base).get("__annotations__", ())}:
            if not name.startswith(("_", "model_config", "model_post_init")):
                value = getattr(kind, name, None)
                found[name] = parameters(value) if inspect.isfunction(value) else None
    return dict(sorted(found.items()))


def is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("intentbench.")


def types_in(hint):
    if is_ours(hint):
        yield hint
    for argument in typing.get_args(hint):
        yield from types_in(argument)


def returned_types():
    """The exported classes, those that exported functions return, and those of their fields."""
    exported = [getattr(intentbench, name) for name in intentbench.__all__]
    waiting = list(filter(is_ours, exported))
    waiting += intentbench.IntentbenchError.__subclasses__()
    for function in filter(inspect.isfunction, exported):
        waiting += types_in(typing.get_type_hints(function).get("return"))
    seen = set()
    while waiting:
        if (kind := waiting.pop()) not in seen:
            seen.add(kind)
            hints = [
                each.fget.__annotations__.get("return")
                for each in vars(kind).values()
                if isinstance(each, property)
            ]
            if dataclasses.is_dataclass(kind) or issubclass(kind, BaseModel):
                hints += typing.get_type_hints(kind).values()
            waiting += [found for hint in hints for found in types_in(hint)]
    return seen


def flags(command=None, path="intentbench"):
    command = command or typer.main.get_command(app)
    options = [each for each in command.params if each.param_type_name == "option"]
    found = {path: sorted(flag for each in options for flag in each.opts)}
    for name, below in getattr(command, "commands", {}).items():
        found |= flags(below, f"{path} {name}")
    return found


def pytest_flags():
    found = []

    class Recorder:
        def getgroup(self, *_, **__):
            return self

        def addoption(self, *names, **_):
            found.extend(names)

        def addini(self, *_, **__):
            pass

    hooks.pytest_addoption(Recorder())
    return sorted(found)


def toml_fields():
    registry = type(intentbench.load_registry())
    found = {}
    for kind, hint in typing.get_type_hints(registry, include_extras=True).items():
        schema = TypeAdapter(typing.get_args(hint)[1]).json_schema()
        parts = [schema, *schema.get("$defs", {}).values()]
        found[kind] = sorted({name for part in parts for name in part.get("properties", {})})
    return found


def key_paths(value, path=""):
    if isinstance(value, list):
        return {found for each in value for found in key_paths(each, path)}
    if not isinstance(value, dict) or path.endswith(("packages", "details")):
        return {path}
    return {path}.union(*(key_paths(each, f"{path}.{key}") for key, each in value.items()))


def lay_out_project(folder):
    shutil.copytree(Path(__file__).with_name("v1"), folder, dirs_exist_ok=True)
    Path(folder, "project.toml").rename(Path(folder, "intentbench.toml"))
    Path(folder, "answers.csv").write_text("text,intent,predicted,confidence\nhi,a,a,1\nyo,b,a,1\n")


def json_keys():
    with TemporaryDirectory() as folder:
        lay_out_project(folder)
        found = {}
        for command in COMMANDS:
            printed = subprocess.run(
                [sys.executable, "-m", "intentbench", *command.split(), "--json"],
                cwd=folder,
                env=os.environ | {"INTENTBENCH_CACHE": f"{folder}/cache"},
                capture_output=True,
                check=False,
            )
            found[command] = sorted(key_paths(json.loads(printed.stdout)) - {""})
        return found


def surface():
    registry = intentbench.load_registry()
    functions = {name: getattr(intentbench, name) for name in intentbench.__all__}
    classes = {registry.model(name).import_path for name in registry.models}
    usable = ("datasets", "splits", "models", "papers", "tables", "published", "repositories")
    return {
        "exports": {name: each.__module__ for name, each in functions.items()},
        "functions": {n: parameters(f) for n, f in functions.items() if inspect.isfunction(f)},
        "types": {f"{t.__module__}:{t.__name__}": members(t) for t in returned_types()},
        "models": {
            path: sorted(n for n, *_ in parameters(pkgutil.resolve_name(path))) for path in classes
        },
        "entries": {kind: sorted(getattr(registry, kind)) for kind in usable},
        "toml": toml_fields(),
        "flags": flags(),
        "pytest_flags": pytest_flags(),
        "json": json_keys(),
    }


if __name__ == "__main__":
    lines = (
        f"  {json.dumps(f'{part} {name}')}: {json.dumps(value)}"
        for part, found in surface().items()
        for name, value in sorted(found.items() if isinstance(found, dict) else [("all", found)])
    )
    print("{\n" + ",\n".join(lines) + "\n}")
