from pathlib import Path
from typing import Annotated

import typer

from frugal_core.anchors.strategies import resolve
from frugal_core.anchors.studies.running import unfinished_batches
from frugal_core.anchors.studies.study import Study, all_studies, delete_study, load_study, problems_of_rows
from frugal_core.cli.terminal import Json, NoCheck, print_json, print_table, progress_bar
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import count, percent, shorten
from frugal_core.common.progress import tell
from frugal_core.datasets.export import export_study
from frugal_core.reporting.cost_sentences import spending_sentence
from frugal_core.reporting.study_sentences import progress_sentence
from frugal_core.rollouts.monitor import Monitor

_STATUSES = ("done", "unfinished", "left out", "failed")


def studies(
    name: Annotated[str | None, typer.Argument(help="A study, to list its rows.")] = None,
    *,
    resume: Annotated[bool, typer.Option("--resume", help="Finish it, with the settings that it began with.")] = False,
    strategy: Annotated[Path | None, typer.Option(help="Your own FILE.py, if the study ran that.")] = None,
    export: Annotated[
        Path | None, typer.Option(help="Write its traces, tags and conditions below this folder.")
    ] = None,
    compact: Annotated[bool, typer.Option("--compact", help="Export without the rollouts' text.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Forget it. Its runs and rollouts stay.")] = False,
    no_check: NoCheck = False,
    json: Json = False,
) -> None:
    """List your studies, or resume, export or delete one. `frugal trace --file` begins one, or adds to it."""
    if name is None:
        if resume or export or delete:
            raise FrugalError("Say which study.")
        _list(json)
        return
    if delete and not (resume or export):
        delete_study(name)
        return
    if delete:
        raise FrugalError("Give --delete alone.")
    if resume:
        monitor = Monitor()
        trusted = resolve(str(strategy)) if strategy else None
        for batch in unfinished_batches(load_study(name), monitor, trusted, check=not no_check):
            with progress_bar(name) as progress:
                batch.select(progress)
                batch.run(progress)
        if spending := spending_sentence(monitor.purse):
            tell(spending)
    study = load_study(name)
    if export:
        export_study(study, export, compact)
        tell(f"Exported to {export}")
    _show(study, json)
    if resume and (failed := study.statuses["failed"]):
        raise FrugalError(f"{count(failed, 'question')} failed.")


def _counts(study: Study) -> dict[str, int]:
    return {"questions": len(study.rows)} | {status.replace(" ", "_"): study.statuses[status] for status in _STATUSES}


def _list(json: bool) -> None:
    found, problems = all_studies()
    for problem in problems:
        tell(f"Warning: {problem}")
    if json:
        print_json({"studies": [{"name": study.name, **_counts(study)} for study in found]})
    else:
        print_table(("name", "questions", *_STATUSES), ((study.name, *_counts(study).values()) for study in found))


def _show(study: Study, json: bool) -> None:
    if json:
        rows = [
            {"id": row.id, "question": row.given.question, "conditions": row.conditions, "status": row.status}
            | {"problem": problem, "runs": row.runs, "screened": row.rate, "reason": row.error or row.lacking}
            for row, problem in zip(study.rows, problems_of_rows(study.rows), strict=True)
        ]
        print_json({"name": study.name, **_counts(study), "rows": rows})
        return
    print(progress_sentence(study))
    cells = (
        (
            row.id,
            shorten(row.given.question, 40),
            row.status,
            len(row.runs),
            percent(row.rate, 0),
            row.error or row.lacking,
        )
        for row in study.rows
    )
    print_table(("id", "question", "status", "traces", "screened", "reason"), cells, text=(0, 1, 2, 5))
