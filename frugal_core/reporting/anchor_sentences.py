"""Runs and comparisons in a sentence, for pages and reports alike."""

from collections.abc import Sequence

from frugal_core.anchors.evaluation.agreement import positives, score
from frugal_core.anchors.evaluation.comparison import Comparison
from frugal_core.anchors.evaluation.tuning import Tuning
from frugal_core.anchors.labels import decisive_label
from frugal_core.anchors.run import Run
from frugal_core.anchors.target import Target
from frugal_core.anchors.timing import REFERENCE_SLOTS
from frugal_core.common.formatting import count, decimal, percent
from frugal_core.traces.trace import Trace

SPEEDUP_NOTE = (
    f"Speed-up is modelled wall time against brute force, for one trace at a time on a server with {REFERENCE_SLOTS} "
    "slots. In a batch that fills the slots, time follows tokens."
)


def sought(target: Target, number: int) -> str:
    if target.kind == "shift":
        return f"{count(number, 'sentence')} that {'moves' if number == 1 else 'move'} the outcome"
    return f"{count(number, 'sentence')} at which the outcome is still open"


def run_sentence(trace: Trace, run: Run, full: Run | None) -> str:
    label = decisive_label(trace.base)
    spent = f"After round {len(run.rounds)}, with" if run.ending == "paused" else "With"
    spent += f" {count(run.samples, 'rollout')}"
    if full is None:
        return f"{spent}, {run.strategy} finds {sought(run.target, int(positives(run, label).sum()))}."
    result = score(run, full, label)
    spent += f", {percent(run.samples / full.samples)} of brute force, {run.strategy}"
    alarms = count(result.false_alarms, "false alarm") if result.false_alarms else "no false alarm"
    if not (wanted := result.hits + result.misses):
        return f"{spent} raises {alarms}. Brute force finds {sought(run.target, 0)}."
    return f"{spent} finds {result.hits} of {sought(run.target, wanted)}, with {alarms}."


def comparison_sentence(comparison: Comparison) -> str:
    total = comparison.results[0].total
    return (
        f"In {count(len(comparison.traces), 'trace')}, brute force spends {count(total.full_samples, 'rollout')} "
        f"to find {sought(comparison.target, total.hits + total.misses)}."
    )


def provenance(traces: Sequence[Trace]) -> str:
    """Where a figure's data came from."""
    sources = ", ".join(dict.fromkeys(trace.source for trace in traces))
    tokens = " or ".join(dict.fromkeys(trace.token_basis for trace in traces))
    credits = dict.fromkeys(trace.terms.credit for trace in traces if trace.terms.credit)
    left_out = sum(trace.left_out for trace in traces)
    parts = [f"Data: {sources}.", *(f"{credit}." for credit in credits), f"Tokens are {tokens}."]
    if left_out:
        parts.append(f"Left out for an error, a cut-off or no answer: {count(left_out, 'rollout')}.")
    return " ".join(parts)


def tuning_sentence(tuning: Tuning) -> str:
    goal, measure = tuning.goal, tuning.goal.measure.replace("f1", "F1")
    if not (best := tuning.best):
        reached = goal.quality(tuning.frontier[-1].searched)
        return f"No setting reached {measure} {goal.at_least:g} in the search. The best was {reached:.3f}."
    checked = getattr(best.held_out, goal.measure)
    short = ", short of the goal" if checked is not None and checked < goal.at_least else ""
    also_f1 = "" if goal.measure == "f1" else f" F1 is {decimal(best.held_out.f1)}."
    return (
        f"The cheapest settings with {measure} of at least {goal.at_least:g} "
        f"save {percent(1 - goal.spent(best.held_out))} "
        f"of the {goal.cost} on {count(len(tuning.held_out), 'trace')} that the search didn’t see, at {measure} "
        f"{decimal(checked)}{short}.{also_f1}"
    )
