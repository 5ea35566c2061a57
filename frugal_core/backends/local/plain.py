"""Decoding with the model's own cache and attention. It suits any causal model, and computes what `generate` does."""

import copy
from typing import Any

import torch
from torch import Tensor

from frugal_core.backends.local.prefills import Prefill, Prefills
from frugal_core.backends.local.rows import Row, Tokens


class PlainDecoder:
    """A `Decoder` for rows with one prompt that start together. Each gets a copy of the prompt's cache."""

    def __init__(self, model: Any, prefills: Prefills) -> None:
        self._model, self._prefills = model, prefills
        self._prefill: Prefill | None = None  # Until the batch's first step.
        self._cache: Any = None
        self._order: list[Row] = []  # As they lie in the cache.
        self._left: set[Row] = set()

    def admits(self, row: Row) -> bool:
        return not self._left or (self._prefill is not None and self._prefill.ids == tuple(row.ids))

    def add(self, row: Row, text: Tokens) -> None:
        self._prefill, row.fed = self._prefills.of(text), len(row.ids) - 1
        self._left.add(row)

    def remove(self, rows: list[Row]) -> None:
        self._left -= {*rows}
        if not self._left:
            self._cache = self._prefill = None

    def step(self, rows: list[Row]) -> Tensor:
        device, order, self._order = self._model.device, self._order, list(rows)
        if prefill := self._prefill:  # It has already seen the prompt's last token.
            self._cache, self._prefill = copy.deepcopy(prefill.cache), None
            self._cache.reorder_cache(torch.zeros(len(rows), dtype=torch.long, device=device))
            return prefill.logits.expand(len(rows), -1)
        if rows != order:
            self._cache.reorder_cache(torch.tensor([order.index(row) for row in rows], device=device))
        tokens = torch.tensor([[row.ids[row.fed]] for row in rows], device=device)
        logits: Tensor = self._model(input_ids=tokens, cache=self._cache, use_cache=True).logits
        return logits[:, -1]
