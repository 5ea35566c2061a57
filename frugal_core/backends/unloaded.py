"""A local model as far as it is known without loading its weights."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from frugal_core.backends.money import Till
from frugal_core.backends.protocol import Completion, Request, Sampling, TokenReading
from frugal_core.backends.templates import Template
from frugal_core.backends.weight_files import Weights
from frugal_core.common.errors import Unavailable
from frugal_core.common.stop import ready

_REFUSAL = "A dry run asks the model nothing."


@dataclass(frozen=True)
class Unloaded:
    """A `Backend` that has the model's template and its place in the store, and writes nothing."""

    weights: Weights
    identity: str
    template: Template
    slots: int
    doubts: Sequence[str] = ()

    @property
    def name(self) -> str:
        return self.weights.name

    def root(self) -> Future[str]:
        return ready(self.weights.root())

    def unused(self, sampling: Sampling) -> Sequence[str]:
        return ()

    def submit(self, request: Request) -> Future[Completion]:
        raise Unavailable(_REFUSAL)

    def read(self, prompt: str, start: int, end: int, till: Till | None = None) -> Future[list[TokenReading] | None]:
        raise Unavailable(_REFUSAL)
