"""Difficulty, read off the prompt before anything is generated."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Literal, get_args

from frugal_core.backends.protocol import TokenReading
from frugal_core.common.keys import key_of
from frugal_core.common.paths import SHIPPED
from frugal_core.common.stop import result_of
from frugal_core.rollouts.client import Client
from frugal_core.traces import prompts

Signal = Literal["entropy", "kl", "confidence"]
SIGNALS: tuple[Signal, ...] = get_args(Signal)


@dataclass(frozen=True)
class Signals:
    """What a model's reading of one prompt says about the question's difficulty."""

    tokens: tuple[TokenReading, ...]
    means: dict[Signal, float]
    percentiles: dict[Signal, float]  # Among the reference questions, turned so that higher is harder.
    probe: float | None = None  # Its percentile, if a probe was used. It then stands in for the signals.

    def difficulty(self, counted: Sequence[Signal] = SIGNALS) -> float:
        return fmean(self.percentiles[signal] for signal in counted) if self.probe is None else self.probe


@cache
def reference_questions() -> tuple[str, ...]:
    return tuple(json.loads(line)["question"] for line in (SHIPPED / "questions.jsonl").read_bytes().splitlines())


def _means(tokens: Sequence[TokenReading]) -> dict[Signal, float]:
    return {signal: fmean(getattr(token, signal) for token in tokens) for signal in SIGNALS}


def percentile(value: float, reference: Sequence[float]) -> float:
    below = sum(other < value for other in reference)
    return (below + reference.count(value) / 2) / len(reference)


@dataclass(frozen=True)
class Calibration:
    """The reference questions' signals, for one model and prompt format."""

    means: tuple[dict[Signal, float], ...]

    def signals(self, tokens: Sequence[TokenReading]) -> Signals:
        means = _means(tokens)
        percentiles = {signal: percentile(means[signal], [row[signal] for row in self.means]) for signal in SIGNALS}
        return Signals(tuple(tokens), means, percentiles | {"confidence": 1 - percentiles["confidence"]})


def calibrate(client: Client, prompt: Callable[[str], prompts.Prompt]) -> Calibration | None:
    """The model's calibration, which is measured once and stored. None where it gives no prompt probabilities."""
    measurements = client.store.measurements
    reference = [prompt(text) for text in reference_questions()]
    series = key_of("calibration", client.identity, reference)
    known = measurements.of(series)
    missing = [number for number in range(len(reference)) if number not in known]
    with client.task() as task:
        for numbers in (missing[:1], missing[1:]):  # The first shows whether the rest are worth sending.
            for number, reading in [(number, task.read(*reference[number])) for number in numbers]:
                client.monitor.progress(number, len(reference), "Calibrating the signals, once for this model")
                if not (tokens := result_of(reading)):
                    return None
                known[number] = _means(tokens)
                measurements.put(series, number, known[number])
    return Calibration(tuple(known.values()))
