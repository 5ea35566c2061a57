"""`bayes` live on fresh rollouts, beside brute force, on the first of the shipped traces.

The brute-force runs have the seed of the shipped ones, and `bayes` another, so the two share no rollout.
Use an empty FRUGAL_HOME, or stored rollouts are reused and take no time.
"""

import numpy as np

from frugal_core import Outcome, Sampling, trace
from frugal_core.backends.model import CPU_MODEL
from frugal_core.common.paths import SHIPPED
from frugal_core.readers.questions import load_questions


def main() -> None:
    for question in load_questions(SHIPPED / "traced.jsonl")[:2]:
        print(question.text)
        outcome = Outcome(kind="gold", gold=question.gold or "")
        for strategy, seed in (("paper", 0), ("bayes", 1)):
            result = trace(
                question.text,
                CPU_MODEL,
                text=question.trace,
                outcome=outcome,
                strategy=strategy,
                sampling=Sampling(seed=seed),
                rollouts=64,
            )
            run = result.run
            print(
                f"  {strategy}: {run.samples} rollouts, {run.tokens:,} tokens, {result.seconds:.0f} s, "
                f"{len(run.rounds)} rounds, "
                f"shifts at {np.flatnonzero(run.estimate.shift).tolist()}, rates {run.estimate.rate.round(2).tolist()}",
                flush=True,
            )


if __name__ == "__main__":
    main()
