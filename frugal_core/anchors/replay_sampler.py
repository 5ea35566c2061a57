"""A sampler that replays the rollouts of a trace."""

import zlib
from typing import Annotated

import numpy as np

from frugal_core.anchors.sampler import Draws, Layout
from frugal_core.common.arrays import Ints
from frugal_core.common.settings import Settings, setting
from frugal_core.traces.trace import UNUSABLE, Trace


class Order(Settings):
    """The order in which a chunk's rollouts are replayed."""

    seed: Annotated[int, setting("Order seed", "Picks the random order of the rollouts.", 0, 2**32 - 1)] = 0
    shuffle: Annotated[
        bool, setting("Shuffle recorded rollouts", "Data with rates only has no order and is always shuffled.")
    ] = False


RECORDED = Order()


class OrderedRollouts:
    """A trace's rollouts in one order, as running totals, so that any number of runs can share them."""

    def __init__(self, trace: Trace, order: Order = RECORDED) -> None:
        self.held = np.minimum([len(chunk.outcomes) for chunk in trace.chunks], trace.caps)
        present = np.arange(max(self.held.max(), 1)) < self.held[:, None]
        outcomes, tokens = np.zeros(present.shape, np.int8), np.where(present, trace.costs[:, None], 0)
        for row, (chunk, held) in enumerate(zip(trace.chunks, self.held.tolist(), strict=True)):
            outcomes[row, :held] = chunk.outcomes[:held]
            if chunk.tokens:
                tokens[row, :held] = chunk.tokens[:held]

        mixed = np.array([order.shuffle or not chunk.ordered for chunk in trace.chunks])
        if mixed.any():
            # Seeded by what the trace is, not where it lies, so that every way to reach it gives the same order.
            identity = zlib.crc32(f"{trace.model}/{trace.name}/{trace.base}".encode())
            keys = np.random.default_rng([order.seed, identity]).random(present.shape)
            shuffled = np.argsort(np.where(present, keys, 2.0)[mixed], axis=1)
            outcomes[mixed] = np.take_along_axis(outcomes[mixed], shuffled, axis=1)
            tokens[mixed] = np.take_along_axis(tokens[mixed], shuffled, axis=1)

        self.totals = np.zeros((3, len(present), present.shape[1] + 1))
        np.cumsum([outcomes == 1, outcomes == UNUSABLE, tokens], axis=2, out=self.totals[:, :, 1:])
        ceilings = np.full(len(present), float(trace.max_tokens)) if trace.max_tokens else tokens.max(axis=1)
        self.layout = Layout(trace.indices, trace.base, trace.caps, trace.costs, ceilings)


class ReplaySampler:
    """One pass through a trace's rollouts."""

    def __init__(self, rollouts: OrderedRollouts) -> None:
        self.layout = rollouts.layout
        self._rollouts = rollouts
        self._taken = np.zeros_like(rollouts.held)

    def draw(self, counts: Ints) -> Draws:
        start, end = self._taken, np.minimum(self._taken + counts, self._rollouts.held)
        self._taken = end
        rows, totals = np.arange(len(counts)), self._rollouts.totals
        successes, unusable, tokens = totals[:, rows, end] - totals[:, rows, start]
        return Draws(
            scored=end - start - unusable.astype(np.int64),
            successes=successes.astype(np.int64),
            unusable=unusable.astype(np.int64),
            tokens=tokens,
        )
