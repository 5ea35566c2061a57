import re
from typing import Annotated

import typer

from frugal_core.cli.terminal import Json, print_json, print_table
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import shorten
from frugal_core.live.record import Record
from frugal_core.live.records import find_record
from frugal_core.live.reviews import Agreement, reviews, rule
from frugal_core.rollouts.store import open_store


def rulings(
    run: Annotated[str, typer.Argument(help="The id of a run with a judge. `frugal runs` lists them.")],
    *,
    own: Annotated[
        list[str] | None,
        typer.Option(
            "--rule", metavar="CHUNK.ROLLOUT=RULING", help="Your own ruling; repeatable. Empty takes it back."
        ),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
    json: Json = False,
) -> None:
    """Read a judge's rulings and reasons, overrule it, and see how often you agree."""
    store = open_store()
    if not (saved := find_record(run, store)):
        raise FrugalError(f"There is no saved run {run}. `frugal runs` lists them.")
    for given in own or ():
        if not (parts := re.fullmatch(r"(\d{1,9})\.(\d{1,9})=(.*)", given)):
            raise FrugalError(f"Can't apply --rule {given}. Write CHUNK.ROLLOUT=RULING, as in 3.0=no.")
        rule(saved.experiment, (int(parts[1]), int(parts[2])), parts[3].strip() or None, store)
    show_rulings(saved, limit, json)


def show_rulings(record: Record, most: int, json: bool) -> None:
    found = reviews(record.experiment, open_store())
    agreement = Agreement.of(found)
    if json:
        listed = [review._asdict() for review in found[:most]]
        print_json({"id": record.id, "judged": len(found), **agreement._asdict(), "rulings": listed})
        return
    rows = (
        (f"{r.chunk}.{r.rollout}", r.judge or "none", r.yours or "", shorten(r.reply, 400), shorten(r.reason, 200))
        for r in found[:most]
    )
    print_table(("rollout", "judge", "yours", "reply", "the judge’s words"), rows, text=(1, 2, 3, 4))
    print(agreement, f"To give one: frugal rulings {record.id} --rule CHUNK.ROLLOUT=RULING")
