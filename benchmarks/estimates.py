"""How often a run on a real trace falls within the range that was estimated for it beforehand."""

from collections.abc import Sequence
from statistics import median

from benchmarks.common import published
from frugal_core import Trace, load_traces, replay
from frugal_core.common.paths import SHIPPED
from frugal_core.live.estimate import Shape, estimate
from frugal_core.live.spec import Spec
from frugal_core.live.throughput import Throughput

THROUGHPUT = Throughput(speed=30, slots=1, measured=False)


def report(name: str, traces: Sequence[Trace]) -> None:
    found = []
    for trace in traces:
        spec = Spec(rollouts=int(trace.caps.max()))
        costs = estimate([Shape(trace.question, [chunk.text for chunk in trace.chunks])], spec, THROUGHPUT)
        found.append((replay(trace, spec.strategy, target=spec.target), costs))
    rollouts = sum(costs.least.rollouts <= run.samples <= costs.most.rollouts for run, costs in found)
    width = median(costs.most.rollouts / costs.least.rollouts for _, costs in found)
    print(f"{name}: rollouts within the range in {rollouts} of {len(found)}; its ends are {width:.1f} times apart")
    if all(trace.token_basis == "counted" for trace in traces):
        tokens = sum(costs.least.tokens <= run.tokens <= costs.most.tokens for run, costs in found)
        print(f"  tokens within theirs in {tokens}")


def main() -> None:
    shipped = [*load_traces(SHIPPED / "traces"), *load_traces(SHIPPED / "thinking")]
    for name, traces in ({"shipped": shipped} | published()).items():
        report(name, traces)


if __name__ == "__main__":
    main()
