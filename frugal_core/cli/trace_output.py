"""What `trace` prints."""

from json import loads

from frugal_core.anchors.chunk_table import chunk_table
from frugal_core.anchors.live.estimate import CostEstimate, Costs
from frugal_core.anchors.live.experiment import Experiment
from frugal_core.anchors.live.runs import LiveRun
from frugal_core.cli.terminal import print_table, tell
from frugal_core.common.formatting import chance, duration, percent, shorten
from frugal_core.reporting import table_files
from frugal_core.reporting.anchor_sentences import anchor_remarks, provenance, run_sentence
from frugal_core.reporting.cost_sentences import basis_sentence, cost_sentence, widening_sentence
from frugal_core.reporting.tables import anchor_table


def tell_chunks(experiment: Experiment) -> None:
    tell("\n".join(f"{number:4} {shorten(chunk, 110)}" for number, chunk in enumerate(experiment.chunks)))


def tell_estimate(costs: CostEstimate) -> None:
    scope = f" on {len(costs.traces)} traces" if len(costs.traces) > 1 else ""
    for cost in costs.total:
        tell(f"Estimate for {cost.plan}{scope}: {cost_sentence(cost)}")
    tell(basis_sentence(costs))
    if costs.widening:
        tell(f"{widening_sentence(costs)} Use --set width={costs.widening.width}.")


def costs_json(costs: Costs) -> list[dict[str, object]]:
    return [cost._asdict() for cost in costs]


def estimate_json(costs: CostEstimate | None) -> dict[str, object]:
    """For the whole command."""
    return {
        "estimate": costs_json(costs.total) if costs else None,
        "suggested_width": costs.widening.width if costs and costs.widening else None,
    }


def run_json(result: LiveRun) -> dict[str, object]:
    run = result.run
    return {
        "id": result.experiment.id,
        "question": result.trace.question,
        "base": run.base,
        "strategy": run.strategy,
        "target": run.target.kind,
        "ending": run.ending,
        "rounds": len(run.rounds),
        "samples": run.samples,
        "tokens": run.tokens,
        "unusable": int(run.unusable.sum()),
        "generated": result.generated,
        "seconds": result.seconds,
        "warnings": result.warnings,
        "anchors": loads(table_files.to_json(anchor_table(result.trace, run, most=0))),
        "chunks": loads(table_files.to_json(chunk_table(result.trace, run))),
    }


def print_run(result: LiveRun) -> None:
    anchors = anchor_table(result.trace, result.run, 5).to_dict("records")
    rows = (
        (
            row["chunk"],
            chance(row["real_probability"]),
            percent(row["before"], 0),
            percent(row["after"], 0),
            shorten(row["sentence"], 80),
        )
        for row in anchors
    )
    print(f"{result.trace.title}. {run_sentence(result.trace, result.run, None)}")
    print_table(("chunk", "chance it is real", "before", "after", "sentence"), rows, text=(4,))
    for row in anchors:
        if remarks := anchor_remarks(row):
            print(f"Chunk {row['chunk']}: {remarks}")
    print(
        f"{result.run.ending.capitalize()}; {result.generated:,} rollouts were new, in {duration(result.seconds)}.",
        provenance([result.trace]),
    )
