"""The commands on intentbench's own files: `list`, `cache`, `merge` and `schema`."""

import json
import os
import re
from collections import Counter
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import FAILED, print_json, say, warn_if_given
from intentbench.core.errors import InputError

if TYPE_CHECKING:
    from intentbench.jobs.cache import CacheUsage

cache_app = typer.Typer(invoke_without_command=True)


class EntryKind(StrEnum):
    DATASETS = "datasets"
    SPLITS = "splits"
    MODELS = "models"
    TABLES = "tables"


def list_entries(
    kind: Annotated[EntryKind, typer.Argument(help="What to list.")], as_json: flags.Json = False
) -> None:
    """List the known datasets, splits, models or tables, including your project's.

    Example: intentbench list models
    """
    from intentbench.jobs import browse

    entries = browse.list_entries(kind)
    if as_json:
        print_json(entries)
    else:
        say(browse.entries_text(entries))


@cache_app.callback()
def cache(context: typer.Context, as_json: flags.Json = False) -> None:
    """Show the cache's size, or prune it.

    Example: intentbench cache prune --max-size 2GB
    """
    from intentbench.jobs.cache import cache_usage

    if context.invoked_subcommand is None:
        _print_usage("The cache holds", cache_usage(), as_json=as_json)
    else:
        warn_if_given(f"before {context.invoked_subcommand}: put it after", json=as_json)


@cache_app.command()
def prune(
    unused_days: Annotated[
        float | None,
        typer.Option(metavar="DAYS", help="Remove files unused for this many days."),
    ] = None,
    max_size: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Shrink to this size, least recently used first."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Remove files of any age.")] = False,
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            "--kind",
            help='Remove only this kind of file. "replies" and "runs" are kept unless named.',
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would be removed.")
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Remove cached files that can be made again: by default, those unused for 30 days.

    Example: intentbench cache prune --all --kind checkpoints
    """
    from intentbench.jobs.cache import prune_cache

    if everything and (unused_days is not None or max_size is not None):
        raise InputError(
            "--all removes everything, whatever --unused-days or --max-size says, so nothing was "
            "removed. Give either --all or a limit."
        )
    removed = prune_cache(
        unused_days=0 if everything else unused_days,
        max_bytes=None if max_size is None else _bytes(max_size),
        kinds=kinds or (),
        dry_run=dry_run,
    )
    _print_usage("Would remove" if dry_run else "Removed", removed, as_json=as_json)


def _bytes(size: str) -> int:
    """Parse a size. Pydantic alone would refuse `2G`, and read `1,5GB` as one byte."""
    from pydantic import ByteSize, TypeAdapter

    found = re.fullmatch(r"\s*(\d*\.?\d+)\s*([kmgt]i?)?b?\s*", size, re.IGNORECASE)
    if not found:
        raise InputError(f'--max-size {size}: is not a size. Write it as "500MB" or "1.5GB".')
    return TypeAdapter(ByteSize).validate_python(f"{found[1]}{found[2] or ''}B")


def _print_usage(heading: str, usage: "list[CacheUsage]", *, as_json: bool) -> None:
    from rich.filesize import decimal

    from intentbench.render.tables import render
    from intentbench.support.cache import cache_root

    total = sum(each.bytes for each in usage)
    if as_json:
        print_json({"folder": str(cache_root()), "bytes": total, "kinds": list(map(asdict, usage))})
        return
    say(f"{heading} {decimal(total)} in {cache_root()}")
    if rows := [[e.kind, f"{e.files:,}", f"{e.bytes / 1e6:,.1f}"] for e in usage if e.files]:
        say("\n" + render(["kind", "files", "MB"], rows))


def merge(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="The shards' files, or folders that hold them.")
    ] = None,
    record: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also save the runs behind papers' tables in DIR."),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """Join the results of `pytest --ib-shard K/N`. Exits with 1 if a case failed.

    Example: intentbench merge artifacts/
    """
    from intentbench.jobs.shards import merge_shards
    from intentbench.render.tables import cases_table, terminal_safe

    merged = merge_shards(*paths or (), record_to=record)
    cases = merged.cases
    if not merged.runs:
        warn_if_given("on these shards, which hold no table cell's run", record=record)
    if as_json:
        print_json(
            {"passed": merged.passed, "cases": list(map(dict, cases)), "runs": len(merged.runs)}
        )
    else:
        rows = [[case.name, case.measured, case.expected, case.status] for case in cases]
        say(cases_table(rows))
        for case in filter(lambda case: case.failed, cases):
            lines = [f"FAILED {case.name}", *case.message.splitlines()]
            say("\n" + "\n".join(map(terminal_safe, lines)))
        counts = sorted(Counter(case.status for case in cases).items())
        say("\n" + ", ".join(f"{count:,} {status}" for status, count in counts))
    if not merged.passed:
        raise typer.Exit(FAILED)


def schema(
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write it to this file, and say how to use it."),
    ] = None,
    overwrite: flags.Overwrite = False,
    as_json: Annotated[
        bool, typer.Option("--json", help='With --out, print {"out", "directive"} as JSON.')
    ] = False,
) -> None:
    """Print the JSON Schema with which editors complete and check intentbench.toml.

    Example: intentbench schema --out .intentbench.schema.json
    """
    from intentbench.data.outputs import Output
    from intentbench.registry.loading import PROJECT_FILE, SCHEMA_FILE, find_project_file

    text = SCHEMA_FILE.read_text(encoding="utf-8")
    if out is None:
        say(text.rstrip())
        return
    is_a_copy = re.compile(rb'\{[^{]*"title":\s*"intentbench\.toml"').match
    Output(out, reads=(), is_earlier=is_a_copy, overwrite=overwrite).write_text(text)
    project = find_project_file(Path()) or Path(PROJECT_FILE)
    directive = f"#:schema ./{quote(Path(os.path.relpath(out, project.parent)).as_posix())}"
    if as_json:
        say(json.dumps({"out": str(out), "directive": directive}))
    else:
        say(f"Wrote {out}. Make this the first line of {project}:\n\n{directive}")
