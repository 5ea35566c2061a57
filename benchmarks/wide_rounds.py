"""`bayes` with wide rounds, for one trace on a server of 256 slots.

Quality is by replay on the MATH traces. The constants behind `width` were chosen on every second problem, so the others
are shown apart. Time is by the clock, against a simulated server that has the rates of the traces nearest 150 chunks.
"""

from statistics import fmean

from benchmarks.common import empty_home, reference
from benchmarks.scripted_server import scripted_server
from frugal_core import Bayes, Order, Trace, load_traces
from frugal_core.anchors.evaluation.agreement import pool
from frugal_core.anchors.evaluation.comparison import Bench
from frugal_core.anchors.target import SHIFT

SLOTS, CHUNKS, TIMED = 256, 150, 3
PLANS = {"paper": ("--strategy", "paper"), f"bayes, width={SLOTS}": ("--set", f"width={SLOTS}")}


def replayed(name: str, traces: list[Trace]) -> None:
    benches = [Bench(traces, SHIFT, Order(seed=seed)) for seed in range(5)]
    for strategy in (Bayes(), Bayes(width=SLOTS), Bayes(rounds=5)):
        results = [bench.run(strategy) for bench in benches]
        total, rounds = pool(r.total for r in results), fmean(len(run.rounds) for r in results for run in r.runs)
        print(
            f"{name}, {strategy.model_dump(exclude_defaults=True) or 'defaults'}: {total.savings:.1%} saved at F1 "
            f"{total.f1:.3f}, in {rounds:.1f} rounds; modelled speed-up {total.speedup:.2f}",
            flush=True,
        )


def timed(traces: list[Trace]) -> None:
    rates = [[fmean(chunk.outcomes) for chunk in trace.chunks] for trace in traces]
    with scripted_server(SLOTS, rates) as server:
        for number, trace in enumerate(traces):
            file, measured = server.traces({number: rates[number]}), {}
            for plan, flags in PLANS.items():
                with empty_home():
                    mine = measured[plan] = server.run("trace", "--file", file, *flags)
                    again = server.run("trace", "--file", file, *flags, "--dry-run")  # Now at the measured throughput.
                print(
                    f"{trace.id}, {len(trace.chunks)} chunks, {plan}: {mine.requests:,} rollouts "
                    f"({1 - mine.requests / measured['paper'].requests:.1%} saved), "
                    f"{mine.printed['traces'][0]['rounds']} rounds, {mine.seconds:.1f} s, "
                    f"{measured['paper'].seconds / mine.seconds:.2f} times as soon; "
                    f"estimated {again.printed['estimate'][0]['seconds']:.0f} s",
                    flush=True,
                )


def main() -> None:
    traces = load_traces(reference() / "anchors/math")
    chosen_on = sorted({trace.problem for trace in traces})[::2]
    replayed("all", traces)
    replayed("held out", [trace for trace in traces if trace.problem not in chosen_on])
    timed(sorted(traces, key=lambda trace: abs(len(trace.chunks) - CHUNKS))[:TIMED])


if __name__ == "__main__":
    main()
