"""The `frugal` command."""

import gc
import warnings
from collections.abc import Sequence

import typer

from frugal_core.cli import (
    branching,
    check,
    compare,
    download,
    evaluations,
    evolve,
    findings,
    followups,
    grade,
    measures,
    replay,
    report,
    rulings,
    runs,
    studies,
    tag,
    trace,
    tune,
    ui,
    whatif,
)
from frugal_core.common.errors import USER_ERRORS, describe
from frugal_core.common.progress import tell

app = typer.Typer(
    help="Spend language-model samples only where they change the conclusion.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    ui.ui,
    download.download,
    compare.compare,
    tune.tune,
    evolve.evolve,
    measures.measures,
    report.report,
    branching.solve,
    replay.replay,
    replay.calibrate,
    evaluations.evaluations,
    evaluations.probe,
    grade.grade,
    trace.trace,
    whatif.whatif,
    followups.alternatives,
    followups.resilience,
    followups.transplant,
    followups.links,
    check.check,
    rulings.rulings,
    runs.runs,
    studies.studies,
    findings.findings,
    findings.search,
    tag.tag,
):
    app.command()(command)
app.command("eval")(branching.evaluate)


def main(arguments: Sequence[str] | None = None) -> None:
    gc.freeze()  # Or each full collection, and the exit, would go through all that the libraries have loaded.
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(arguments, prog_name="frugal")
    except USER_ERRORS as error:
        tell(f"Error: {describe(error)}")
        raise SystemExit(1) from None
