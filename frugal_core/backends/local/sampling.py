"""From logits to tokens."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from frugal_core.backends.local.rows import Row
from frugal_core.backends.protocol import Sampling
from frugal_core.common.errors import Unavailable

_HEAD = 64


def _pick(probabilities: Tensor, uniforms: Tensor, top_p: float, head: int) -> Tensor:
    """Nucleus sampling by inverse CDF. Only the rows whose nucleus reaches past the `head` likeliest sort further."""
    size = probabilities.shape[1]
    values, tokens = probabilities.topk(min(head, size))
    totals = values.cumsum(1)
    last = (totals < top_p).sum(1, keepdim=True).clamp(max=values.shape[1] - 1)
    places = (totals < uniforms * totals.gather(1, last)).sum(1, keepdim=True).minimum(last)
    picked = tokens.gather(1, places)
    if head < size and (wide := totals[:, -1] < top_p).any():
        picked[wide] = _pick(probabilities[wide], uniforms[wide], top_p, head * 32)
    return picked


def sample(logits: Tensor, uniforms: Sequence[float], sampling: Sampling) -> tuple[list[int], list[float]]:
    """A token for each row of `logits`, decided by that row's uniform number, and its log-probability."""
    logits = logits.float()
    if not sampling.temperature:
        tokens = logits.argmax(1, keepdim=True)
    else:
        draws = torch.tensor(uniforms, device=logits.device)[:, None]
        allowed, ids = logits.topk(min(sampling.top_k, logits.shape[1])) if sampling.top_k else (logits, None)
        probabilities = (allowed / sampling.temperature).softmax(1)
        if sampling.top_p < 1:
            tokens = _pick(probabilities, draws, sampling.top_p, _HEAD)
        else:
            totals = probabilities.cumsum(1)
            tokens = torch.searchsorted(totals, draws * totals[:, -1:])
        tokens = tokens if ids is None else ids.gather(1, tokens)
    return tokens[:, 0].tolist(), logits.log_softmax(1).gather(1, tokens)[:, 0].tolist()


def check_finite(logits: Tensor) -> None:
    """Raise if the logits are NaN or infinite. Sampling from them would write nonsense that is stored as a result."""
    if not logits.amax(1).isfinite().all():
        raise Unavailable(
            "The model's logits are NaN or infinite. That is usually an overflow in float16: set the precision "
            "(--dtype) to bfloat16 or float32. If it stays, turn off quantisation and check the weights."
        )


def sample_rows(logits: Tensor, rows: Sequence[Row]) -> tuple[list[int], list[float]]:
    """`sample`, with each row's own settings."""
    check_finite(logits)
    groups = defaultdict[tuple[float, float, int], list[int]](list)
    for slot, row in enumerate(rows):
        settings = row.request.sampling
        groups[settings.temperature, settings.top_p, settings.top_k].append(slot)
    tokens, logprobs = [0] * len(rows), [0.0] * len(rows)
    for slots in groups.values():
        chosen = logits if len(groups) == 1 else logits[slots]
        sampled = sample(chosen, [rows[slot].uniform for slot in slots], rows[slots[0]].request.sampling)
        for slot, token, logprob in zip(slots, *sampled, strict=True):
            tokens[slot], logprobs[slot] = token, logprob
    return tokens, logprobs
