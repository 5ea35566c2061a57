"""What holds for every strategy on any trace."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_core import Adaptive, Budget, Hybrid, Sparse, Target, replay
from frugal_core.anchors.chunk_table import chunk_table
from frugal_core.anchors.strategies import STRATEGIES
from tests.support.traces import trace_of

every_strategy = pytest.mark.parametrize("name", STRATEGIES)
targets = st.sampled_from([Target(), Target(kind="shift")])


@st.composite
def traces(draw):
    """Down to one chunk and three rollouts, with gaps in the numbering."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    size = draw(st.sampled_from([1, 2, 3, 8, 25]))
    rates = np.repeat(rng.choice([0, 0.03, 0.3, 0.6, 0.97, 1], size), 3)[:size]
    outcomes = [(rng.random(rng.choice([3, 17, 100, 100])) < rate).astype(int).tolist() for rate in rates]
    return trace_of(outcomes, draw(st.integers(0, 1)), np.cumsum(rng.integers(1, 3, size)).tolist())


@every_strategy
@given(traces(), targets)
def test_undrawn_outcomes_change_nothing(name, trace, target):
    run = replay(trace, name, target=target)
    flipped = [
        c.outcomes[:n] + tuple(1 - o for o in c.outcomes[n:]) for c, n in zip(trace.chunks, run.scored, strict=True)
    ]
    again = replay(trace_of(flipped, trace.base, trace.indices.tolist()), name, target=target)
    assert chunk_table(trace, again).equals(chunk_table(trace, run))
    assert again.decisions == run.decisions


@every_strategy
@given(traces(), targets)
def test_nothing_is_overdrawn_and_every_chunk_is_explained(name, trace, target):
    run = replay(trace, name, target=target)
    assert (run.chunk_samples <= trace.caps).all()
    assert run.samples == sum(draws.scored.sum() for draws in run.rounds)
    assert ((run.estimate.low >= 0) & (run.estimate.low <= run.estimate.high) & (run.estimate.high <= 1)).all()
    assert not run.estimate.shift[-1]
    assert all(run.reasons(position) for position in range(len(trace.chunks)))


@every_strategy
@given(traces(), targets, st.integers(0, 300), st.integers(0, 3000))
def test_budgets_are_hard(name, trace, target, rollouts, tokens):
    run = replay(trace, name, target=target, budget=Budget(rollouts=rollouts, tokens=tokens))
    assert run.samples <= (rollouts or np.inf)
    assert run.tokens <= (tokens or np.inf)
    assert len(chunk_table(trace, run)) == len(trace.chunks)


@every_strategy
@given(traces(), st.integers(1, 4))
def test_a_paused_run_is_the_start_of_the_whole(name, trace, rounds):
    whole, paused = replay(trace, name), replay(trace, name, rounds=rounds)
    assert np.array_equal(paused.scored, sum((d.scored for d in whole.rounds[:rounds]), np.zeros_like(whole.scored)))


@pytest.mark.parametrize(
    "strategy", [Sparse(step=1), Hybrid(step=1, schedule=(100,)), Adaptive(schedule=(100,))], ids=repr
)
@given(traces())
def test_step_one_without_early_stopping_is_paper(strategy, trace):
    mine, paper = (chunk_table(trace, replay(trace, s)).drop(columns="strategy") for s in (strategy, "paper"))
    assert mine.equals(paper)
