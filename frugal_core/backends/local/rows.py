"""The state of decoding: a prefilled text, and the replies that continue it."""

import random
from dataclasses import dataclass, field
from typing import Any, Protocol

from torch import Tensor


@dataclass(frozen=True, eq=False)
class Prefill:
    ids: list[int]
    cache: Any
    logits: Tensor  # For the token after the last.


@dataclass(eq=False)
class Row:
    """One reply in the batch."""

    number: int
    ids: list[int]  # Its prompt, then what it has written.
    prompt_length: int
    limit: int
    rng: random.Random
    shared: int = 0  # How many of `ids` the prefill stands for.
    fed: int = 0  # How many of `ids` the model has seen. A token is sampled once it has seen all.
    slot: int | None = None  # Its place in the batch at the last step.
    logprobs: list[float] = field(default_factory=list)


class Decoder(Protocol):
    admits: bool  # Whether rows can join a batch that is under way.

    def step(self, rows: list[Row]) -> Tensor:
        """Feed each row its next token, `ids[fed]`, and return the logits that follow, a row each."""
        ...
