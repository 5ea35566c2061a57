"""When a vote has had enough branches. The same code judges a recording and a live model."""

from typing import Annotated, Any, Literal, get_args

import numpy as np
from scipy.special import betainc

from frugal_core.branching.tally import Tally
from frugal_core.common import limits
from frugal_core.common.arrays import Flags, Floats, Ints
from frugal_core.common.settings import Settings, setting

RuleName = Literal["static", "beta", "window", "lead", "default"]
RULES: tuple[RuleName, ...] = get_args(RuleName)

# Each rule's one setting, and values for it from loose to strict.
LADDERS: dict[RuleName, tuple[str, tuple[Any, ...]]] = {
    "static": ("max_branches", (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 40)),
    "beta": ("confidence", (0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.995)),
    "window": ("window", (1, 2, 3, 4, 5, 6, 8)),
    "lead": ("lead", (1, 2, 3, 4, 5, 7)),
    "default": ("caution", (0.0, 0.8, 1.5, 2.15, 2.7, 3.5, 4.5, 6.0)),
}


_USUAL_TOKENS = 8000


class Stopping(Settings):
    max_branches: Annotated[
        int, setting("Most branches", "No question gets more than this.", 1, limits.BRANCHES, usual=64)
    ] = 8
    rule: Annotated[
        RuleName,
        setting(
            "Stopping rule",
            "static: never early. beta: the leader is probably ahead. window: a batch is unanimous. "
            "lead: a fixed margin. default: a margin that adapts to the vote.",
        ),
    ] = "default"
    caution: Annotated[float, setting("Caution", "default: about the lead that it asks for.", 0, 8, step=0.05)] = 2.15
    confidence: Annotated[
        float,
        setting("Confidence", "beta: the probability that the leader beats the runner-up.", 0.5, 0.995, step=0.005),
    ] = 0.95
    window: Annotated[int, setting("Window", "window: the size of the batch that must agree.", 1, 16)] = 5
    lead: Annotated[int, setting("Lead", "lead: the margin of votes.", 1, 16)] = 3

    def satisfied(self, votes: Tally) -> Flags:
        """Where the rule itself would stop."""
        if self.rule == "static":
            return np.zeros(votes.first.shape, bool)
        if self.rule == "beta":
            counts = np.arange(1, votes.drawn.max() + 2)
            ahead: Flags = betainc(counts[None, :], counts[:, None], 0.5) >= self.confidence
            return np.asarray(ahead[votes.first, votes.second] & (votes.first > 0))
        if self.rule == "window":
            return np.asarray((votes.drawn % self.window == 0) & (votes.streak >= self.window))
        if self.rule == "lead":
            return votes.lead >= self.lead
        needed: Floats = np.maximum(self.caution + _extra_lead(votes), 1)
        return np.asarray((votes.first > 1) & (votes.lead >= needed))

    def settled(self, votes: Tally, most: Ints | int) -> Flags:
        """Where the branches that remain can't change the winner. `static` takes no notice."""
        return (votes.lead > most - votes.drawn) & (self.rule != "static")


def _extra_lead(votes: Tally) -> Floats:
    """What the default rule adds to `caution`. docs/branching.md says how the weights were chosen.

    Dissent calls for more. Less will do when the other votes are scattered, since more branches then rarely
    help, and when the leader's branches are short, since short ones are more often right.
    """
    dissent = np.where(votes.drawn > votes.first, 1.33, 0)
    scattered = votes.voted - votes.first - votes.second
    length = np.log(np.where(votes.length > 0, votes.length, _USUAL_TOKENS) / _USUAL_TOKENS)
    by_votes = dissent + 0.1 * votes.second - 0.16 * scattered
    return np.asarray(by_votes + 0.17 * length.clip(-1, 1) - 0.12 * votes.brevity.clip(-1, 1))
