"""The state of decoding: the replies of a batch, and what holds their cache."""

import random
from concurrent.futures import Future
from typing import Protocol

from torch import Tensor

from frugal_core.backends.protocol import Completion, Request

Tokens = tuple[int, ...]


class Row:
    """One reply that is being decoded. It holds no tensor, so it can leave a batch and go on later."""

    def __init__(self, request: Request, future: Future[Completion], prompt: Tokens, limit: int) -> None:
        self.request, self.future, self.limit = request, future, limit
        self.ids, self.prompt_length = list(prompt), len(prompt)  # Its prompt, then what it has written.
        self.logprobs: list[float] = []
        self.fed = 0  # How many of `ids` the model has seen. A token is sampled once it has seen all.
        self._rng = random.Random(request.seed)
        self.uniform = self._rng.random()  # Decides the next token.

    def append(self, token: int, logprob: float) -> None:
        self.ids.append(token)
        self.logprobs.append(logprob)
        self.uniform = self._rng.random()


class Decoder(Protocol):
    """Holds the attention cache of the rows in a batch."""

    def admits(self, row: Row) -> bool:
        """Whether the row can join the batch as it is now."""
        ...

    def add(self, row: Row, text: Tokens) -> None:
        """Start a row from as much of the prefill of `text` as it begins with, and set its `fed`."""
        ...

    def remove(self, rows: list[Row]) -> None: ...

    def step(self, rows: list[Row]) -> Tensor:
        """Feed each of the batch's rows its next token, `ids[fed]`, and return the logits that follow, a row each."""
        ...


def common_length(first: Tokens, second: list[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(first), len(second)))
