"""Decoding in which any rows share a batch, whatever their prompts, and join or leave it at any step.

Rows that continue one long text, as the rollouts of a trace do, all read the one copy of its prefill, each up to a
point of its own. It replaces the model's attention function, and so is kept to architectures whose attention is plain
and causal.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface

from frugal_core.backends.local.attention import attend, merge
from frugal_core.backends.local.packing import PackedWeights
from frugal_core.backends.local.pages import PAGE, PagePool
from frugal_core.backends.local.rows import Prefill, Row, common_length

ATTENTION = "frugal_paged"
_ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3")
# Each shared prefill takes a few operations a layer. A prompt shorter than this is cheaper copied into a row's pages.
_WORTH_SHARING = 256


def supports(config: Any) -> bool:
    rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type", "default")
    by_length = rope in ("dynamic", "longrope")  # These change with the longest row of the batch.
    return config.model_type in _ARCHITECTURES and not getattr(config, "sliding_window", None) and not by_length


class _Share(NamedTuple):
    prefill: Prefill
    tokens: int  # How many of its first tokens the row reads.


class PagedDecoder:
    def __init__(self, model: Any, weights: PackedWeights) -> None:
        self._model, self._weights = model, weights
        self._shares: dict[Row, _Share] = {}
        self.pool: PagePool | None = None

    def admits(self, row: Row) -> bool:
        return True

    def add(self, row: Row, prefill: Prefill) -> None:
        layers = prefill.cache.layers
        self.pool = self.pool or PagePool([layer.keys for layer in layers])
        row.fed = common_length(prefill.ids, row.ids[:-1])
        if row.fed and (row.request.context or row.fed >= _WORTH_SHARING):
            self._shares[row] = _Share(prefill, row.fed)
        else:
            self.pool.fill(row, ((layer.keys, layer.values) for layer in layers), row.fed)

    def remove(self, rows: list[Row]) -> None:
        for row in rows:
            self._shares.pop(row, None)
        if self.pool:
            self.pool.release(rows)

    def step(self, rows: list[Row]) -> Tensor:
        assert self.pool
        device, config = self._model.device, self._model.config
        step = _Step(rows, self.pool, self._shares, device)
        tokens, positions = torch.tensor([(row.ids[row.fed], row.fed) for row in rows], device=device).split(1, dim=1)
        usual, config._attn_implementation = config._attn_implementation, ATTENTION
        try:
            with self._weights.in_use():
                output = self._model(input_ids=tokens, position_ids=positions, use_cache=False, frugal=step)
        finally:
            config._attn_implementation = usual
        logits: Tensor = output.logits
        return logits[:, -1]


class _Readers(NamedTuple):
    """The rows that share one prefill."""

    prefill: Prefill
    rows: Tensor
    mask: Tensor  # (rows, tokens)


class _Step:
    """Where each row's cache lies during one step. It is worked out once, and used by every layer."""

    def __init__(self, rows: list[Row], pool: PagePool, shares: dict[Row, _Share], device: torch.device) -> None:
        def tensor(values: list[int]) -> Tensor:
            return torch.tensor(values, device=device)

        self._pool = pool
        slots: dict[object, int] = {row: slot for slot, row in enumerate(rows)}
        # The tokens in each row's own pages, with the one that is being fed.
        lengths = [row.fed + 1 - (shares[row].tokens if row in shares else 0) for row in rows]
        self._last_pages = tensor([pool.reserve(row, length)[-1] for row, length in zip(rows, lengths, strict=True)])
        self._offsets = tensor([(length - 1) % PAGE for length in lengths])
        self._owners = tensor([slots[owner] for owner, _ in pool.pages])
        filled = tensor(lengths)[self._owners] - PAGE * tensor([number for _, number in pool.pages])
        self._mask = _hide_beyond(filled, PAGE)[:, None, None]

        groups = defaultdict[Prefill, list[Row]](list)
        for row, share in shares.items():
            groups[share.prefill].append(row)
        self._readers = []
        for prefill, group in groups.items():
            read = [shares[row].tokens for row in group]
            mask = _hide_beyond(tensor(read), max(read))
            self._readers.append(_Readers(prefill, tensor([slots[row] for row in group]), mask))
        self._part_owners = torch.cat([self._owners, *(readers.rows for readers in self._readers)])

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scaling: float) -> Tensor:
        """Inputs are (rows, heads, 1, width); the result is (rows, 1, heads, width)."""
        rows, heads, _, width = key.shape
        device = query.device  # A model may be spread over several.
        keys, values = self._pool.layers[layer][:, : len(self._owners)]
        written = (self._last_pages.to(device), slice(None), self._offsets.to(device))
        keys[written], values[written] = key[:, :, 0], value[:, :, 0]

        queries = query.reshape(rows, heads, -1, width)  # By the head of keys that they share.
        parts = [attend(queries[self._owners.to(device)], keys, values, self._mask.to(device), scaling)]
        parts += [_read_prefill(readers, layer, queries, scaling) for readers in self._readers]
        results, log_totals = (torch.cat(tensors) for tensors in zip(*parts, strict=True))
        merged = merge(results, log_totals, self._part_owners.to(device), rows)
        return merged.to(query.dtype).reshape(rows, 1, -1, width)


def _read_prefill(readers: _Readers, layer: int, queries: Tensor, scaling: float) -> tuple[Tensor, Tensor]:
    """One product a head, for all the readers at once."""
    cached, (rows, tokens) = readers.prefill.cache.layers[layer], readers.mask.shape
    together = queries[readers.rows.to(queries.device)].transpose(0, 1).flatten(1, 2)[None]
    mask = readers.mask.to(queries.device).repeat_interleave(queries.shape[2], 0)
    attended = attend(together, cached.keys[:, :, :tokens], cached.values[:, :, :tokens], mask, scaling)
    result, log_total = (part[0].unflatten(1, (rows, -1)).transpose(0, 1) for part in attended)
    return result, log_total


def _hide_beyond(lengths: Tensor, size: int) -> Tensor:
    return torch.where(torch.arange(size, device=lengths.device) < lengths[:, None], 0.0, -torch.inf)


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: object, *, scaling: float, frugal: _Step, **_: Any
) -> tuple[Tensor, None]:
    return frugal.attend(module.layer_idx, query, key, value, scaling), None


AttentionInterface.register(ATTENTION, _attention)
