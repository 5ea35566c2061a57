"""Which rows read which pages in one step, laid out so that one product serves them all."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from frugal_core.backends.local.attention import attend
from frugal_core.backends.local.pages import PagePool

_PAGE_COST = 4  # Fetching a page takes about as long as this many rows take to read it.


class Tiles:
    """A tile is a page with seats for rows that read it. All have equally many, so a popular page is in several.

    Each row reads the first `lengths` tokens of its `places` in the pool. Its queries have `heads` heads of keys, each
    with a `group` of heads of its own.
    """

    def __init__(
        self, pool: PagePool, places: Sequence[list[int]], lengths: Sequence[int], shape: torch.Size, on: torch.device
    ) -> None:
        _, heads, group, _ = shape
        left = np.array(lengths)[:, None] - np.arange(0, max(lengths), pool.page)  # By row, from each page on.
        reads = left > 0
        pages = np.fromiter(chain(*(own[:count] for own, count in zip(places, reads.sum(1), strict=True))), int)
        readers = np.bincount(pages)
        size = min({*readers} - {0}, key=lambda size: np.ceil(readers / size).sum() * (size + _PAGE_COST))
        empty = -readers % size
        seats = np.zeros_like(left)
        seats[reads] = pages.argsort().argsort() + (empty.cumsum() - empty)[pages]
        tiled = np.arange(len(readers)).repeat((readers + empty) // size)
        seated = np.zeros((2, len(tiled) * size), int) + [[0], [1]]  # Empty seats need a row, and a token to read.
        seated[:, seats[reads]] = reads.nonzero()[0], left[reads]

        self._pool, self._count = pool, len(tiled)
        self._pages = None if (tiled == np.arange(len(tiled))).all() else torch.tensor(tiled, device=on)
        rows, seen = torch.tensor(seated, device=on).view(2, -1, 1, size, 1)
        self._queries = (rows * heads + torch.arange(heads, device=on)[:, None, None]).flatten()
        mask = torch.where(torch.arange(pool.page, device=on) < seen, 0.0, -torch.inf)
        self._mask = mask[:, :, :, None].expand(-1, heads, -1, group, -1).reshape(-1, size * group, pool.page)
        self.results = self._mask.shape[:2].numel()
        numbers = torch.arange(self.results, device=on).view(-1, heads, size, group).transpose(1, 2).flatten(0, 1)
        # For each head of each row, which of the results are its own. It is -1 beyond the row's last page.
        own = numbers[torch.tensor(seats, device=on)].where(torch.tensor(reads, device=on)[:, :, None, None], -1)
        self.parts = own.permute(0, 2, 3, 1).flatten(0, 2)

    def attend(self, layer: int, queries: Tensor, scaling: float) -> tuple[Tensor, Tensor]:
        """Results and log-sum-exps, a line for each head of each seat."""
        held, width = self._pool.layers[layer], queries.shape[3]
        keys, values = (held[:, : self._count] if self._pages is None else held.index_select(1, self._pages)).flatten(
            1, 2
        )
        seated = queries.flatten(0, 1).index_select(0, self._queries).view(len(keys), -1, width)
        results, log_totals = attend(seated, keys, values, self._mask, scaling)
        return results.view(-1, width), log_totals.view(-1)
