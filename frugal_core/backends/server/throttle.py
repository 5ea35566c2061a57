"""Fewer requests at once while a server says that they are too many."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_REGAINED = 0.25  # Places for each reply. A refusal costs one, so it settles where about a fifth are refused.


class Throttle:
    """The limit on one server's open requests, which falls with each refusal and recovers with each reply."""

    def __init__(self, most: int) -> None:
        self._most, self.places, self._taken = most, float(most), 0
        self._refusing_since: float | None = None
        self._line, self._freed = asyncio.Lock(), asyncio.Event()

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        async with self._line:
            while self._taken + 1 > self.places:
                self._freed.clear()
                await self._freed.wait()
            self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1
            self._freed.set()

    def answered(self) -> None:
        self.places, self._refusing_since = min(self.places + _REGAINED, self._most), None

    def refused(self, waiting_since: float) -> float:
        """Note a refusal. Returns the seconds for which a request that began at `waiting_since` has seen only those."""
        self.places = max(1, self.places - 1)
        self._refusing_since = self._refusing_since or time.monotonic()
        return time.monotonic() - max(self._refusing_since, waiting_since)
