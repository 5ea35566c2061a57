import shlex
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from frugal_core.cli.flags import with_flags
from frugal_core.cli.terminal import Json, finish, progress_bar
from frugal_core.cli.trace_options import LiveOptions, opened
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import count
from frugal_core.common.keys import key_of
from frugal_core.common.privacy import shareable_model_name
from frugal_core.common.progress import tell
from frugal_core.followups.arms import WhatIf
from frugal_core.followups.batches import EditRow, account_of_edits, keep_batch, name_after
from frugal_core.followups.edit_rows import conditions_in, edit_in
from frugal_core.followups.edits import Edit
from frugal_core.followups.whatif import what_if
from frugal_core.live.followup_context import FollowUpContext
from frugal_core.readers.questions import QuestionFile
from frugal_core.readers.records import at
from frugal_core.reporting.followup_sentences import what_if_note, what_if_sentence, what_if_warnings
from frugal_core.rollouts.batch import only
from frugal_core.traces.problems import problems_of


@with_flags
def whatif(
    question: Annotated[str | None, typer.Argument()] = None,
    *,
    chunk: Annotated[
        int | None, typer.Option(help="The sentence's number, from 0, as `trace --dry-run` lists it.")
    ] = None,
    replace: Annotated[str | None, typer.Option(metavar="TEXT", help="Write this in its place.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Take it out.")] = False,
    insert: Annotated[str | None, typer.Option(metavar="TEXT", help="Write this after it.")] = None,
    json: Json = False,
    live: LiveOptions,
) -> None:
    """Edit a sentence, and sample both versions until the difference is clear. --file takes a table of edits."""
    if live.what.file and (file := live.file()):
        if chunk is not None or replace is not None or delete or insert is not None:
            raise FrugalError("With --file, the edits are in its columns chunk, replace, delete and insert.")
        _batch(question, live.what.file, file, live, json)
        return
    if chunk is None:
        raise FrugalError("Say which sentence, with --chunk N.")
    given, edit = live.one(question), Edit.of(chunk, replace, delete, insert)
    resampler = opened(live.spec(), given.account)
    with progress_bar("What if") as progress:
        result = only(resampler.follow_up([(given, partial(what_if, edit=edit))], progress))
    _tell(result, json)
    finish(_fields(result), resampler.monitor, json)


def _batch(question: str | None, path: Path, file: QuestionFile, live: LiveOptions, json: bool) -> None:
    def work(context: FollowUpContext, edit: Edit) -> tuple[str, WhatIf]:
        return key_of(context.experiment.id, repr(edit)), what_if(context, edit)

    rows, tasks = live.what.questions(question, file, live.scoring.gold), []
    for number, row in enumerate(rows, 1):
        with at(f"Edit {number}"):
            tasks.append((live.given(row), partial(work, edit=edit_in(row))))
    name, kept, listed = live.what.study or name_after(path), list[EditRow](), list[dict[str, object]]()
    resampler = opened(live.spec(), account_of_edits(name))
    with progress_bar("Edits") as progress:
        results = resampler.follow_up(tasks, progress)
    problems = problems_of([row.listed for row in rows])
    for row, problem, done in zip(rows, problems, results, strict=True):
        about = {"question": row.text, "row_id": row.id, "conditions": conditions_in(row)}
        if isinstance(done, FrugalError):
            tell(f"Skipped edit {len(listed) + 1}: {done}")
            listed.append(about | {"error": str(done)})
            continue
        id, result = done
        _tell(result, json)
        listed.append(about | _fields(result))
        conditions = {"edit": result.edit.kind, "model": shareable_model_name(result.model)} | conditions_in(row)
        kept.append(
            EditRow(
                id,
                row.text,
                str(result.edit),
                effect=result.effect,
                low=result.low,
                high=result.high,
                samples=result.samples,
                conditions=conditions,
                problem=problem,
                is_cut_short=result.status != "finished",
            )
        )
    if kept:
        keep_batch(name, kept, path, listed={(row.text, str(edit_in(row))) for row in rows})
        tell(f"To group them: frugal findings {shlex.quote(name)} --by COLUMN")
    finish({"study": name, "edits": listed}, resampler.monitor, json)
    if failed := len(rows) - len(kept):
        raise FrugalError(f"{failed} of {count(len(rows), 'edit')} had to be skipped.")


def _tell(result: WhatIf, json: bool) -> None:
    if not json:
        print(f"{result.edit}. {what_if_sentence(result)} {what_if_note(result)}")
    for warning in what_if_warnings(result):
        tell(f"Warning: {warning}")


def _fields(result: WhatIf) -> dict[str, object]:
    names = ("sentence", "before", "after", "effect", "low", "high", "samples", "left_out", "ending", "unlikely")
    return {name: getattr(result, name) for name in names} | {
        "status": result.status,
        "edit": asdict(result.edit),
        "warnings": what_if_warnings(result),
    }
