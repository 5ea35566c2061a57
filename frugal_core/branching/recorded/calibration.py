"""The cheapest settings that keep a limit on how many answers differ from the full vote's, and what they save."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from frugal_core.branching.method import Method
from frugal_core.branching.recorded.ladder import Ladder, Prospect
from frugal_core.branching.recorded.replay import Performance
from frugal_core.common.errors import FrugalError
from frugal_core.common.statistics import Interval, paired

_LIMITS = np.geomspace(0.03, 10, 120)  # In points.


@dataclass(frozen=True)
class Calibrated:
    """The settings recommended for a log of votes, with the figures of that `method` on the log.

    A figure is None where the log lacks the gold answers, or the counts of tokens, that it needs.
    """

    method: Method
    points: float  # The limit that was asked for.
    questions: int
    distinct_questions: int
    bound: float  # With 95% confidence, the share of answers that change on such questions is no higher.
    prospect: Prospect | None
    full: Performance
    waves: Performance
    race: Performance | None

    @property
    def _chosen(self) -> Performance:
        return self.race if self.race and self.method.schedule == "race" else self.waves

    def _figure(self, name: str) -> float | None:
        return None if np.isnan(value := self.table().set_index("vote")[name][self.method.schedule]) else float(value)

    @property
    def changed(self) -> float:
        """The share of answers that differ from the full vote's. Accuracy can't fall by more."""
        return self._chosen.summary()["changed"]

    @property
    def mean_branches(self) -> float:
        return self._chosen.summary()["mean_branches"]

    @property
    def accuracy(self) -> float | None:
        return self._figure("accuracy")

    @property
    def token_share(self) -> float | None:
        """The method's tokens, as a share of the full vote's."""
        return self._figure("token_share")

    @property
    def mean_wait(self) -> float | None:
        return self._figure("mean_wait")

    @property
    def loss(self) -> Interval | None:
        """The accuracy lost against the full vote, as a share. The gold answers play no part in choosing the method."""
        losses = self.full.correct - self._chosen.correct
        return paired(graded) if len(graded := losses[~np.isnan(losses)]) > 1 else None

    @property
    def questions_needed(self) -> int | None:
        """How many questions like these would support the next saving, if any number would."""
        return self.prospect.questions if self.prospect else None

    def table(self) -> pd.DataFrame:
        """A row each for the full vote, and for the method in waves and as a race."""
        votes = {"full": self.full, "waves": self.waves, "race": self.race}
        table = pd.DataFrame([{"vote": name, **each.summary()} for name, each in votes.items() if each])
        if not self.full.tokens.any():
            table[["mean_tokens", "mean_wait"]] = np.nan
        return table.assign(token_share=table["mean_tokens"] / table["mean_tokens"][0])


def check_points(points: float) -> None:
    if not 0 <= points <= 100:
        raise FrugalError(f"The accepted loss is in points of accuracy, from 0 to 100, not {points}.")


def recommend(ladder: Ladder, points: float, by_type: bool = False) -> Calibrated:
    """Settings that change at most so many `points`, in a hundred answers, of the full vote's."""
    check_points(points)
    orders, (method, bound) = ladder.orders, ladder.choose(points / 100, by_type)
    return Calibrated(
        method=method.but(labels=orders.questions[0].labels),
        points=points,
        questions=len(orders.questions),
        distinct_questions=ladder.problems,
        bound=bound,
        prospect=None if method.by_type else ladder.prospect(points / 100),
        full=orders.stop(ladder.rungs[0]),
        waves=orders.stop(method.but(schedule="waves")),
        race=orders.stop(method.but(schedule="race")) if orders.has_lengths else None,
    )


def savings_curve(ladder: Ladder, points: float, by_type: bool = False) -> pd.DataFrame:
    """What would be recommended and saved, a row for each of many limits, of which `points` is one."""
    rows, full = [], ladder.orders.stop(ladder.rungs[0])
    for limit in sorted({*_LIMITS.tolist(), points} - {0}):
        method = ladder.choose(limit / 100, by_type).method
        cost = ladder.orders.stop(method)
        rows.append(
            {
                "limit": limit,
                "setting": "by type" if method.by_type else _name(method),
                "branches_saved": 1 - cost.branches.sum() / full.branches.sum(),
                "tokens_saved": 1 - cost.tokens.sum() / full.tokens.sum() if ladder.orders.has_lengths else np.nan,
            }
        )
    return pd.DataFrame(rows)


def _name(method: Method) -> str:
    return "the full vote" if method.rule == "static" else f"caution {method.caution:g}"
