from dataclasses import asdict
from typing import Annotated

import typer

from frugal_core.catalogue.discarding import discard
from frugal_core.catalogue.saved_runs import described
from frugal_core.cli.terminal import Json, print_json, print_table
from frugal_core.common.formatting import count, moment, shorten
from frugal_core.common.progress import tell
from frugal_core.rollouts.store import open_store


def runs(
    rename: Annotated[tuple[str, str] | None, typer.Option(metavar="ID NAME", help="Give a run another name.")] = None,
    delete: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Delete a run; repeatable. Its rollouts stay stored.")
    ] = None,
    discard_: Annotated[
        list[str] | None,
        typer.Option(
            "--discard", metavar="ID", help="Delete a run's rollouts, so that they are drawn anew; repeatable."
        ),
    ] = None,
    json: Json = False,
) -> None:
    """List the saved runs of solve, eval and trace, the latest first."""
    store = open_store()
    if rename:
        store.runs.rename(*rename)
    for id in discard_ or ():
        tell(f"Discarded {count(discard(id, store), 'rollout')} of {id}.")
    for id in delete or ():
        store.runs.delete(id)
    for problem in store.damage():
        tell(f"Warning: {problem}")
    listed = described(store)
    if json:
        print_json({"runs": [asdict(run) for run in listed]})
    else:
        rows = ((r.id, r.kind, moment(r.saved), r.status, shorten(r.title, 60), r.summary) for r in listed)
        print_table(("id", "kind", "saved", "status", "name", "what it holds"), rows, text=range(6))
