"""A causal model in this process, as a `Generator`."""

import gc
import random
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from frugal_core.backends.local import shared
from frugal_core.backends.local.batching import Loop
from frugal_core.backends.local.packing import PackedWeights
from frugal_core.backends.local.plain import PlainDecoder
from frugal_core.backends.local.rows import Prefill, Row
from frugal_core.backends.protocol import Completion, Listener, Request, Sampling, TokenReading
from frugal_core.backends.templates import Template
from frugal_core.common.errors import FrugalError

# A prefix may tokenise unlike the whole text near its end. Up to this many tokens are fed singly to mend that.
_MENDABLE = 8


def _out_of_memory(error: RuntimeError) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(
        s in str(error) for s in ("out of memory", "allocate memory")
    )


def _common_length(first: list[int], second: list[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(first), len(second)))


class LocalEngine:
    """Safe to share between threads: calls take turns."""

    notices = ()

    def __init__(self, model: Any, tokenizer: Any, name: str, identity: str, batch: int = 64) -> None:
        self.model, self.template, self.name, self.identity, self.batch = (
            model.eval(),
            Template(tokenizer),
            name,
            identity,
            batch,
        )
        self._window: int = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 10**9
        ends = model.generation_config.eos_token_id
        self._end_tokens = frozenset([*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id]) - {None}
        self._lock = threading.Lock()
        self._last: Prefill | None = None

    @cached_property
    def _packed(self) -> PackedWeights:
        return PackedWeights(self.model)

    @torch.inference_mode()
    def read(self, prompt: str, start: int, end: int) -> list[TokenReading]:
        with self._lock:
            ids, offsets = self._encode(prompt)
            inside = [i for i, (a, b) in enumerate(offsets) if i and a < end and b > start]
            logits = self._forward(ids, [i - 1 for i in inside])
        readings = []
        for i, row in zip(inside, logits, strict=True):
            logprobs = row.float().log_softmax(0)
            entropy = float(torch.special.entr(logprobs.exp()).sum())
            text = prompt[max(offsets[i - 1][1], start) : min(offsets[i][1], end)]
            readings.append(TokenReading(text, entropy, -float(logprobs[ids[i]]), float(logprobs.max().exp())))
        return readings

    @torch.inference_mode()
    def generate(
        self, requests: Sequence[Request], sampling: Sampling, listener: Listener | None = None, context: str = ""
    ) -> list[Completion | None]:
        listener = listener or Listener()
        done: dict[int, Completion] = {}

        def on_done(number: int, completion: Completion) -> None:
            done[number] = completion
            listener.on_done(number, completion)

        loop = Loop(self.template, self._end_tokens, sampling, replace(listener, on_done=on_done))
        with self._lock:
            ids = {text: self._encode(text)[0] for text in {context, *(r.prompt for r in requests)} - {""}}
            limit, batch = sampling.token_limit(self.template), self.batch
            while len(done) < len(requests) and not listener.stop.is_set():
                rows = [
                    Row(
                        n,
                        [*ids[r.prompt]],
                        size := len(ids[r.prompt]),
                        min(limit, self._window - size),
                        random.Random(r.seed),
                    )
                    for n, r in enumerate(requests)
                    if n not in done
                ]
                try:
                    self._decode(loop, rows, ids.get(context), batch)
                    continue
                except RuntimeError as error:
                    if not _out_of_memory(error):
                        raise
                # Unfinished replies start again from their seeds, fewer at a time.
                if not (batch := min(batch, len(rows)) // 2):
                    raise FrugalError("Out of memory even for one reply. Use a smaller model or fewer new tokens.")
                gc.collect()
                torch.cuda.empty_cache()
        return [done.get(number) for number in range(len(requests))]

    def _decode(self, loop: Loop, rows: list[Row], context: list[int] | None, batch: int) -> None:
        """Decode those of `rows` that one prefill can serve."""
        longest = max((row.ids for row in rows), key=len).copy()
        if shared.supports(self.model.config) and (len(rows) > 1 or context):
            for spine in (context or longest, longest):
                for row in rows:
                    row.shared = row.fed = _common_length(spine, row.ids[:-1])
                if served := [row for row in rows if len(row.ids) - row.shared <= _MENDABLE]:
                    break
            slots = min(batch, len(served))
            decoder = shared.SharedDecoder(self.model, self._prefill(spine), slots)
            with self._packed.in_use():
                loop.run(decoder, served, slots)
        else:
            served = [replace(row, fed=len(longest) - 1) for row in rows if row.ids == longest]
            loop.run(PlainDecoder(self.model, self._prefill(longest)), served, batch)

    def _encode(self, prompt: str) -> tuple[list[int], list[tuple[int, int]]]:
        ids, offsets = self.template.encode(prompt)
        if len(ids) >= self._window:
            raise FrugalError(f"The prompt has {len(ids):,} tokens, and {self.name} reads at most {self._window:,}.")
        return ids, offsets

    def _prefill(self, ids: list[int]) -> Prefill:
        if self._last is None or self._last.ids != ids:
            self._forward(ids, [])
        assert self._last
        return self._last

    def _forward(self, ids: list[int], positions: list[int]) -> Tensor:
        """Prefill `ids`, keep the cache for generation, and return the logits at `positions`."""
        self._last = None
        wanted = torch.tensor([*positions, len(ids) - 1])
        tokens = torch.tensor([ids], device=self.model.device)
        output = self.model(input_ids=tokens, use_cache=True, logits_to_keep=wanted if positions else 1)
        logits: Tensor = output.logits[0] if output.logits.shape[1] == len(wanted) else output.logits[0, wanted]
        cache = output["cache"] if "cache" in output else output.get("past_key_values")
        if cache is None:
            raise FrugalError(f"{self.name} keeps no attention cache, which the local engine needs. Serve it instead.")
        self._last = Prefill(ids, cache, logits[-1:].clone())
        return logits[:-1]
