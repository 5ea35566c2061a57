"""How fast a model writes, as last measured or else assumed."""

from dataclasses import dataclass

from frugal_core.backends.model import Model
from frugal_core.rollouts.client import Client
from frugal_core.rollouts.store import Store

_SERIES = "paces"
_RECENT = 5
_TELLING_TOKENS = 200


@dataclass(frozen=True)
class Throughput:
    """How fast a model writes one reply, and how many it writes at once."""

    speed: float  # Tokens a second, of one reply.
    slots: int  # Replies that are written at once at that speed.
    measured: bool

    def __str__(self) -> str:
        basis = "as last measured" if self.measured else "assumed"
        return f"{self.slots} replies at once, each at {self.speed:.0f} tokens a second ({basis})"


# About the default model's on two cores, and a usual one for a reply from a busy GPU server.
_ASSUMED_LOCAL, _ASSUMED_SERVER_SPEED = Throughput(speed=6, slots=12, measured=False), 30


def record_throughput(client: Client, model: Model, wall_seconds: float) -> None:
    usage = client.usage
    if usage.tokens >= _TELLING_TOKENS:
        measured = {"tokens": usage.tokens, "reply_seconds": usage.seconds, "wall_seconds": wall_seconds}
        client.store.measurements.append(_SERIES, {"url": model.url, "model": client.backend.name, **measured})


def throughput_of(model: Model, store: Store) -> Throughput:
    """A model's throughput in its last few live runs, or else an assumed one.

    If the model has no name yet, the runs of any model in the same place count.
    """
    runs = store.measurements.of(_SERIES).values()
    recent = [run for run in runs if run["url"] == model.url and model.model in ("", run["model"])][-_RECENT:]
    if not recent:
        return Throughput(_ASSUMED_SERVER_SPEED, model.concurrency, measured=False) if model.url else _ASSUMED_LOCAL
    tokens, reply_seconds, wall_seconds = (
        sum(run[name] for run in recent) for name in ("tokens", "reply_seconds", "wall_seconds")
    )
    # The local engine slows as its batch grows, so its speed holds only for the batch that it was measured at.
    slots = model.concurrency if model.url else max(1, round(reply_seconds / wall_seconds))
    return Throughput(tokens / reply_seconds, slots, measured=True)
