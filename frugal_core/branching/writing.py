"""The requests that make up a branch: its opening, if that is judged; the whole; and a reading of its answer."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from frugal_core.answers.choices import choices_in
from frugal_core.answers.extractor import Extractor
from frugal_core.backends.protocol import MOST_TOKENS, Completion
from frugal_core.backends.templates import MessageTemplate
from frugal_core.branching.method import Method
from frugal_core.branching.reading import needs_reading, reading_series, with_reading
from frugal_core.branching.voting import ENDED_EARLY, Branch
from frugal_core.common.errors import Unavailable
from frugal_core.rollouts.client import Client
from frugal_core.rollouts.series import Sample, Series

OnText = Callable[[int, str], None]  # Given a branch's number, and its text so far.


class Writing:
    """Makes the requests for one question's branches, and reads the replies. A sample's number is its branch's."""

    def __init__(
        self,
        question: str,
        series: Series,
        method: Method,
        extractor: Extractor,
        client: Client,
        on_text: OnText | None,
    ) -> None:
        self._is_chat = isinstance(client.template, MessageTemplate)
        if method.end_below and self._is_chat:
            raise Unavailable(
                "Ending branches early needs a local model or the completions API, to continue the others."
            )
        self._question, self._choices, self._method, self._client = question, choices_in(question), method, client
        self._whole = self._opening = series
        self._thinking = client.template.thinking.after_prompt(series.prompt)
        if method.end_below and method.opening < (series.sampling.max_tokens or MOST_TOKENS):
            self._opening = replace(series, sampling=series.sampling.but(max_tokens=method.opening))
        self._extractor, self._on_text, self._being_read = extractor, on_text, dict[int, Branch]()

    def first(self, number: int) -> Sample:
        return self._sample(self._opening, number)

    def after(self, sample: Sample, completion: Completion) -> Sample | Branch:
        """The branch's next request, or else the finished branch."""
        number, thinking = sample.number, self._thinking
        if number in self._being_read:
            branch = self._being_read.pop(number)
            return with_reading(branch, sample.series.prompt, completion, self._choices, self._extractor, thinking)
        if sample.series != self._whole and completion.finish == "length" and not completion.cause:
            if completion.logprob is not None and math.exp(completion.logprob) < self._method.end_below:
                return Branch(completion.text, "length", completion.tokens, completion.logprob, rule=ENDED_EARLY)
            return self._sample(self._whole, number)  # The client goes on from the opening.
        branch = Branch.of(completion, thinking, self._choices, self._is_chat, self._extractor)
        if self._method.extract == "model" and needs_reading(branch, thinking):
            self._being_read[number] = branch
            return Sample(reading_series(self._question, branch, thinking, self._client), number)
        return branch

    def _sample(self, series: Series, number: int) -> Sample:
        return Sample(series, number, partial(self._on_text, number) if self._on_text else None)
