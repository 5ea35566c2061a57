"""What a follow-up works with."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from frugal_core.common.documents import Format
from frugal_core.common.errors import FrugalError
from frugal_core.live.experiment import Experiment, Restart
from frugal_core.live.followup_store import keep, key_of_chunks
from frugal_core.live.sampler import LiveSampler
from frugal_core.live.spec import Spec
from frugal_core.rollouts.client import Client
from frugal_core.traces.trace import UNUSABLE

T = TypeVar("T")


@dataclass(frozen=True)
class Rollout:
    """One rollout's text with its verdict, as a follow-up sees it."""

    text: str
    outcome: int
    answer: str = ""
    problem: str = ""  # Why it is left out, if it is.
    tokens: int = 0


def outcomes(rollouts: Iterable[Rollout]) -> list[int | None]:
    """The rollouts' outcomes, with None for each rollout that is left out."""
    return [None if rollout.outcome == UNUSABLE else rollout.outcome for rollout in rollouts]


def scored(rollouts: Iterable[Rollout]) -> list[int]:
    return [rollout.outcome for rollout in rollouts if rollout.outcome != UNUSABLE]


@dataclass(frozen=True)
class FollowUpContext:
    """One trace, and the sampler through which a follow-up draws all its rollouts."""

    sampler: LiveSampler
    client: Client
    spec: Spec
    onto: str = ""  # The key under which results are kept, where that isn't the experiment's own.

    @property
    def experiment(self) -> Experiment:
        return self.sampler.experiment

    def keep(self, format: Format[T], result: T) -> Path | None:
        """Save a result with its trace. Returns its file, unless the very same was there already."""
        return keep(self.onto or key_of_chunks(self.experiment.question, self.experiment.chunks), format, result)

    def sentence(self, position: int) -> str:
        if not 0 <= position < len(self.experiment.chunks):
            raise FrugalError(f"There is no chunk {position}. This trace has 0 to {len(self.experiment.chunks) - 1}.")
        return self.experiment.chunks[position]

    @property
    def extended(self) -> Experiment:
        """The experiment with an empty last chunk, so that it can restart after the last sentence too."""
        return replace(self.experiment, chunks=(*self.experiment.chunks, ""))

    def draw(self, *asked: tuple[Restart, int]) -> list[tuple[Rollout, ...]]:
        """The first so many rollouts from each place, or as many as the budget and the money allow."""
        verdicts = self.sampler.obtain([(restart, range(number)) for restart, number in asked])
        self.sampler.raise_failure()
        texts = [self.client.store.rollouts.of(restart.series.key) for restart, _ in asked]
        return [
            tuple(Rollout(written[n].text, v.outcome, v.answer, v.problem, v.tokens) for n, v in enumerate(row))
            for row, written in zip(verdicts, texts, strict=True)
        ]
