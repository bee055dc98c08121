"""`intentbench cache`."""

import re
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from intentbench.cli import options as flags
from intentbench.cli.output import print_json, say, warn_if_given
from intentbench.core.errors import InputError

if TYPE_CHECKING:
    from intentbench.jobs.cache import CacheUsage

app = typer.Typer(invoke_without_command=True)


@app.callback()
def cache(context: typer.Context, as_json: flags.Json = False) -> None:
    """Show the cache's size, or prune it.

    Example: intentbench cache prune --max-size 2GB
    """
    from intentbench.jobs.cache import cache_usage

    if context.invoked_subcommand is None:
        _print("The cache holds", cache_usage(), as_json=as_json)
    else:
        warn_if_given(f"before {context.invoked_subcommand}: put it after", json=as_json)


@app.command()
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
    _print("Would remove" if dry_run else "Removed", removed, as_json=as_json)


def _bytes(size: str) -> int:
    """Parse a size. Pydantic alone would refuse `2G`, and read `1,5GB` as one byte."""
    from pydantic import ByteSize, TypeAdapter

    found = re.fullmatch(r"\s*(\d*\.?\d+)\s*([kmgt]i?)?b?\s*", size, re.IGNORECASE)
    if not found:
        raise InputError(f'--max-size {size}: is not a size. Write it as "500MB" or "1.5GB".')
    return TypeAdapter(ByteSize).validate_python(f"{found[1]}{found[2] or ''}B")


def _print(heading: str, usage: "list[CacheUsage]", *, as_json: bool) -> None:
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
