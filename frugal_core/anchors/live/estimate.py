"""What a live run is likely to cost, before anything is spent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd

from frugal_core.anchors.budget import Budget
from frugal_core.anchors.evaluation.simulation import simulate_trace
from frugal_core.anchors.runner import replay
from frugal_core.anchors.strategies import Strategy
from frugal_core.anchors.target import Target
from frugal_core.common.settings import Settings, setting
from frugal_core.traces.trace import CHARACTERS_PER_TOKEN

ASSUMED_SPEED = 50.0  # Tokens a second, until a run has measured them: about the default model's on two cores.
_SIMULATIONS = 5


class Prices(Settings):
    price: Annotated[float, setting("Price of output", "For a million generated tokens.", 0, step=0.1)] = 0.0
    prompt_price: Annotated[float, setting("Price of input", "For a million prompt tokens.", 0, step=0.1)] = 0.0


def estimate(
    question: str,
    chunks: Sequence[str],
    cap: int,
    strategy: Strategy,
    target: Target,
    budget: Budget,
    speed: float | None,
    prices: Prices,
) -> pd.DataFrame:
    """The strategy's mean on simulated traces of this shape, beside brute force. Stored rollouts count too."""
    spent = []
    for seed in range(_SIMULATIONS):
        simulated = simulate_trace(seed, len(chunks), rollouts=cap)
        trace = replace(
            simulated, all_chunks=tuple(replace(c, text=text) for c, text in zip(simulated.chunks, chunks, strict=True))
        )
        spent.append(replay(trace, strategy, target=target, budget=budget).chunk_samples)
    prompts = len(question) / CHARACTERS_PER_TOKEN + trace.costs[0] - trace.costs
    rows = []
    for name, samples in ((strategy.name, np.mean(spent, 0)), ("brute force", trace.caps)):
        tokens = float(samples @ trace.costs)
        money = (tokens * prices.price + samples @ prompts * prices.prompt_price) / 1e6
        rows.append((name, round(samples.sum()), round(tokens), tokens / (speed or ASSUMED_SPEED), money))
    return pd.DataFrame(rows, columns=["plan", "rollouts", "tokens", "seconds", "money"])
