"""Which questions of a study are worth resampling, and from which of the model's traces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import model_validator

from frugal_core.anchors.live.experiment import Experiment
from frugal_core.anchors.live.preparing import Preparer, base_series, finished_text
from frugal_core.anchors.live.setup import TraceInput
from frugal_core.common.errors import FrugalError, OutOfMoney, Stopped, Unavailable
from frugal_core.common.settings import Settings, setting
from frugal_core.rollouts.client import Client
from frugal_core.rollouts.series import Sample

MOST_TRIES = 16  # Replies in which to look for a trace that ends as wanted, unless screening draws more.
_WANTED = {"succeeded": (1,), "failed": (0,), "each": (1, 0)}


class Design(Settings):
    screen: Annotated[
        int,
        setting(
            "Replies to screen with", "Keep only problems whose outcome is open over this many. 0 keeps all.", 0, 64
        ),
    ] = 0
    screen_on: Annotated[
        str,
        setting(
            "Screen on",
            "COLUMN=VALUE: screen only that condition, and keep or drop the problem’s others with it. By default, "
            "a problem is kept whole unless all its conditions are settled the same way.",
        ),
    ] = ""
    open_from: Annotated[float, setting("Open from", "The lowest rate that screening keeps.", 0, 1, step=0.05)] = 0.2
    open_to: Annotated[float, setting("Open to", "The highest rate that screening keeps.", 0, 1, step=0.05)] = 0.8
    bases: Annotated[
        Literal["first", "succeeded", "failed", "each"],
        setting("Base traces", "The model’s first trace, its first that succeeded or failed, or one of each."),
    ] = "first"

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.open_from > self.open_to:
            raise ValueError("screening's lowest rate is above its highest")
        return self

    @model_validator(mode="after")
    def _names_a_condition(self) -> Self:
        if self.screen_on and not all(self._condition):
            raise ValueError("the condition to screen on is written COLUMN=VALUE, as in prompt=plain")
        if self.screen_on and not self.screen:
            raise ValueError("screening on a condition needs a number of replies, as in --screen 8")
        return self

    @property
    def _condition(self) -> tuple[str, str]:
        column, _, value = self.screen_on.casefold().partition("=")
        return column.strip(), value.strip()

    def screens(self, conditions: Mapping[str, str]) -> bool:
        """Whether a row with these conditions has replies written to screen it."""
        listed = ((column.casefold().strip(), value.casefold()) for column, value in conditions.items())
        return self._condition in listed if self.screen_on else bool(self.screen)

    def is_open(self, rates: Sequence[float]) -> bool:
        """Whether a problem with these rates is kept: unless all are below the open range, or all above it."""
        return max(rates) >= self.open_from and min(rates) <= self.open_to

    @property
    def selective(self) -> bool:
        return bool(self.screen) or self.bases != "first"

    def check(self, given: TraceInput) -> None:
        if self.selective and given.outcome.kind == "own":
            raise FrugalError(
                "Every trace ends on its own answer, so screening and choosing traces need another outcome: "
                "a gold answer for each question, a pattern or a rubric."
            )


@dataclass(frozen=True)
class Selection:
    experiments: tuple[Experiment, ...]
    rate: float | None = None  # Of the screened replies that could be scored.
    lacking: str = ""  # Why it has fewer traces than were wanted.
    replies: int = 0  # Written to screen and choose,
    tokens: int = 0  # and their length.


class Replies:
    """The model's numbered replies to one question. They are apart from its rollouts, which choosing would bias."""

    def __init__(self, given: TraceInput, preparer: Preparer) -> None:
        self._given, self._preparer = given, preparer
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
        if self._given.text or self._given.chunks:
            own = self._preparer.ready(self._given, client)
            is_wanted = design.bases == "first" or own.base in _WANTED[design.bases]
            return self._selection([own]) if is_wanted else self.left_out("the given trace ended otherwise")
        if design.bases == "first":
            return self._selection(self._scored[:1] or [self._preparer.ready(self._given, client)])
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
        asked = replace(self._given, text="", chunks=())
        prompt = self._preparer.precedents.prompt(asked)
        thinking = client.template.thinking.after_prompt(prompt)
        series = base_series(prompt, self._preparer.setup.sampling, client)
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
