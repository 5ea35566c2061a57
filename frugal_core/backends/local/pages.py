"""An attention cache in small pages, so that its size follows the tokens that are live."""

import math
from collections.abc import Hashable, Iterable, Sequence

import torch
from torch import Tensor

_HEADROOM = 1.25  # The pool is resized to this much of what is in use,
_MOST_SLACK = 1.6  # and again when it is full, or holds this much.

Cached = Sequence[tuple[Tensor, Tensor]]  # A text's keys and values by layer, as (1, heads, tokens, width).


class PagePool:
    """Keys and values by layer, as (2, pages, heads, tokens, width), in the model's own precision.

    The pages in use are always the first ones, so attention can read them where they lie.
    """

    def __init__(self, page: int) -> None:
        self.page = page  # Tokens.
        self.layers: list[Tensor] = []
        self.places: dict[Hashable, list[int]] = {}  # Each owner's pages. A list stays current as they move.
        self._pages: list[tuple[list[int], int]] = []  # The list that each is in, and its number there.

    @property
    def bytes(self) -> int:
        return sum(layer.nbytes for layer in self.layers)

    def shape_like(self, text: Cached) -> None:
        self.layers = self.layers or [keys.new_zeros(2, 0, keys.shape[1], self.page, keys.shape[3]) for keys, _ in text]

    def reserve(self, wanted: Iterable[tuple[Hashable, int]]) -> list[list[int]]:
        """The pages of each owner, with more added if they can't hold so many tokens."""
        reserved = []
        for owner, tokens in wanted:
            reserved.append(places := self.places.setdefault(owner, []))
            while len(places) * self.page < tokens:
                self._pages.append((places, len(places)))
                places.append(len(self._pages) - 1)
        if len(self._pages) > self.layers[0].shape[1]:
            self._resize()
        return reserved

    def fill(self, owner: Hashable, text: Cached) -> None:
        """Copy in the text of a new owner."""
        self.shape_like(text)
        [places] = self.reserve([(owner, tokens := text[0][0].shape[2])])
        for pool, pair in zip(self.layers, text, strict=True):
            padded = torch.nn.functional.pad(torch.cat(pair), (0, 0, 0, -tokens % self.page))
            pool[:, places[0] : places[-1] + 1] = padded.unflatten(2, (-1, self.page)).transpose(1, 2)

    def release(self, owners: Iterable[Hashable]) -> None:
        """Free these owners' pages. The last pages move into the holes."""
        freed = {place for owner in owners for place in self.places.pop(owner, ())}
        kept = len(self._pages) - len(freed)
        holes = sorted(place for place in freed if place < kept)
        moved = [place for place in range(kept, len(self._pages)) if place not in freed]
        for hole, place in zip(holes, moved, strict=True):
            places, number = self._pages[hole] = self._pages[place]
            places[number] = hole
        del self._pages[kept:]
        if holes:
            moves = {device: torch.tensor([holes, moved], device=device) for device in {p.device for p in self.layers}}
            for pool in self.layers:
                targets, sources = moves[pool.device]
                pool.index_copy_(1, targets, pool.index_select(1, sources))
        if self.layers[0].shape[1] > math.ceil(_MOST_SLACK * kept):
            self._resize()

    def _resize(self) -> None:
        """Fit the pool to the pages in use, a layer at a time, so that the old and new pool never both have to fit."""
        size = math.ceil(_HEADROOM * len(self._pages))
        for number, old in enumerate(self.layers):
            self.layers[number] = old.new_zeros(2, size, *old.shape[2:])
            self.layers[number][:, : old.shape[1]] = old[:, :size]
