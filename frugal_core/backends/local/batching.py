"""The decoding loop: at every step finished rows leave the batch, and waiting ones take their places."""

import gc
import time
from collections import deque
from typing import Any

import torch

from frugal_core.backends.local import paged
from frugal_core.backends.local.plain import PlainDecoder
from frugal_core.backends.local.prefills import Prefills
from frugal_core.backends.local.rows import Decoder, Row, Tokens, common_length
from frugal_core.backends.local.sampling import sample_rows
from frugal_core.backends.local.text import Codec
from frugal_core.common.errors import FrugalError
from frugal_core.common.stop import fail, fulfil

_STREAM_SECONDS = 0.15
# A prefix may tokenise unlike the whole text near its end. Up to this many tokens are fed singly to mend that.
_MENDABLE = 8


def out_of_memory(error: Exception) -> bool:
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return isinstance(error, RuntimeError) and any(
        words in str(error) for words in ("out of memory", "allocate memory")
    )


class Batch:
    """The rows that are being decoded, and those that wait for a place. Only one thread at a time may use it."""

    def __init__(self, model: Any, codec: Codec, size: int) -> None:
        self.size = size  # It is lowered for good when memory runs out.
        self.prefills = Prefills(model)
        self.waiting = deque[Row]()
        self.active = list[Row]()
        self._model, self._codec, self._streamed = model, codec, 0.0
        self._paged = paged.supports(model)
        self.decoder = self._new_decoder()

    def advance(self) -> None:
        """Decode one more token for every row that has a place. An error is handed to the rows that it concerns."""
        try:
            self._retire([row for row in self.active if row.future.cancelled()])
            self._admit()
            if self.active:
                self._step()
            return
        except Exception as error:
            if not out_of_memory(error):
                for row in self._evict():
                    fail(row.future, error)
                return
        self.shrink()  # Only here, where the traceback no longer holds on to the step's tensors.

    def shrink(self) -> None:
        """Halve the batch after running out of memory. Unfinished rows keep their tokens, and go on from there."""
        rows = self._evict()
        if len(rows) == 1:
            fail(rows[0].future, FrugalError("Out of memory even for one reply. Use a smaller model or fewer tokens."))
        elif rows:
            self.size = len(rows) // 2
            self.waiting.extendleft(rows)  # The newest goes first: if it alone is too large, that shows at once.

    def _evict(self) -> list[Row]:
        rows, self.active, self.decoder = self.active, [], self._new_decoder()
        self.prefills.clear()
        gc.collect()
        torch.cuda.empty_cache()
        return rows

    def _new_decoder(self) -> Decoder:
        return (paged.PagedDecoder if self._paged else PlainDecoder)(self._model, self.prefills)

    def _admit(self) -> None:
        for row in list(self.waiting):
            if row.future.cancelled():
                self.waiting.remove(row)
            elif len(self.active) < self.size and self.decoder.admits(row):
                self.waiting.remove(row)
                self.active.append(row)
                self.decoder.add(row, self._text_to_prefill(row))

    def _text_to_prefill(self, row: Row) -> Tokens:
        """The tokens to prefill: the whole trace, which serves the rollouts at all its chunks, or the row's own."""
        if self._paged and row.request.context:
            context, _ = self._codec.encode(row.request.context)
            if len(row.ids) - common_length(context, row.ids[:-1]) <= _MENDABLE:
                return context
        return tuple(row.ids)

    def _step(self) -> None:
        tokens, logprobs = sample_rows(self.decoder.step(self.active), self.active)
        finished = []
        for row, token, logprob in zip(self.active, tokens, logprobs, strict=True):
            row.fed += 1
            if row.fed == len(row.ids):
                row.append(token, logprob)
            if completion := self._codec.completion(row):
                finished.append(row)
                fulfil(row.future, completion)
        self._retire(finished)
        if time.monotonic() - self._streamed > _STREAM_SECONDS:
            for row in self.active:
                if row.request.on_text:
                    row.request.on_text(self._codec.text(row))
            self._streamed = time.monotonic()

    def _retire(self, rows: list[Row]) -> None:
        if rows:
            self.active = [row for row in self.active if row not in rows]
            self.decoder.remove(rows)
