from pathlib import Path
from typing import Annotated

import typer

from frugal_core.api import traces
from frugal_core.catalogue.replies import read_replies
from frugal_core.cli.columns import Answers, Column, column_map
from frugal_core.cli.terminal import Json, print_json
from frugal_core.common.progress import tell

_CUT_OFF = traces.Grade(None, False, "cut off")  # As in a live vote, where such a branch abstains.


def grade(
    file: Annotated[Path, typer.Argument(help="A table with text and gold, and perhaps choices or the question.")],
    json: Json = False,
    column: Column = None,
    answers: Answers = None,
) -> None:
    """Extract each text's answer and compare it with the gold one."""
    for reply in read_replies(file, column_map(column), answers):
        if reply.skipped:
            tell(f"Skipped {reply.place}: {reply.skipped}.")
            if json:  # Scripts pair the lines with their own rows.
                print_json({"answer": None, "correct": None})
            continue
        result = _CUT_OFF if reply.cut_off else traces.grade(reply.text, reply.gold, reply.choices)
        if json:
            print_json({"answer": result.answer, "correct": result.correct})
        else:
            print(f"{reply.place}: {'right' if result.correct else 'wrong'}, {result.answer or 'none'} ({result.rule})")
