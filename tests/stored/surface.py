"""Lists the names that a release's manual shows. At a release, in its checkout:

python -m tests.stored.surface > tests/stored/surface.json

A returned class is listed under its function, since its own name and module are not public.
"""

import inspect
import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import typing
from pathlib import Path
from tempfile import TemporaryDirectory

import typer.main
from pydantic import TypeAdapter

import intentbench
from intentbench.cli.app import app
from intentbench.plugin import hooks

# Run in this order, beside the files of `v2`.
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
    "traffic log.txt --bot bot.csv --model tfidf --labels sheet.csv",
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


def members_given_by(name):
    """The members of an exported class, or of what an exported function returns."""
    exported = getattr(intentbench, name)
    if inspect.isclass(exported):
        return members(exported)
    kinds = list(types_in(typing.get_type_hints(exported).get("return")))
    # A subclass of a list also gives its items.
    bases = [base for kind in kinds for base in getattr(kind, "__orig_bases__", ())]
    kinds += [item for base in bases for item in types_in(base)]
    return {name: value for kind in kinds for name, value in members(kind).items()}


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
    shutil.copytree(Path(__file__).with_name("v2"), folder, dirs_exist_ok=True)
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
    pages = [Path("README.md"), *Path("docs").glob("*.md"), *Path("registry").rglob("*.toml")]
    manual = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    words = set(re.findall(r"\w+", manual))
    registry = intentbench.load_registry()
    exported = {name: getattr(intentbench, name) for name in intentbench.__all__}
    classes = {registry.model(name).import_path for name in registry.models}
    usable = ("datasets", "splits", "models", "papers", "tables", "published", "repositories")
    return {
        "functions": {n: parameters(f) for n, f in exported.items() if inspect.isfunction(f)},
        "members": {
            name: {member: v for member, v in members_given_by(name).items() if member in words}
            for name in exported
        },
        "paths": sorted(set(re.findall(r"\bintentbench(?:\.\w+){2,}(?::\w+|(?=\())", manual))),
        "models": {
            path: sorted(words & {name for name, *_ in parameters(pkgutil.resolve_name(path))})
            for path in classes
        },
        "entries": {kind: sorted(getattr(registry, kind)) for kind in usable},
        "toml": toml_fields(),
        "flags": flags(),
        "pytest_flags": pytest_flags(),
        "json": {
            command: [key for key in keys if set(key.split(".")[1:]) <= words]
            for command, keys in json_keys().items()
        },
    }


if __name__ == "__main__":
    lines = (
        f"  {json.dumps(f'{part} {name}')}: {json.dumps(value)}"
        for part, found in surface().items()
        for name, value in sorted(found.items() if isinstance(found, dict) else [("all", found)])
    )
    print("{\n" + ",\n".join(lines) + "\n}")
