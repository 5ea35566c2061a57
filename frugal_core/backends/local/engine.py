"""A causal model in this process, as a `Backend`."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from frugal_core.backends.local.batching import Batch, out_of_memory
from frugal_core.backends.local.rows import Row
from frugal_core.backends.local.sampling import check_finite
from frugal_core.backends.local.text import Codec
from frugal_core.backends.money import Billing
from frugal_core.backends.protocol import Completion, Request, Sampling, TokenReading
from frugal_core.backends.templates import Template
from frugal_core.common.errors import FrugalError
from frugal_core.common.stop import fail, fulfil, ready

T = TypeVar("T")

_GATHER_SECONDS = 0.01  # The requests of a round come one by one, and do best if they start together.
# All but cuDNN's, which some GPUs prefer, and which is compiled anew for every length of text.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class LocalEngine:
    """A `Backend` for a model in this process. All work on it happens on one thread, which runs while there is any."""

    doubts = ()

    def __init__(self, model: Any, tokenizer: Any, name: str, identity: str, batch: int = 64, root: str = "") -> None:
        self.model, self.name, self.identity, self._root = model.eval(), name, identity, root
        self.template = Template(tokenizer)
        self._codec = Codec(model, self.template, name)
        self.batch = Batch(model, self._codec, batch)
        self._inbox = deque[tuple[Future[Any], Callable[[Future[Any]], None]]]()
        self._lock = threading.Lock()
        self._working = False

    @property
    def slots(self) -> int:
        return self.batch.size

    def root(self) -> Future[str]:
        return ready(self._root)

    def unused(self, sampling: Sampling) -> Sequence[str]:
        return ()

    def submit(self, request: Request) -> Future[Completion]:
        return self._post(partial(self._queue_row, request))

    def read(
        self, prompt: str, start: int, end: int, billing: Billing | None = None
    ) -> Future[list[TokenReading] | None]:
        return self._post(partial(self._read, prompt, start, end))

    def state(self, prompt: str) -> Future[list[float]]:
        """The hidden state from which the first token of a reply is predicted."""
        return self.call(lambda: self.batch.prefills.of(self._codec.encode(prompt)[0]).state.float().tolist())

    def call(self, work: Callable[[], T]) -> Future[T]:
        """Run any other work that uses the model on the engine's thread."""
        return self._post(lambda future: fulfil(future, work()))

    def encode(self, prompt: str) -> tuple[tuple[int, ...], list[tuple[int, int]]]:
        return self._codec.encode(prompt)

    def _post(self, handle: Callable[[Future[T]], None]) -> Future[T]:
        future = Future[T]()
        with self._lock:
            self._inbox.append((future, handle))
            if not self._working:
                self._working = True
                # Not a daemon: Python crashes if it exits while a thread is inside torch.
                threading.Thread(target=self._work, name="frugal-engine", daemon=False).start()
        return future

    @torch.inference_mode()
    @sdpa_kernel(_ATTENTION_KERNELS)
    def _work(self) -> None:
        while self._has_work():
            if not self.batch.active:
                time.sleep(_GATHER_SECONDS)
            while self._inbox:
                self._take(*self._inbox.popleft())
            self.batch.advance()

    def _has_work(self) -> bool:
        with self._lock:
            wanted = self._inbox or self.batch.waiting or self.batch.active
            self._working = bool(wanted) and threading.main_thread().is_alive()
            return self._working

    def _take(self, future: Future[T], handle: Callable[[Future[T]], None]) -> None:
        while not future.cancelled():
            try:
                handle(future)
                return
            except Exception as error:
                if not out_of_memory(error):
                    fail(future, error)
                    return
            if len(self.batch.active) < 2:
                fail(future, FrugalError("Out of memory while reading a prompt. Use a smaller model."))
                return
            self.batch.shrink()

    def _queue_row(self, request: Request, future: Future[Completion]) -> None:
        ids, _ = self._codec.encode(request.prompt)
        if request.context:
            self._codec.encode(request.context)  # Refused here, one that is too long troubles no other row.
        limit = min(request.limit, self._codec.window - len(ids))
        self.batch.waiting.append(Row(request, future, ids, limit))

    def _read(self, prompt: str, start: int, end: int, future: Future[list[TokenReading] | None]) -> None:
        ids, offsets = self._codec.encode(prompt)
        inside = [i for i, (first, last) in enumerate(offsets) if i and first < end and last > start]
        logits = self.batch.prefills.logits_at(ids, [i - 1 for i in inside])
        check_finite(logits)
        readings = []
        for i, row in zip(inside, logits, strict=True):
            logprobs = row.float().log_softmax(0)
            reading = TokenReading(
                text=prompt[max(offsets[i - 1][1], start) : min(offsets[i][1], end)],
                entropy=float(torch.special.entr(logprobs.exp()).sum()),
                kl=-float(logprobs[ids[i]]),
                confidence=float(logprobs.max().exp()),
            )
            readings.append(reading)
        fulfil(future, readings)
