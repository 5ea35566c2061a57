"""Results go to standard output, and everything else to standard error."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import rich.progress
import typer
from rich import box
from rich.console import Console
from rich.table import Table

from frugal_core.backends.model import Model
from frugal_core.common.formatting import size
from frugal_core.common.progress import Progress, tell
from frugal_core.reporting.cost_sentences import spending_sentence
from frugal_core.rollouts.monitor import Monitor

Json = Annotated[bool, typer.Option("--json", help="Print JSON only.")]
NoCheck = Annotated[
    bool,
    typer.Option("--no-check", help="Don't first test a server: its weights, its sampling, and that it continues."),
]


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], text: Sequence[int] = (0,)) -> None:
    """Columns are numbers, set right, but for those in `text`."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="left" if number in text else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 160).print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line for each tenth of the work, and at least one a minute."""
    columns = (
        *rich.progress.Progress.get_default_columns(),
        rich.progress.TextColumn("{task.fields[words]}", markup=False),
    )
    with rich.progress.Progress(*columns, console=Console(stderr=True), disable=not sys.stderr.isatty()) as bar:
        task, tenths, told = bar.add_task(title, total=None, words=""), set[int](), time.monotonic()

        def report(done: float, total: float, words: str) -> None:
            nonlocal told
            tenth = int(10 * done / max(total, 1))
            if not bar.disable:
                bar.update(task, completed=done, total=total, words=words)
            elif tenth not in tenths or time.monotonic() - told > 60:
                tenths.add(tenth)
                told = time.monotonic()
                tell(f"{title}: {done / max(total, 1):.0%} {words}")

        try:
            yield report
        except KeyboardInterrupt:
            tell("Stopped. What had arrived is kept, and the same command resumes.")
            raise


def announce_download(model: Model) -> None:
    if needed := model.download_bytes():
        tell(f"Downloading {model.resolved()}: {size(needed)}. Press Ctrl-C to stop.")


def finish(fields: dict[str, Any], monitor: Monitor, json: bool) -> None:
    """End live work: tell what it has spent, and for --json print that with its fields and all its warnings."""
    if spending := spending_sentence(monitor.cost_limit):
        tell(spending)
    if json:
        money = {"spent": monitor.cost_limit.spent, "total_spent": monitor.cost_limit.total}
        print_json(fields | money | {"warnings": [*monitor.warnings, *fields.get("warnings", ())]})
