"""What is asked of a model, named so that it is never bought twice."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from frugal_core.backends.protocol import Request, Sampling
from frugal_core.common.keys import key_of, keyed_settings

ORIGINAL_SAMPLING = ("temperature", "top_p", "top_k", "max_tokens", "seed")

# Keeps rollouts at the first chunk from repeating the seed of the branch that is being studied.
_ROLLOUT_SEEDS = 1_000_000


@dataclass(frozen=True)
class Series:
    """The numbered samples from one prompt, whichever run or strategy asks for them."""

    purpose: Literal["rollout", "base", "branch", "ruling"]
    identity: str  # The backend's.
    prompt: str
    sampling: Sampling
    wants_logprob: bool = False
    context: str = field(default="", compare=False)

    @cached_property
    def key(self) -> str:
        settings = keyed_settings(self.sampling, ORIGINAL_SAMPLING)
        original = [settings.pop(name) for name in ORIGINAL_SAMPLING]
        key = key_of("rollouts", self.identity, [*original, *sorted(settings.items())], self.prompt)
        if self.wants_logprob:  # A server's reply has them only if they were asked for.
            key = key_of("logprobs", key)
        return key if self.purpose == "rollout" else key_of(self.purpose, key)


class Sample(NamedTuple):
    series: Series
    number: int
    on_text: Callable[[str], None] | None = None

    def request(self) -> Request:
        series = self.series
        first_seed = _ROLLOUT_SEEDS if series.purpose == "rollout" else 0
        request = series.sampling.request(series.prompt, first_seed + self.number, series.wants_logprob)
        return replace(request, context=series.context, on_text=self.on_text)
