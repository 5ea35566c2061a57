"""The attention cache of a batch, in small pages, so that its size follows the tokens that are live."""

import math
from collections.abc import Hashable, Iterable, Sequence

import torch
from torch import Tensor

PAGE = 64  # Tokens. Half of that wastes less, but makes attention a fifth slower on a CPU.
_HEADROOM = 1.25  # The pool is resized to this much of what is in use,
_MOST_SLACK = 1.6  # and again when it is full, or holds this much.


class PagePool:
    """Keys and values by layer, as (2, pages, heads, PAGE, width), in the model's own precision.

    The pages in use are always the first ones, so attention reads them where they lie, with nothing to gather.
    """

    def __init__(self, like: Sequence[Tensor]) -> None:
        """`like` has each layer's keys for some text, as (1, heads, tokens, width)."""
        self.layers = [keys.new_zeros(2, 0, keys.shape[1], PAGE, keys.shape[3]) for keys in like]
        self.pages: list[tuple[Hashable, int]] = []  # Each one's owner, and its number among the owner's.
        self._places: dict[Hashable, list[int]] = {}

    @property
    def bytes(self) -> int:
        return sum(layer.nbytes for layer in self.layers)

    def reserve(self, owner: Hashable, tokens: int) -> list[int]:
        """The owner's pages, with more added if they can't hold this many tokens."""
        places = self._places.setdefault(owner, [])
        while len(places) * PAGE < tokens:
            self.pages.append((owner, len(places)))
            places.append(len(self.pages) - 1)
        if len(self.pages) > self.layers[0].shape[1]:
            self._resize()
        return places

    def fill(self, owner: Hashable, layers: Iterable[tuple[Tensor, Tensor]], tokens: int) -> None:
        """Copy in the first keys and values of a text, each given as (1, heads, tokens, width)."""
        places = self.reserve(owner, tokens)
        for pool, pair in zip(self.layers, layers, strict=True):
            padded = torch.nn.functional.pad(torch.cat(pair)[:, :, :tokens], (0, 0, 0, len(places) * PAGE - tokens))
            pool[:, places] = padded.unflatten(2, (len(places), PAGE)).transpose(1, 2)

    def release(self, owners: Iterable[Hashable]) -> None:
        """The last pages move into the holes."""
        freed = {place for owner in owners for place in self._places.pop(owner, ())}
        kept = len(self.pages) - len(freed)
        holes = sorted(place for place in freed if place < kept)
        moved = [place for place in range(kept, len(self.pages)) if place not in freed]
        for hole, place in zip(holes, moved, strict=True):
            owner, number = self.pages[hole] = self.pages[place]
            self._places[owner][number] = hole
        del self.pages[kept:]
        if holes:
            for pool in self.layers:
                pool[:, holes] = pool[:, moved]
        if self.layers[0].shape[1] > math.ceil(_MOST_SLACK * kept):
            self._resize()

    def _resize(self) -> None:
        """A layer at a time, so that the old and the new pool never both have to fit."""
        size = math.ceil(_HEADROOM * len(self.pages))
        for number, old in enumerate(self.layers):
            self.layers[number] = old.new_zeros(2, size, *old.shape[2:])
            self.layers[number][:, : old.shape[1]] = old[:, :size]
