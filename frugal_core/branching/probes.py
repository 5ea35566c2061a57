"""A ridge regression on a prompt's hidden state, which predicts how far its branches will disagree."""

import re
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from frugal_core.branching.signals import percentile
from frugal_core.common.arrays import Floats
from frugal_core.common.documents import Format
from frugal_core.common.errors import FrugalError, Unavailable
from frugal_core.common.keys import key_of
from frugal_core.common.paths import home
from frugal_core.common.statistics import folds
from frugal_core.common.stop import result_of
from frugal_core.rollouts.client import Client


@runtime_checkable
class _Transparent(Protocol):
    def state(self, prompt: str) -> Future[list[float]]: ...


def state_of(prompt: str, client: Client) -> list[float]:
    """The model's hidden state for a prompt. It is read once, and then stored."""
    backend, measurements = client.backend, client.store.measurements
    series = key_of("state", client.identity, prompt)
    if not isinstance(backend, _Transparent):
        raise Unavailable("A probe reads the model's hidden state, so it needs the embedded engine on this machine.")
    if not (state := measurements.of(series).get(0)):
        state = result_of(client.monitor.stop.cancels(backend.state(prompt)))
        measurements.put(series, 0, state)
    return list(state)


@dataclass(frozen=True)
class StateProbe:
    """A fitted probe, which turns one model's hidden state for a prompt into a difficulty."""

    model: str
    weights: tuple[float, ...]
    reference: tuple[float, ...]  # The scores of the questions that it learnt from.

    def difficulty(self, state: Sequence[float]) -> float:
        return percentile(float(np.dot(state, self.weights)), self.reference)


PROBE = Format("frugal-probe", StateProbe)


def _weights(states: Floats, dissent: Floats) -> Floats:
    """The weights of the ridge regression of dissent on the states.

    The penalty is the width of the state. It isn't tuned, so that cross-validation stays honest.
    """
    spread = states.std(0) + 1e-6
    standard = (states - states.mean(0)) / spread
    penalised = standard.T @ standard + states.shape[1] * np.eye(states.shape[1])
    return np.asarray(np.linalg.solve(penalised, standard.T @ (dissent - dissent.mean())) / spread)


def held_out_scores(states: Floats, dissent: Floats, questions: Sequence[str]) -> Floats:
    """Each question's score, by a probe that didn't learn from it."""
    scores = np.zeros(len(states))
    for held in folds(questions):
        scores[held] = (states[held] - states[~held].mean(0)) @ _weights(states[~held], dissent[~held])
    return scores


def keep_probe(model: str, states: Floats, dissent: Floats) -> str:
    """Fit a probe on all the questions, save it and return its id: a hash, so a run can never meet another probe."""
    weights = _weights(states, dissent)
    probe = StateProbe(model, tuple(weights.tolist()), tuple((states @ weights).tolist()))
    id = key_of(PROBE.dump(probe))
    PROBE.write(_file(id), probe)
    return id


def _file(id: str) -> Path:
    return home() / "probes" / f"{id}.json"


_read = lru_cache(maxsize=4)(PROBE.read)


def find_probe(id: str, model: str) -> StateProbe:
    if not (re.fullmatch(r"[0-9a-f]+", id) and _file(id).is_file()):
        raise FrugalError(f"There is no probe {id}. `frugal probe` fits one, and prints its id.")
    if (probe := _read(_file(id))).model != model:
        raise FrugalError(f"The probe {id} was fitted to {probe.model}, not to {model}.")
    return probe
