import sys
from pathlib import Path
from typing import Annotated

import typer

from frugal_core.analysis.evidence import Evidence
from frugal_core.analysis.groups import with_effects
from frugal_core.analysis.sentences import Sentences
from frugal_core.catalogue.downloads.published import PUBLISHED, download_rates
from frugal_core.catalogue.downloads.rollouts import plan_rollouts
from frugal_core.catalogue.votes import MODELS, download_votes
from frugal_core.cli.terminal import print_table, progress_bar
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import count, size
from frugal_core.common.progress import tell
from frugal_core.readers.loading import read_traces
from frugal_core.readers.questions import BENCHMARKS, download_benchmark


def download(
    name: Annotated[str | None, typer.Argument(help=" | ".join([*PUBLISHED, "votes", *BENCHMARKS]))] = None,
    ids: Annotated[list[int] | None, typer.Option("--id", help="A problem or scenario; repeat for more.")] = None,
    rollouts: Annotated[bool, typer.Option("--rollouts", help="Every rollout, not only the rates: gigabytes.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask before a large download.")] = False,
    list_: Annotated[bool, typer.Option("--list", help="Only list what exists.")] = False,
) -> None:
    """Get published data, and print the folder that holds it."""
    rows = [(key, ", ".join(data.models), " ".join(map(str, data.ids))) for key, data in PUBLISHED.items()]
    rows += [("votes", f"{benchmark}: {', '.join(models)}", "") for benchmark, models in MODELS.items()]
    rows += [(benchmark, "questions and answers", "") for benchmark in BENCHMARKS]
    if name and name not in (names := dict.fromkeys(row[0] for row in rows)):
        raise FrugalError(f"There is no download called {name!r}. Choose from {', '.join(names)}.")
    if list_ or name is None:
        print_table(("name", "contents", "ids"), (row for row in rows if name in (None, row[0])), text=(0, 1, 2))
        return
    if rollouts:
        print(_rollouts(name, ids or [], yes))
        return
    with progress_bar(f"Downloading {name}") as progress:
        if name in PUBLISHED:
            place, warning = download_rates(name, ids or (), progress)
            if warning:
                tell(f"Warning: {warning}")
            # They are cached, so that findings open at once.
            with_effects(Sentences.of(read_traces(place).traces, Evidence(), progress), progress)
        else:
            place = download_votes(progress) if name == "votes" else download_benchmark(name)
    print(place)


def _rollouts(name: str, ids: list[int], yes: bool) -> Path:
    plan = plan_rollouts(name, ids)
    tell(f"{size(plan.bytes)} to download, in {count(len(plan.files), 'file')}. Only a small part stays on disk.")
    if plan.files and not yes and sys.stdin.isatty():
        typer.confirm("Go on?", abort=True, err=True)
    with progress_bar(f"Downloading {name}") as progress:
        problems = plan.run(progress)
    for problem in problems:
        tell(f"Warning: {problem}")
    if not plan.folder.exists():
        raise FrugalError("The download held none of these traces.")
    return plan.folder
