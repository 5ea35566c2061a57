"""The limits on tokens under which samples have been stored, so that a change of limit buys nothing twice.

A sample is the same under any limit, as far as it goes. Keeping the finished ones and drawing the others anew would
favour short replies, so one that was cut off goes on from there, and one that is too long counts as cut off.

A series without a limit shares its key with the one whose limit is its first stretch. Those were once the default
limits, so what was stored under them is extended where it lies.
"""

from dataclasses import replace
from functools import lru_cache

from frugal_core.backends.templates import Template
from frugal_core.rollouts.series import Series
from frugal_core.rollouts.store import Store

FIRST_STRETCH, FIRST_THINKING_STRETCH = 512, 8192
_SERIES = "limits"


def first_stretch(template: Template) -> int:
    """The tokens that a reply without a limit is asked for at first."""
    return FIRST_THINKING_STRETCH if template.thinks else FIRST_STRETCH


def is_past_limit(tokens: int, limit: int) -> bool:
    """Whether a reply stored under a limit has been extended beyond it. Some servers merely count more tokens."""
    return limit in (FIRST_STRETCH, FIRST_THINKING_STRETCH) and tokens > limit


class TokenLimits:
    """A record of the limits on tokens that stored keys were made with, since keys can't be searched for them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known = frozenset(store.measurements.of(_SERIES))

    def note(self, series: Series) -> None:
        if (limit := series.sampling.max_tokens or series.key_limit) not in self._known:
            self._known |= {limit}
            self._store.measurements.put(_SERIES, limit, True)

    def others(self, series: Series) -> dict[int, str]:
        """The keys of the same series under each other limit, the highest first."""
        return _other_keys(series, self._known)

    def discard(self, series: Series, number: int | None = None) -> int:
        """Delete one sample, or all, under every limit. Returns how many there were."""
        return sum(self._store.rollouts.discard(key, number) for key in (series.key, *self.others(series).values()))


def under_limit(series: Series, limit: int) -> Series:
    return replace(series, sampling=series.sampling.but(max_tokens=limit), key_limit=0)


@lru_cache(maxsize=256)
def _other_keys(series: Series, known: frozenset[int]) -> dict[int, str]:
    keys = {limit: under_limit(series, limit).key for limit in sorted(known, reverse=True)}
    return {limit: key for limit, key in keys.items() if key != series.key}
