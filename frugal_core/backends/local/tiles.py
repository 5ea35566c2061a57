"""Which rows read which pages in one step, laid out so that one product serves them all."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from frugal_core.backends.local.attention import attend
from frugal_core.backends.local.pages import PagePool

_PAGE_COST = 4  # Fetching a page takes about as long as this many rows take to read it.


def seat(pages: NDArray[np.int64]) -> tuple[int, NDArray[np.int64], NDArray[np.int64]]:
    """Given each reader's page: the cheapest number of seats a tile, each tile's page, and each reader's seat."""
    readers = np.bincount(pages)
    size = min({*readers.tolist()} - {0}, key=lambda size: np.ceil(readers / size).sum() * (size + _PAGE_COST))
    empty = -readers % size
    seats = pages.argsort().argsort() + (empty.cumsum() - empty)[pages]  # Its rank, and the empty seats before it.
    return size, np.arange(len(readers)).repeat((readers + empty) // size), seats


class Tiles:
    """A tile is a page with seats for rows that read it. All have equally many, so a popular page is in several.

    Each row reads the first `lengths` tokens of its `places` in the pool. `like` has the shape of the queries: (rows,
    heads of keys, heads that share each of those, width).
    """

    def __init__(self, pool: PagePool, places: Sequence[list[int]], lengths: Sequence[int], like: Tensor) -> None:
        heads, group, device = like.shape[1], like.shape[2], like.device
        left = np.array(lengths)[:, None] - np.arange(0, max(lengths), pool.page)  # Tokens, by row and page.
        reads = left > 0
        read = chain(*(pages[:count] for pages, count in zip(places, reads.sum(1), strict=True)))
        size, tiled, seats = seat(np.fromiter(read, np.int64))
        self._pool, self._count, self.lines = pool, len(tiled), len(tiled) * heads * size * group
        self._pages = None if (tiled == np.arange(len(tiled))).all() else torch.tensor(tiled, device=device)

        seated = np.tile([[0], [1]], len(tiled) * size)  # An empty seat has row 0 read one token, to no effect.
        seated[:, seats] = reads.nonzero()[0], left[reads]
        rows, tokens = torch.tensor(seated, device=device).view(2, -1, 1, size, 1, 1)
        self._queries = (rows * heads + torch.arange(heads, device=device).view(-1, 1, 1, 1)).flatten()
        mask = torch.where(torch.arange(pool.page, device=device) < tokens, 0.0, -torch.inf)
        self._mask = mask.expand(-1, heads, -1, group, -1)

        by_seat = torch.arange(self.lines, device=device).view(-1, heads, size, group).transpose(1, 2).flatten(0, 1)
        taken = np.full_like(left, -1)
        taken[reads] = seats
        by_row = torch.tensor(taken, device=device)
        # For each head of each row, the lines of `attend` that are its own, and then -1.
        self.parts = by_seat[by_row].where(by_row[:, :, None, None] >= 0, -1).permute(0, 2, 3, 1).flatten(0, 2)

    def attend(self, layer: int, queries: Tensor, scaling: float) -> tuple[Tensor, Tensor]:
        """Results and log-sum-exps, a line for each head of each seat."""
        held = self._pool.layers[layer]
        pages = held[:, : self._count] if self._pages is None else held.index_select(1, self._pages)
        keys, values = pages.flatten(1, 2)
        seated = queries.flatten(0, 1).index_select(0, self._queries).view(len(keys), -1, queries.shape[3])
        results, log_totals = attend(seated, keys, values, self._mask, scaling)
        return results.flatten(0, 1), log_totals.flatten()
