"""A prompt's hidden state, which a probe learns from."""

from concurrent.futures import Future
from typing import Protocol, runtime_checkable

from frugal_core.common.errors import Unavailable
from frugal_core.common.keys import key_of
from frugal_core.common.stop import result_of
from frugal_core.rollouts.client import Client


@runtime_checkable
class _Transparent(Protocol):
    def state(self, prompt: str) -> Future[list[float]]: ...


def state_of(prompt: str, client: Client) -> list[float]:
    """It is read once, and then stored."""
    backend, measurements = client.backend, client.store.measurements
    series = key_of("state", client.identity, prompt)
    if not isinstance(backend, _Transparent):
        raise Unavailable("A probe reads the model's hidden state, so it needs the embedded engine on this machine.")
    if not (state := measurements.of(series).get(0)):
        state = result_of(client.monitor.stop.cancels(backend.state(prompt)))
        measurements.put(series, 0, state)
    return list(state)
