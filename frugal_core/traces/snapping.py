"""Moves cuts onto a tokenizer's boundaries.

Qwen's tokenizer makes one token of a full stop and the blank line after it. From a prefix that ends at the full stop,
the model would go on from tokens that it never writes.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from frugal_core.backends.templates import Template


def snap(prompt: str, chunks: Sequence[str], template: Template) -> list[str]:
    """The same text, with each cut moved on to the end of its token. A chunk that leaves no room joins the last."""
    whole = prompt + "".join(chunks)
    first, *rest = accumulate(map(len, chunks), initial=len(prompt))
    cuts = [first]
    for cut, following in pairwise(rest):
        last_room = cut + len(whole[cut:following].rstrip())
        if snapped := next((end for end in range(cut, last_room) if template.ends_token(whole, end)), None):
            cuts.append(snapped)
    return [whole[start:end] for start, end in pairwise([*cuts, len(whole)])]
