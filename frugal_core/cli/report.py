from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from frugal_core.anchors.evaluation.comparison import compare
from frugal_core.anchors.replay_sampler import Order
from frugal_core.anchors.runner import replay
from frugal_core.anchors.strategies import STRATEGIES
from frugal_core.anchors.target import SHIFT
from frugal_core.cli import strategy_options as options
from frugal_core.cli.columns import Column
from frugal_core.cli.findings import GroupingOptions, measured
from frugal_core.cli.flags import with_flags
from frugal_core.common.errors import FrugalError
from frugal_core.common.paths import write_whole
from frugal_core.reporting.html.findings_report import findings_report
from frugal_core.reporting.html.report import comparison_report, trace_report


@with_flags
def report(
    path: options.Traces,
    *,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("report.html"),
    trace: Annotated[str | None, typer.Option(help="Only the trace with this id, as in compare --chunks.")] = None,
    findings: Annotated[
        bool, typer.Option("--findings", help="Report findings, even on traces that strategies could be scored on.")
    ] = False,
    grouping: GroupingOptions,
    column: Column = None,
    rollouts: options.Rollouts = None,
    plan: options.StrategyOptions,
    order: Order,
) -> None:
    """Write one HTML file that opens offline: of one trace, of a study's findings, or of a comparison of strategies."""
    opened = options.load(path, column, rollouts)
    if not (traces := [found for found in opened.traces if trace in (None, found.id)]):
        raise FrugalError(f"{path} has no trace {trace}. Its ids look like {opened.traces[0].id}.")
    is_one_run, frugal = len(traces) == 1 and len(plan.strategy or ()) < 2, not all(each.complete for each in traces)
    by_name = not path.exists() and trace is None
    if findings or by_name or grouping != GroupingOptions() or (frugal and not is_one_run):
        found = grouping.of(measured(replace(opened, as_recorded=tuple(traces)), plan, order))
        content = findings_report(found, opened.name, opened.study)
    elif is_one_run:
        strategy, target, budget = plan.single(SHIFT if frugal else None)
        run = replay(traces[0], strategy, target=target, budget=budget, order=order)
        content = trace_report(traces[0], run, budget, order)
    else:
        strategies, target, budget = plan.several(STRATEGIES)
        content = comparison_report(compare(traces, strategies, target=target, budget=budget, order=order))
    write_whole(out, content)
    print(out)
