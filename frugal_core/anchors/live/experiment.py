"""A trace made ready to resample: its chunks, the model that continues them, and what counts as success."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from frugal_core.backends.protocol import Sampling
from frugal_core.common.keys import key_of
from frugal_core.rollouts.series import Series
from frugal_core.scoring.outcome import Outcome
from frugal_core.scoring.scorer import Scorer

FORCED_ROLLOUTS = 10
FORCED_TOKENS = 24


@dataclass(frozen=True, kw_only=True)
class Experiment:
    question: str
    instruction: str
    shots: int
    prompt: str
    chunks: tuple[str, ...]
    model: str
    identity: str
    sampling: Sampling
    outcome: Outcome
    judge: str  # Its identity, where there is one.
    expected: str
    base: int
    cap: int  # Rollouts a chunk in brute force.

    @cached_property
    def id(self) -> str:
        whole = Series("rollout", self.identity, self.prompt + "".join(self.chunks), self.sampling)
        return key_of(whole.key, self._scoring, self.cap)

    @property
    def scorer(self) -> Scorer:
        return Scorer(self.outcome, self.expected)

    @cached_property
    def series(self) -> list[Series]:
        """The rollouts at each chunk."""
        prefixes = list(accumulate(self.chunks[:-1], initial=self.prompt))
        return [Series("rollout", self.identity, prefix, self.sampling, context=prefixes[-1]) for prefix in prefixes]

    @cached_property
    def forced_series(self) -> list[Series]:
        """At each chunk, the rollouts that follow a demand for the answer at once."""
        brief = self.sampling.but(max_tokens=FORCED_TOKENS)
        return [
            Series("rollout", self.identity, self._forced(series.prompt), brief, context=series.context)
            for series in self.series
        ]

    def kept(self, series: Series) -> str:
        """The part of the reply that comes before these rollouts."""
        return series.prompt.removeprefix(self.prompt)

    def verdicts_key(self, series: Series) -> str:
        return key_of("verdicts", series.key, self._scoring)

    @cached_property
    def _scoring(self) -> str:
        outcome = (self.outcome.kind, self.outcome.pattern, self.outcome.rubric)
        return key_of(*outcome, self.judge, self.expected, self.prompt)

    def _forced(self, prefix: str) -> str:
        if prefix.rfind("<think>") > prefix.rfind("</think>"):
            return f"{prefix}\n</think>\n\nThe answer is"
        if prefix == self.prompt:
            return f"{prefix}The answer is"
        return f"{prefix}\n\nThe answer is"
