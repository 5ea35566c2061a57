"""Attention over a row's cache in parts, a page at a time.

Each part is attended to alone. Its result then counts by its share of the softmax, which its log-sum-exp gives.
"""

import torch
from torch import Tensor

from frugal_core.backends.local.packing import native_bfloat16


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scaling: float) -> tuple[Tensor, Tensor]:
    """Attend to each part of the cache alone.

    Inputs are (parts, queries or tokens, width), and `mask`, in a shape of its own, is added to the scores.
    Returns the result and the log-sum-exp, in float32: scores rounded to 16 bits would be too coarse for some models.
    """
    scores = _product(queries, keys.mT, exact=True)
    torch.add(mask, masked := scores.view(mask.shape), alpha=scaling, out=masked)
    weights = scores.softmax(2)
    return _product(weights, values, exact=False), scores.amax(2).sub_(weights.amax(2).log_())


def merge(results: Tensor, log_totals: Tensor, parts: Tensor, padding: Tensor) -> Tensor:
    """One result for each line of `parts`, from the results that it lists. `padding` is -inf where it lists none."""
    shares = log_totals.take(parts).add_(padding).softmax(1)
    return torch.nn.functional.embedding_bag(parts, results, mode="sum", per_sample_weights=shares)


def _product(left: Tensor, cached: Tensor, exact: bool) -> Tensor:
    """The batched matrix product in float32, without converting the cache where the device can help it."""
    if cached.is_cuda and cached.dtype != torch.float32:
        return torch.bmm(left.to(cached.dtype), cached, out_dtype=torch.float32)
    if cached.is_cpu and cached.dtype == torch.bfloat16 and native_bfloat16():
        rounded = torch.bmm(left.to(cached.dtype), cached)
        # The kernel sums in float32 and rounds at the end, so a second product gives what that rounding lost.
        return rounded.float().add_(rounded.baddbmm_(left, cached, beta=-1)) if exact else rounded.float()
    return torch.bmm(left.float(), cached.float())
