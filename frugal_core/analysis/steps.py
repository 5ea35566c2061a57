"""The rates that a trace can be at, and the kinds of step that a sentence can take between them.

Rates lie on a grid that is even in arcsin √rate, on which rollouts are equally noisy everywhere. A step is exactly
none, or it goes up or down by a share within one of several ranges. It stops at 0 and at 1.
"""

from itertools import pairwise

import numpy as np

from frugal_core.common.arrays import Floats, Ints

# Neighbouring rates form a band. With these numbers, bands meet at 10% and at 25%.
BANDS, RATES_A_BAND = 15, 4
_POINTS = BANDS * RATES_A_BAND
RATES: Floats = np.sin((np.arange(_POINTS) + 0.5) / _POINTS * np.pi / 2) ** 2
BAND_RATES: Floats = RATES.reshape(BANDS, -1).mean(1)
# Each band's headroom, from 0 next to a rate of 0 or 1 up to that of the middle band.
HEADROOMS: Ints = np.minimum(np.arange(BANDS), np.arange(BANDS)[::-1])

_RANGES = [np.linspace(least, most, 25) for least, most in pairwise(np.geomspace(0.015, 1, 8))]
_SHIFTS = [np.zeros(1), *_RANGES, *(-shifts for shifts in _RANGES)]
KINDS = len(_SHIFTS)
SHIFTS: Floats = np.array([shifts.mean() for shifts in _SHIFTS])  # By kind.


def _destinations(shifts: Floats) -> Floats:
    """An end between two rates of the grid is shared between them, so that it is right on average."""
    return np.stack([np.interp(RATES[:, None] + shifts, RATES, point).mean(1) for point in np.eye(_POINTS)], 1)


# By rate, kind and the rate after: the chance of ending there, and that times the distance.
DESTINATIONS: Floats = np.stack([_destinations(shifts) for shifts in _SHIFTS], 1)
DISTANCES: Floats = DESTINATIONS * np.abs(RATES - RATES[:, None])[:, None]
SIZES: Floats = DISTANCES.sum(2).reshape(BANDS, RATES_A_BAND, KINDS).mean(1)  # By band and kind.
