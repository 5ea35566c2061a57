"""Decoding with the model's own cache and attention. It suits any causal model, and computes what `generate` does."""

import copy
import inspect
from typing import Any

import torch
from torch import Tensor

from frugal_core.backends.local.rows import Prefill, Row


class PlainDecoder:
    """All rows have the prefilled text as their prompt. Each gets a copy of its cache."""

    admits = False

    def __init__(self, model: Any, prefill: Prefill) -> None:
        self._model, self._prefill = model, prefill
        self._cache: Any = None
        self._size = 0
        # transformers renamed the argument within the versions that Frugal supports.
        self._argument = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"

    def step(self, rows: list[Row]) -> Tensor:
        if rows[0].slot is None:  # The prefill has already seen the prompt's last token.
            self._cache, self._size = copy.deepcopy(self._prefill.cache), 1
            self._reorder([0] * len(rows))
            return self._prefill.logits.expand(len(rows), -1)
        self._reorder([row.slot or 0 for row in rows])
        tokens = torch.tensor([[row.ids[row.fed]] for row in rows], device=self._model.device)
        logits: Tensor = self._model(input_ids=tokens, **{self._argument: self._cache}, use_cache=True).logits
        return logits[:, -1]

    def _reorder(self, slots: list[int]) -> None:
        if slots != list(range(self._size)):
            self._cache.reorder_cache(torch.tensor(slots, device=self._model.device))
            self._size = len(slots)
