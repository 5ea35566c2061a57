"""What a run looks for."""

from typing import Annotated, Literal

import numpy as np

from frugal_core.anchors.labels import TOLERANCE
from frugal_core.common.arrays import Flags, Floats
from frugal_core.common.settings import Settings, setting

TargetKind = Literal["label", "shift"]


class Target(Settings):
    """The conclusion that a run should share with brute force."""

    kind: Annotated[
        TargetKind,
        setting("Target", "Label: the stretch where the outcome is still open. Shift: the sentences that move it."),
    ] = "label"
    size: Annotated[
        float, setting("Shift size", "A sentence is a shift when it moves the rate by this much, either way.", 0.01, 1)
    ] = 0.2

    def shifts(self, rates: Floats) -> Flags:
        """Which chunks are shifts. The last never is."""
        return np.append(np.abs(np.diff(rates)) >= self.size - TOLERANCE, False)


LABEL = Target()
SHIFT = Target(kind="shift")
