"""Decoding in which all rows read one copy of the prefill, each up to a point of its own.

So rollouts from different chunks of a trace share a batch, and no cache is copied. It replaces the model's
attention function, and so is kept to architectures whose attention is plain and causal.
"""

from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from frugal_core.backends.local.rows import Prefill, Row

ATTENTION = "frugal_shared_prefix"
_ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3")
_FIRST_ROOM = 64


def supports(config: Any) -> bool:
    rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type", "default")
    by_length = rope in ("dynamic", "longrope")  # These change with the longest row of the batch.
    return config.model_type in _ARCHITECTURES and not getattr(config, "sliding_window", None) and not by_length


class SharedDecoder:
    """Attention runs in float32: scores rounded to 16 bits would be too coarse for some models."""

    admits = True

    def __init__(self, model: Any, prefill: Prefill, slots: int) -> None:
        self._model = model
        # Keys and values by layer: the prefill's (heads, tokens, width) and the rows' (2, slots, heads, room, width).
        self._prefix = [(layer.keys[0].float(), layer.values[0].float()) for layer in prefill.cache.layers]
        self._own = [k.new_zeros(2, slots, k.shape[0], _FIRST_ROOM, k.shape[2]) for k, _ in self._prefix]

    def step(self, rows: list[Row]) -> Tensor:
        device = self._model.device
        places = [row.fed - row.shared for row in rows]
        self._shared_length, self._own_length = max(row.shared for row in rows), max(places) + 1
        moved = [(slot, row.slot) for slot, row in enumerate(rows) if row.slot not in (None, slot)]
        for layer, own in enumerate(self._own):
            if self._own_length > own.shape[3]:
                own = self._own[layer] = torch.nn.functional.pad(own, (0, 0, 0, own.shape[3] // 2))
            for to, source in moved:
                own[:, to, :, : places[to]] = own[:, source, :, : places[to]]

        self._places = torch.tensor(places, device=device)
        self._slots = torch.arange(len(rows), device=device)
        shared = torch.tensor([row.shared for row in rows], device=device)
        hidden = (
            torch.arange(self._shared_length, device=device) >= shared[:, None],
            torch.arange(self._own_length, device=device) > self._places[:, None],
        )
        self._mask = torch.where(torch.cat(hidden, 1), -torch.inf, 0.0)[:, None, None]

        tokens = torch.tensor([[row.ids[row.fed]] for row in rows], device=device)
        config, usual = self._model.config, self._model.config._attn_implementation
        config._attn_implementation = ATTENTION
        try:
            output = self._model(
                input_ids=tokens, position_ids=(shared + self._places)[:, None], use_cache=False, frugal=self
            )
        finally:
            config._attn_implementation = usual
        logits: Tensor = output.logits
        return logits[:, -1]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scaling: float) -> Tensor:
        """Inputs are (rows, heads, 1, width); the result is (rows, 1, heads, width)."""
        rows, heads, _, width = key.shape
        shared, device = self._shared_length, query.device
        prefix_keys, prefix_values = (part[:, :shared] for part in self._prefix[layer])
        own = self._own[layer][:, :rows, :, : self._own_length]
        slots, places = self._slots.to(device), self._places.to(device)
        own[0, slots, :, places], own[1, slots, :, places] = key[:, :, 0].float(), value[:, :, 0].float()

        def through_prefix(left: Tensor, right: Tensor) -> Tensor:  # One product a head, for all rows at once.
            return (left.transpose(0, 1).flatten(1, 2) @ right).view(heads, rows, left.shape[2], -1).transpose(0, 1)

        queries = (query.float() * scaling).reshape(rows, heads, -1, width)
        scores = torch.cat([through_prefix(queries, prefix_keys.mT), queries @ own[0].mT], 3)
        weights = scores.add_(self._mask.to(device)).softmax(3)
        mixed: Tensor = weights[..., shared:] @ own[1] + through_prefix(weights[..., :shared], prefix_values)
        return mixed.to(query.dtype).reshape(rows, 1, -1, width)


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: object,
    *,
    scaling: float,
    frugal: SharedDecoder,
    **_: Any,
) -> tuple[Tensor, None]:
    return frugal.attend(module.layer_idx, query, key, value, scaling), None


AttentionInterface.register(ATTENTION, _attention)
