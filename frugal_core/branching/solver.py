"""Answers one question, in waves of branches."""

import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from frugal_core.answers import equivalent
from frugal_core.backends.protocol import Backend, Completion, Listener, Sampling
from frugal_core.branching.method import Method
from frugal_core.branching.signals import Signals, read_signals
from frugal_core.branching.solution import Solution
from frugal_core.branching.voting import Branch, vote
from frugal_core.branching.waves import next_wave
from frugal_core.common.errors import FrugalError
from frugal_core.common.progress import Progress, quiet
from frugal_core.rollouts.store import Store
from frugal_core.traces import prompts

STOPPED = "Stopped before it finished."


@dataclass(frozen=True)
class Solver:
    backend: Backend
    method: Method
    sampling: Sampling
    store: Store
    always_signals: bool = False  # Read them even if the method doesn't use them.
    watch: Callable[[Solution], None] | None = None
    progress: Progress = quiet
    stop: threading.Event = field(default_factory=threading.Event)

    def solve(self, question: str, gold: str | None = None) -> Solution:
        method, start = self.method, time.monotonic()
        prompt = prompts.build(self.backend.template, question, method.instruction, method.shots).text
        signals, branches = self._signals(question), list[Branch]()

        def solution(reason: str = "") -> Solution:
            result = vote(branches, method.weighted)
            right = tuple(
                group.answer for group in result.groups if gold is not None and equivalent(gold, group.answer)
            )
            seconds = time.monotonic() - start
            return Solution(
                question,
                self.backend.name,
                method,
                self.sampling,
                signals,
                tuple(branches),
                result,
                reason,
                seconds,
                gold,
                right,
            )

        def changed() -> None:
            if self.watch:
                self.watch(solution())

        while (wave := next_wave(method, signals, branches))[0]:
            self._grow(prompt, branches, wave[0], changed)
            if any(branch.finish is None for branch in branches):
                return solution(STOPPED)
        if all(branch.finish == "error" for branch in branches):
            raise FrugalError(f"Every branch failed: {branches[0].text}")
        return solution(wave[1])

    def solve_and_save(self, question: str, gold: str | None = None, id: str = "") -> Solution:
        solution = self.solve(question, gold)
        self.store.save("solve", id or uuid.uuid4().hex, question, solution.dump())
        return solution

    def _signals(self, question: str) -> Signals | None:
        if not (self.method.needs_difficulty or self.always_signals):
            return None
        signals = read_signals(
            self.backend, question, self.method.instruction, self.method.shots, self.store, self.progress
        )
        if signals is None and self.method.needs_difficulty:
            raise FrugalError(
                f"Prefill signals are unavailable: {self.backend.name} gives no prompt log-probabilities. "
                "Use static mode, or dynamic mode without difficulty."
            )
        return signals

    def _grow(self, prompt: str, branches: list[Branch], wave: int, changed: Callable[[], None]) -> None:
        first = len(branches)
        branches += [Branch("")] * wave
        changed()

        def on_text(number: int, text: str) -> None:
            branches[first + number] = Branch(text)
            changed()

        def on_done(number: int, completion: Completion) -> None:
            branches[first + number] = Branch.of(completion)
            changed()

        requests = [
            self.sampling.request(prompt, number, self.method.weighted) for number in range(first, first + wave)
        ]
        self.backend.generate(requests, self.sampling, Listener(on_text if self.watch else None, on_done, self.stop))
