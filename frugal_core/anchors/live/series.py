"""The stored rollouts of a subject, and their verdicts."""

from dataclasses import dataclass
from itertools import count, pairwise, takewhile
from statistics import fmean
from typing import Literal

from frugal_core.anchors.live.experiment import Experiment
from frugal_core.backends.protocol import Completion, Sampling
from frugal_core.common.formatting import shorten
from frugal_core.rollouts.store import Store, key_of
from frugal_core.traces.splitting import split
from frugal_core.traces.trace import SENTENCE_CHARACTERS, Chunk, Trace

FORCED_ROLLOUTS = 10
FORCED_TOKENS = 24


@dataclass(frozen=True)
class Scored:
    """What is kept of a rollout beside its text."""

    outcome: Literal[-1, 0, 1]
    answer: str
    problem: str
    tokens: int
    sentence: str


@dataclass(frozen=True)
class Series:
    """One prefix to sample from."""

    subject: Experiment
    prefix: str
    sampling: Sampling

    @property
    def texts(self) -> str:
        return self.subject.series(self.prefix, self.sampling)

    @property
    def verdicts(self) -> str:
        return key_of("verdicts", self.texts, self.subject.scoring)

    def scored(self, store: Store, start: int = 0, stop: int | None = None) -> list[Scored]:
        """In order of sample number, up to the first that is missing. Short rollouts finish first, so any taken from
        beyond a gap would favour them.
        """
        found = store.items(self.verdicts, start, self.subject.cap if stop is None else stop)
        return [Scored(**found[number]) for number in takewhile(found.__contains__, count(start))]

    def completions(self, store: Store, start: int = 0, stop: int | None = None) -> dict[int, Completion]:
        found = store.items(self.texts, start, self.subject.cap if stop is None else stop)
        return {number: Completion(**content) for number, content in found.items()}


def sources(subject: Experiment) -> list[Series]:
    return [Series(subject, prefix, subject.sampling) for prefix in subject.prefixes]


def forced_sources(subject: Experiment) -> list[Series]:
    """Each prefix, followed by a demand for the answer at once."""

    def forced(prefix: str) -> str:
        thinking = prefix.rfind("<think>") > prefix.rfind("</think>")
        return prefix + "\n</think>" * thinking + "\n\n" * (thinking or prefix != subject.prompt) + "The answer is"

    brief = subject.sampling.but(max_tokens=FORCED_TOKENS)
    return [Series(subject, forced(prefix), brief) for prefix in subject.prefixes]


def first_sentence(text: str) -> str:
    return next(iter(split(text[: 2 * SENTENCE_CHARACTERS])), "").strip()[:SENTENCE_CHARACTERS]


def as_trace(subject: Experiment, store: Store) -> Trace:
    """The subject with every rollout stored so far, for replay."""
    usable = [
        [s.outcome for s in source.scored(store, 0, FORCED_ROLLOUTS) if s.outcome >= 0]
        for source in forced_sources(subject)
    ]
    forced = {i: {"forced": fmean(b) - fmean(a)} for i, (a, b) in enumerate(pairwise(usable)) if a and b}
    chunks = []
    for index, (text, source) in enumerate(zip(subject.chunks, sources(subject), strict=True)):
        scored = source.scored(store)
        answers, sentences = tuple(s.answer for s in scored), tuple(s.sentence for s in scored)
        chunks.append(
            Chunk(
                index,
                text,
                tuple(s.outcome for s in scored),
                tokens=tuple(s.tokens for s in scored),
                answers=answers if any(answers) else (),
                sentences=sentences if any(sentences) else (),
                measures=forced.get(index, {}),
            )
        )
    return Trace(
        id=subject.id,
        study=subject.outcome.kind,
        model=subject.model,
        name=shorten(subject.draft.question, 60),
        base=subject.base,
        source="recorded rollouts",
        all_chunks=tuple(chunks),
        question=subject.draft.question,
        token_basis="counted",
        planned=subject.cap,
        max_tokens=subject.sampling.max_tokens,
    )
