"""Saved experiments, whose prompts and cuts a new run of the same trace keeps, so that their rollouts serve it."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from frugal_core.common.errors import FrugalError
from frugal_core.live.experiment import Experiment
from frugal_core.live.record import TRACE_RUN
from frugal_core.live.records import experiment_id
from frugal_core.live.trace_input import TraceInput
from frugal_core.rollouts.client import Client

_ANY_DATE = "\ue000"
_RULED_ON = ("prompt", "chunks", "judge", "keyed_marks")


class EarlierRuns:
    """One model's saved experiments, in which a new run looks up its trace's prompt, cuts and base ruling."""

    def __init__(self, client: Client) -> None:
        self._template, store = client.template, client.store
        self._by_question = defaultdict[str, list[Experiment]](list)  # The latest first.
        for id in {experiment_id(run.id): run.id for run in store.runs.listed(TRACE_RUN.name)}.values():
            with suppress(FrugalError):  # The list of runs reports one that can't be read.
                saved = store.runs.load(TRACE_RUN, id)
                if saved and saved.experiment.identity == client.identity:
                    self._by_question[saved.experiment.question].append(saved.experiment)

    def prompt(self, given: TraceInput) -> str:
        """A saved prompt that differs from a new one only by the date that the template printed; else the new one."""
        prompt = given.prompt(self._template)
        if earlier := self._by_question.get(given.question):
            undated = given.prompt(replace(self._template, date=_ANY_DATE))
            pattern = re.compile(".{1,40}".join(map(re.escape, undated.split(_ANY_DATE))))
            return next((each.prompt for each in earlier if pattern.fullmatch(each.prompt)), prompt)
        return prompt

    def chunks(self, question: str, prompt: str, text: str) -> tuple[str, ...] | None:
        stated = self._template.thinking.stated
        earlier = (
            each
            for each in self._by_question.get(question, ())
            if each.prompt == prompt and not each.own_cuts and each.thinking.stated == stated
        )
        return next((each.chunks for each in earlier if "".join(each.chunks).strip() == text.strip()), None)

    def base_ruling(self, experiment: Experiment) -> int | None:
        """How the trace itself ended, by a saved run in which the same judge has ruled on it in the same way."""
        same = (
            earlier
            for earlier in self._by_question.get(experiment.question, ())
            if all(getattr(earlier, name) == getattr(experiment, name) for name in _RULED_ON)
            and earlier.outcome.without_unused() == experiment.outcome.without_unused()
        )
        return next((earlier.base for earlier in same), None)
