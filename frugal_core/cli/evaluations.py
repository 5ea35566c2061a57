"""`evaluations` and `probe`, which read evaluations that exist."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from frugal_core.api import answering
from frugal_core.backends.model import Model
from frugal_core.branching.comparing import breakdown, compare_evaluations
from frugal_core.branching.evaluation import Evaluation
from frugal_core.catalogue.evaluations import open_evaluation
from frugal_core.cli.flags import with_flags
from frugal_core.cli.terminal import Json, print_json, print_table, progress_bar
from frugal_core.common.formatting import decimal, percent, points
from frugal_core.reporting import table_files
from frugal_core.reporting.branching_sentences import comparison_sentence, evaluation_sentence

_SOURCE = "A file from `eval --export`, or an id from `runs`."
_FIGURES = ("questions", "accuracy", "low", "high", "branches", "tokens", "cut off")


def _figures(row: dict[Any, Any]) -> list[object]:
    shares = [percent(row[name]) for name in ("accuracy", "low", "high")]
    return [row["questions"], *shares, f"{row['mean_branches']:.1f}", f"{row['mean_tokens']:,.0f}", row["cut_off"]]


def breakdown_fields(evaluation: Evaluation, columns: Sequence[str]) -> dict[str, object]:
    return {"by": {by: table_files.to_records(breakdown(evaluation, by)) for by in columns}}


def print_breakdown(evaluation: Evaluation, columns: Sequence[str]) -> None:
    for by in columns:
        print_table((by, *_FIGURES), ((r["group"], *_figures(r)) for r in breakdown(evaluation, by).to_dict("records")))


def evaluations(
    sources: Annotated[list[str], typer.Argument(metavar="FILE_OR_ID...", help=_SOURCE)],
    *,
    by: Annotated[list[str] | None, typer.Option(help="Break each down by type, level or any column.")] = None,
    json: Json = False,
) -> None:
    """Show evaluations, and compare them with the first on the questions that they share."""
    opened = {source: open_evaluation(source) for source in sources}
    table = compare_evaluations(opened) if len(opened) > 1 else None
    if json:
        listed = [each.summary() | breakdown_fields(each, by or ()) for each in opened.values()]
        print_json({"evaluations": listed, "comparison": None if table is None else table_files.to_records(table)})
        return
    for source, evaluation in opened.items():
        print(f"{source}: {evaluation_sentence(evaluation)}")
        print_breakdown(evaluation, by or ())
    if table is not None:
        rows = (
            (row["evaluation"], *_figures(row), *(points(row[name]) for name in ("gain", "gain_low", "gain_high")))
            for row in table.to_dict("records")
        )
        print_table(("evaluation", *_FIGURES, "gain, points", "low", "high"), rows)
        print(comparison_sentence(table))


@with_flags
def probe(
    source: Annotated[str, typer.Argument(metavar="FILE_OR_ID", help=_SOURCE)], *, json: Json = False, model: Model
) -> None:
    """Test what predicts that more branches change the answer, and fit a probe on a static evaluation's prompts."""
    with progress_bar("Probe") as progress:
        trial = answering.fit_probe(open_evaluation(source), model, progress=progress)
    if json:
        print_json({"probe": trial.probe, "predictors": table_files.to_records(trial.table)})
        return
    rows = (
        (row["target"], row["questions"], row["predictor"], *(decimal(row[n], 2) for n in ("auroc", "low", "high")))
        for row in trial.table.to_dict("records")
    )
    print_table(("to predict that", "true of", "predictor", "AUROC", "low", "high"), rows, text=(0, 2))
    print(
        f"0.5 is chance, and the probe's figures are cross-validated. To use it: --mode prefill --probe {trial.probe}"
    )
