"""Difficulty, read off the prompt before anything is generated."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Literal, get_args

from frugal_core.backends.protocol import Backend, TokenReading
from frugal_core.common.paths import SHIPPED
from frugal_core.common.progress import Progress, quiet
from frugal_core.rollouts.store import Store, key_of
from frugal_core.traces import prompts

Signal = Literal["entropy", "kl", "confidence"]
SIGNALS: tuple[Signal, ...] = get_args(Signal)


@dataclass(frozen=True)
class Signals:
    tokens: tuple[TokenReading, ...]
    means: dict[Signal, float]
    percentiles: dict[Signal, float]  # Among the reference questions, turned so that higher is harder.

    def difficulty(self, counted: Sequence[Signal] = SIGNALS) -> float:
        return fmean(self.percentiles[signal] for signal in counted)


@cache
def reference_questions() -> tuple[str, ...]:
    return tuple(json.loads(line)["question"] for line in (SHIPPED / "questions.jsonl").read_bytes().splitlines())


def _means(tokens: Sequence[TokenReading]) -> dict[Signal, float]:
    return {signal: fmean(getattr(token, signal) for token in tokens) for signal in SIGNALS}


def _percentile(value: float, reference: Sequence[float]) -> float:
    below = sum(other < value for other in reference)
    return (below + reference.count(value) / 2) / len(reference)


def read_signals(
    backend: Backend, question: str, instruction: str, shots: int, store: Store, progress: Progress = quiet
) -> Signals | None:
    """None where the model gives no prompt probabilities.

    The reference questions are read once for each model and prompt format. The question itself is read last, so
    that its prefill is the one cached for generation.
    """
    asked = prompts.build(backend.template, question, instruction, shots)
    reference = [prompts.build(backend.template, text, instruction, shots) for text in reference_questions()]
    series = key_of("calibration", backend.identity, reference)
    known = store.items(series)
    for number, prompt in enumerate(reference):
        if number not in known:
            progress(number, len(reference), "Calibrating the signals, once for this model")
            if not (tokens := backend.read(*prompt)):
                return None
            known[number] = _means(tokens)
            store.add(series, number, known[number])
    if not (tokens := backend.read(*asked)):
        return None
    means = _means(tokens)
    percentiles = {signal: _percentile(means[signal], [row[signal] for row in known.values()]) for signal in SIGNALS}
    return Signals(tuple(tokens), means, percentiles | {"confidence": 1 - percentiles["confidence"]})
