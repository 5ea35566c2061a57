import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Literal

import typer

from frugal_core.anchors.budget import Budget
from frugal_core.anchors.evaluation.tuning import Goal
from frugal_core.anchors.replay_sampler import Order
from frugal_core.anchors.strategies import STRATEGIES
from frugal_core.anchors.target import Target, TargetKind
from frugal_core.backends.model import Model
from frugal_core.cli import strategy_options as options
from frugal_core.cli.columns import Column
from frugal_core.cli.flags import with_flags
from frugal_core.cli.terminal import Json, print_json, print_table
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import count, score_cells
from frugal_core.common.progress import tell
from frugal_core.evolution import search
from frugal_core.evolution.scoring import Scoring

_WARNING = (
    "This runs code that a model writes, on this machine and with your rights. Each candidate is screened, and gets "
    "its own process and a time limit, but that is no sandbox. Use a container if you don't trust the model."
)
Measure = Literal["recall", "precision", "f1", "agreement", "overlap"]


@with_flags
def evolve(
    path: options.Traces,
    *,
    model: Annotated[str, typer.Option(help="The model that writes the code.")],
    endpoint: Annotated[str, typer.Option(help="Its chat server. By default, FRUGAL_ENDPOINT.")] = "",
    out: Annotated[Path, typer.Option(help="Where to write the best strategy.")] = Path("found.py"),
    strategy: Annotated[Path | None, typer.Option(metavar="FILE.py", help="Your own strategy to start from.")] = None,
    target: Annotated[TargetKind, typer.Option(help="What to find.")] = "label",
    measure: Annotated[Measure | None, typer.Option(help="The quality to keep: f1, or overlap for answers.")] = None,
    at_least: Annotated[float, typer.Option(help="Its lowest acceptable value.")] = 0.9,
    seed: Annotated[int, typer.Option(help="Fixes the split and the rollout order.")] = 0,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask before running the model's code.")] = False,
    column: Column = None,
    rollouts: options.Rollouts = None,
    json: Json = False,
    searching: search.Searching,
) -> None:
    """Search strategy code with OpenEvolve. It runs code that a model writes."""
    writer = Model(model=model, endpoint=endpoint)
    if not writer.url:
        raise FrugalError("Give the chat server of the model that writes the code, with --endpoint.")
    if out.suffix != ".py" or out.stem in STRATEGIES or out.exists():
        raise FrugalError(f"--out must be a new .py file, not named after a built-in strategy. {out} isn't.")
    goal = Goal(measure=measure or ("overlap" if target == "answers" else "f1"), at_least=at_least, seed=seed)
    traces = tuple(options.load(path, column, rollouts).traces)
    scoring = Scoring(traces, Target(kind=target), Order(seed=seed), Budget(), seconds=searching.time_limit)
    tell(_WARNING)
    if not yes and sys.stdin.isatty():
        typer.confirm("Go on?", abort=True, err=True)
    with redirect_stdout(sys.stderr):
        result = search.evolve(scoring, goal, writer, searching, start=strategy or search.START, out=out)
    for failure in result.failures:
        tell(f"A candidate got no score. {failure}")
    scores = {
        name: {part: score.summary() for part, score in vars(scored).items()}
        for name, scored in (("start", result.start), ("best", result.best))
    }
    if json:
        about = {"file": str(out), "improved": result.improved, "candidates": result.candidates}
        print_json(about | scores | {"failures": result.failures, "held_out_traces": result.held_out})
        return
    rows = [
        {"strategy": name, "traces": part.replace("_", " ")} | score_cells(summary)
        for name, parts in scores.items()
        for part, summary in parts.items()
    ]
    print_table(list(rows[0]), (list(row.values()) for row in rows), text=(0, 1))
    found = "The best" if result.improved else "The start, which beat all"
    print(f"{found} of {count(result.candidates, 'candidate')}, is in {out}. Read it, then: frugal ui --strategy {out}")
