"""Answers one question, by a vote of branches."""

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from frugal_core.answers.choices import choices_in
from frugal_core.answers.extractor import Extract, Extractor
from frugal_core.backends.model import Model
from frugal_core.backends.protocol import Sampling
from frugal_core.backends.templates import Template
from frugal_core.branching.method import Method
from frugal_core.branching.probes import find_probe, state_of
from frugal_core.branching.problem_types import type_of
from frugal_core.branching.running_vote import RunningVote
from frugal_core.branching.signals import Calibration, Signals, calibrate
from frugal_core.branching.solution import NO_MONEY, SOLUTION, STOPPED, Solution
from frugal_core.branching.voting import Branch
from frugal_core.branching.writing import Writing
from frugal_core.common.errors import FrugalError, OutOfMoney, Stopped, Unavailable
from frugal_core.common.sameness import IDENTICAL, look_greedy
from frugal_core.common.stop import result_of
from frugal_core.rollouts.checking import CheckBeforeSpending, check_sampling
from frugal_core.rollouts.client import Client
from frugal_core.rollouts.gateway import Gateway
from frugal_core.rollouts.limits import first_stretch
from frugal_core.rollouts.series import Sample, Series
from frugal_core.traces import prompts
from frugal_core.traces.question import Question

Watch = Callable[[Solution], None]  # Given the solution so far whenever it changes, on any thread.


def _run(running_vote: RunningVote, writing: Writing, client: Client, changed: Callable[[], None]) -> None:
    waiting = deque(map(writing.first, running_vote.start()))
    changed()
    for sample, completion in client.draw_from(waiting):
        if isinstance(step := writing.after(sample, completion), Sample):
            waiting.append(step)
            continue
        running_vote.end(sample.number, step)
        if all(branch.finish == "error" for branch in running_vote.branches):
            raise Unavailable(f"Every branch failed: {running_vote.branches[0].text}")
        waiting.extend(map(writing.first, running_vote.start()))
        changed()
        if running_vote.reason:
            return


