"""False anchors on simulated traces whose true rate is flat, through the live path, with faulty rollouts."""

import random

from benchmarks.common import empty_home
from frugal_core import Outcome
from tests.support.faults import FAULTS, flat
from tests.support.live import live
from tests.support.models import Scripted

SHARES, TRACES = (0.1, 0.3, 0.6, 0.9), 100


def false_anchors(fault: str, share: float, traces: int) -> int:
    """How many of the traces show an anchor at a `real_probability` of 0.8 or more."""
    found = 0
    for seed in range(traces):
        text, script = flat(fault, share, rate=random.Random(seed).uniform(0.1, 0.95))
        with empty_home():
            result = live(Scripted(script), outcome=Outcome(kind="gold", gold="70"), text=text, cap=100, seed=seed)
        if result.run.real_probability.max() >= 0.8:
            found += 1
    return found


if __name__ == "__main__":
    for name in FAULTS:
        cells = [f"| {share:.0%}: {false_anchors(name, share, TRACES)} of {TRACES}" for share in SHARES]
        print(name, *cells, flush=True)
