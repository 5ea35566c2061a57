"""The model's whole replies to a question, by which it is screened and from which its traces are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from frugal_core.common.errors import FrugalError, OutOfMoney, Stopped, Unavailable
from frugal_core.live.design import Design
from frugal_core.live.experiment import Experiment
from frugal_core.live.preparing import Preparer, base_series, finished_text
from frugal_core.live.trace_input import TraceInput
from frugal_core.rollouts.client import Client
from frugal_core.rollouts.series import Sample

MOST_TRIES = 16  # Replies in which to look for a trace that ends as wanted, unless screening draws more.
_WANTED = {"succeeded": (1,), "failed": (0,), "each": (1, 0)}


@dataclass(frozen=True)
class Selection:
    """The traces chosen for one question, with its screened rate and what choosing them took."""

    experiments: tuple[Experiment, ...]
    rate: float | None = None  # Of the screened replies that could be scored.
    lacking: str = ""  # Why it has fewer traces than were wanted.
    replies: int = 0  # Written to screen and choose,
    tokens: int = 0  # and their length.


class Replies:
    """The model's numbered replies to one question. They are apart from its rollouts, which choosing would bias."""

    def __init__(self, given: TraceInput, preparer: Preparer) -> None:
        self.given, self._preparer = given, preparer
        self._scored: list[Experiment] = []
        self._drawn = self._tokens = 0
        self._last_error = ""
        self.rate: float | None = None  # Once it has been screened.

    def screen(self, replies: int, client: Client) -> None:
        self._draw_until(replies, client)
        self._check_any_scored()
        self.rate = sum(each.base for each in self._scored) / len(self._scored)

    def choose(self, design: Design, client: Client) -> Selection:
        """The traces that the design wants of this question."""
        if self.given.text or self.given.chunks:
            own = self._preparer.ready(self.given, client)
            is_wanted = design.bases == "first" or own.base in _WANTED[design.bases]
            return self._selection([own]) if is_wanted else self.left_out("the given trace ended otherwise")
        if design.bases == "first":
            return self._selection(self._scored[:1] or [self._preparer.ready(self.given, client)])
        found = {outcome: self._first(outcome, client) for outcome in _WANTED[design.bases]}
        self._check_any_scored()
        lacking = [f"no reply {'succeeded' if outcome else 'failed'}" for outcome, each in found.items() if not each]
        return self._selection([each for each in found.values() if each], "".join(lacking))

    def left_out(self, reason: str) -> Selection:
        return self._selection([], reason)

    def _selection(self, experiments: Sequence[Experiment], lacking: str = "") -> Selection:
        return Selection(tuple(experiments), self.rate, lacking, self._drawn, self._tokens)

    def _check_any_scored(self) -> None:
        if not self._scored:
            raise FrugalError(f"None of its {self._drawn} replies could be scored. {self._last_error}")

    def _draw_until(self, total: int, client: Client) -> None:
        asked = replace(self.given, text="", chunks=())
        prompt = self._preparer.earlier_runs.prompt(asked)
        thinking = client.template.thinking.after_prompt(prompt)
        series = base_series(prompt, self._preparer.spec.sampling, client)
        arrived = client.draw(Sample(series, number) for number in range(self._drawn, total))
        for _, reply in sorted(arrived, key=lambda pair: pair[0].number):
            self._tokens += reply.tokens
            try:
                self._scored.append(self._preparer.ready(replace(asked, text=finished_text(reply, thinking)), client))
            except (Stopped, Unavailable, OutOfMoney):
                raise
            except FrugalError as error:
                self._last_error = str(error)
        self._drawn = max(self._drawn, total)

    def _first(self, outcome: int, client: Client) -> Experiment | None:
        while not (found := [each for each in self._scored if each.base == outcome]) and self._drawn < MOST_TRIES:
            self._draw_until(min(max(2 * self._drawn, 2), MOST_TRIES), client)
        return found[0] if found else None