@dataclass(frozen=True)
class Solver:
    """Answers questions by a vote of branches, under one method and sampling."""

    method: Method
    sampling: Sampling
    calibration: Calibration | None = None  # With one, each question's signals are read.
    examples: tuple[prompts.Example, ...] = prompts.EXAMPLES  # The method's `shots` are the first of these.
    extract: Extract | None = None  # A user's function in place of the rules. It can't be saved, so no method holds it.

    def __post_init__(self) -> None:
        if self.extractor.function and self.method.extract == "model":
            raise FrugalError("Answers are found by a function or by the model, but not by both.")

    @property
    def extractor(self) -> Extractor:
        return Extractor(self.method.labels, self.extract)

    def check_golds(self, questions: Iterable[Question]) -> None:
        """Refuse a gold answer that is none of the labels, before a reply is bought that couldn't be right."""
        labels = self.method.labels
        for gold in (question.gold for question in questions):
            if labels and gold and self.extractor.gold(gold) not in labels:
                raise FrugalError(f"The gold answer {gold[:40]!r} is not one of the labels {', '.join(labels)}.")

    def connect(self, model: Model, gateway: Gateway) -> Client:
        """A client for the model, which tests that a server samples before a branch is bought.

        A server that doesn't sample would make every vote unanimous.
        """
        client = gateway.connect(model.preferably_embedded() if self.method.probe else model)
        if not (gateway.check and model.url and self.method.max_branches > 1):
            return client
        return replace(
            client, before_spending=CheckBeforeSpending(client, lambda checked: check_sampling(checked, self.sampling))
        )

    def calibrated(self, client: Client, always_signals: bool = False) -> "Solver":
        """The solver, with its signals calibrated for this model if the method uses them.

        With `always_signals` they are read, where the model has them, even if the method doesn't use them.
        """
        if not (self.method.needs_difficulty or always_signals):
            return self
        return replace(self, calibration=calibrate(client, lambda text: self.prompt(Question(text), client.template)))

    def series(self, question: Question, client: Client) -> Series:
        """A question's branches, whatever the method that stops them."""
        template = client.template
        prompt, wants_logprob = self.prompt(question, template).text, self.method.needs_logprobs
        return Series(
            "branch", client.identity, prompt, self.sampling, wants_logprob, key_limit=first_stretch(template)
        )

    def solve(
        self, question: Question, client: Client, watch: Watch | None = None, earlier: Solution | None = None
    ) -> Solution:
        """Answer one question by a vote, and return the solution.

        If it is stopped or runs out of money once branches have begun, the solution holds those that finished.
        The signals of an `earlier` solution of the same question aren't read again.
        """
        start, series = time.monotonic(), self.series(question, client)
        signals = earlier.signals if earlier else self._signals(question, client)
        method, choices = self.method.for_type(type_of(question.text, question.conditions)), choices_in(question.text)
        running_vote, streamed = RunningVote(method, signals), dict[int, str]()

        def solution(reason: str = "") -> Solution:
            branches = tuple(
                branch if branch.finish else replace(branch, text=streamed.get(number, ""))
                for number, branch in enumerate(running_vote.branches)
            )
            result, gold = method.vote(branches), question.gold
            is_right = self.extractor.is_right
            graded = {group.answer: is_right(group.answer, gold, choices) for group in result.groups} if gold else {}
            return Solution(
                question=question.text,
                model=client.backend.name,
                thinking=client.template.thinking.after_prompt(series.prompt),
                method=method,
                sampling=client.sampling_used(self.sampling),
                signals=signals,
                branches=branches,
                vote=result,
                reason=reason,
                seconds=time.monotonic() - start,
                gold=gold,
                right_answers=tuple(answer for answer, right in graded.items() if right),
                scenario=question.scenario,
                conditions=question.conditions,
                undecided=None in graded.values(),
                stored_under=(series.key, *client.limits.others(series).values()),
            )

        def changed() -> None:
            if watch:
                watch(solution())

        def on_text(number: int, text: str) -> None:
            if not running_vote.reason:
                streamed[number] = text
                changed()

        writing = Writing(question.text, series, method, self.extractor, client, on_text if watch else None)
        try:
            with client.task() as task:  # Its end cancels what a race still has running.
                _run(running_vote, writing, task, changed)
        except Stopped:
            return solution(STOPPED)
        except OutOfMoney as error:
            client.monitor.warn(str(error))
            return solution(NO_MONEY)
        self._look_over([branch for branch in running_vote.branches if branch.finish], client)
        return solution(running_vote.reason)

    def _look_over(self, branches: list[Branch], client: Client) -> None:
        if self.sampling.temperature and look_greedy([[(branch.text, branch.tokens) for branch in branches]]):
            client.monitor.warn(IDENTICAL)
        if self.method.needs_logprobs and all(branch.logprob is None for branch in branches):
            raise Unavailable(
                f"{client.backend.name} gives no token probabilities, which --weighted, --keep and --end-below need."
            )

    def solve_and_save(self, question: Question, client: Client, id: str = "", watch: Watch | None = None) -> Solution:
        """Answer a question, and save it as each branch finishes, with the model that can go on after a failure."""
        self.check_golds([question])
        id, lock = id or uuid.uuid4().hex, threading.Lock()
        earlier = client.store.runs.load(SOLUTION, id)
        saved = earlier.written if earlier else 0  # Going on never leaves it with fewer branches than it had.

        def save(solution: Solution) -> None:
            kept = replace(solution, connection=client.model)
            client.store.runs.save(SOLUTION, id, question.text, kept)

        def keep(solution: Solution) -> None:
            nonlocal saved
            with lock:
                if solution.written > saved:
                    saved = solution.written
                    save(solution)
            if watch:
                watch(solution)

        with client.task() as task:
            solution = self.solve(question, task, keep)
        with lock:
            if solution.written >= saved or not solution.is_cut_short:
                save(solution)
            saved = len(solution.branches)  # A reply that is still being streamed changes nothing now.
        return solution

    def prompt(self, question: Question, template: Template) -> prompts.Prompt:
        scenario = question.scenario.or_system(self.method.system)
        return prompts.build(
            template, question.text, self.method.instruction, self.method.shots, scenario, examples=self.examples
        )

    def _probed(self, prompt: str, client: Client) -> float | None:
        if not self.method.probe:
            return None
        return find_probe(self.method.probe, client.backend.name).difficulty(state_of(prompt, client))

    def _signals(self, question: Question, client: Client) -> Signals | None:
        """The question's signals, if any. They are read before any branch, so a local model's prefill serves both."""
        if self.calibration:
            prompt = self.prompt(question, client.template)
            if tokens := result_of(client.read(*prompt)):
                return replace(self.calibration.signals(tokens), probe=self._probed(prompt.text, client))
        if self.method.needs_difficulty:
            raise Unavailable(
                f"Prefill signals are unavailable: {client.backend.name} gives no prompt log-probabilities. "
                + " ".join([*client.backend.doubts, "Use static mode, or dynamic mode without difficulty."])
            )
        return None
