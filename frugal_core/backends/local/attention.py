"""Attention over a row's cache in parts: each of its pages, and the prefill that it shares.

Each part is attended to alone. Its result then counts by its share of the softmax, which its log-sum-exp gives.
"""

import torch
from torch import Tensor


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scaling: float) -> tuple[Tensor, Tensor]:
    """Inputs are (parts, heads, queries or tokens, width). `mask` is added to the scores.

    Returns the result and the log-sum-exp, in float32: scores rounded to 16 bits would be too coarse for some models.
    """
    scores = torch.add(mask, _product(queries, keys.mT), alpha=scaling)
    peak = scores.amax(3, keepdim=True)
    weights = scores.sub_(peak).exp_()
    total = weights.sum(3, keepdim=True)
    return _product(weights, values).div_(total), total.log_().add_(peak)


def merge(results: Tensor, log_totals: Tensor, owners: Tensor, rows: int) -> Tensor:
    """Combine parts, each of which belongs to the row that `owners` names."""
    empty = log_totals.new_zeros(rows, *log_totals.shape[1:])
    places = owners[:, None, None, None].expand_as(log_totals)
    peaks = empty.scatter_reduce(0, places, log_totals, "amax", include_self=False)
    shares = (log_totals - peaks[owners]).exp_()
    merged = results.new_zeros(rows, *results.shape[1:]).index_add_(0, owners, results * shares)
    return merged.div_(empty.index_add_(0, owners, shares))


def _product(left: Tensor, cached: Tensor) -> Tensor:
    if cached.is_cuda and cached.dtype != torch.float32:  # Only CUDA can give float32 without copying the cache.
        flat = torch.bmm(left.to(cached.dtype).flatten(0, 1), cached.flatten(0, 1), out_dtype=torch.float32)
        return flat.view(*left.shape[:3], -1)
    return left.float() @ cached.float()
