"""What the rest of Frugal needs from a model."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, Protocol

from frugal_core.backends.templates import Template
from frugal_core.common.settings import Settings, setting

Finish = Literal["end", "length", "error"]


class Sampling(Settings):
    temperature: Annotated[float, setting("Temperature", "0 always takes the likeliest token.", 0, 2, step=0.05)] = 0.7
    top_p: Annotated[
        float, setting("Top-p", "Sample from the likeliest tokens that hold this much probability.", 0.01, 1)
    ] = 0.95
    top_k: Annotated[int, setting("Top-k", "Sample from this many tokens at most. 0 is off.", 0, 1000)] = 0
    max_tokens: Annotated[
        int, setting("New tokens", "Longest reply. 0 means 512, or 8,192 for a thinking model.", 0, 131_072, step=64)
    ] = 0
    seed: Annotated[int, setting("Seed", "The same seed repeats a run.", 0, 2**32 - 1)] = 0

    def token_limit(self, template: Template) -> int:
        return self.max_tokens or (8192 if template.thinks else 512)

    def request(self, prompt: str, number: int, wants_logprob: bool = False) -> "Request":
        """The `number`-th sample of a prompt. Each has a seed of its own, whatever it is batched with."""
        digest = hashlib.sha256(f"{self.seed}/{number}/{prompt}".encode()).digest()
        return Request(prompt, int.from_bytes(digest[:4]) >> 1, wants_logprob)


@dataclass(frozen=True)
class Request:
    prompt: str
    seed: int
    wants_logprob: bool = False  # A server is asked for it only then.


@dataclass(frozen=True)
class Completion:
    text: str  # For an error, its cause.
    tokens: int
    finish: Finish
    logprob: float | None = None  # The mean over its tokens.


@dataclass(frozen=True)
class TokenReading:
    """What the model expected where a token of the prompt stands."""

    text: str
    entropy: float
    kl: float  # From the token that is there to the prediction, which comes to its surprisal.
    confidence: float  # The probability of the likeliest token.


@dataclass(frozen=True)
class Listener:
    """Follows `generate`, on the calling thread. The number is a request's place in the list."""

    on_text: Callable[[int, str], None] | None = None  # All of its text so far.
    on_done: Callable[[int, Completion], None] = lambda number, completion: None
    stop: threading.Event = field(default_factory=threading.Event)


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> str:
        """Equal for two generators only if one's samples can stand in for the other's."""
        ...

    @property
    def template(self) -> Template: ...

    @property
    def notices(self) -> Sequence[str]:
        """Doubts about what it has returned so far, for the user."""
        ...

    def generate(
        self, requests: Sequence[Request], sampling: Sampling, listener: Listener | None = None, context: str = ""
    ) -> list[Completion | None]:
        """Continue each prompt. None stands for what wasn't finished when the listener's `stop` was set.

        `context` is a text that the prompts are all prefixes of, in this call and the next, and is worth caching.
        """
        ...

    def read(self, prompt: str, start: int, end: int) -> list[TokenReading] | None:
        """The tokens of `prompt[start:end]`, or None if the model can't tell."""
        ...
