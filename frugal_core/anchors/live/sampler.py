"""A sampler that takes rollouts from the store, and has a model write those that aren't there."""

import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from frugal_core.anchors.live import series
from frugal_core.anchors.live.experiment import Experiment
from frugal_core.anchors.live.series import Scored, Series
from frugal_core.anchors.replay_sampler import OrderedRollouts
from frugal_core.anchors.sampler import Draws
from frugal_core.backends.protocol import Backend, Completion, Listener
from frugal_core.common.arrays import Ints
from frugal_core.common.progress import Progress
from frugal_core.rollouts.store import Store
from frugal_core.scoring.scorer import Scorer
from frugal_core.traces.trace import SENTENCE_CHARACTERS

# Keeps rollouts at the first chunk from repeating the seed of the branch that is being studied.
_SEED_OFFSET = 1_000_000


class LiveSampler:
    def __init__(
        self,
        subject: Experiment,
        backend: Backend,
        judge: Backend | None,
        store: Store,
        stop: threading.Event,
        progress: Progress,
    ) -> None:
        self.layout = OrderedRollouts(series.as_trace(subject, store)).layout
        self.generated = self.generated_tokens = 0
        self.seconds = 0.0
        self._subject, self._backend, self._store, self._stop, self._progress = (
            subject,
            backend,
            store,
            stop,
            progress,
        )
        self._scorer = Scorer(subject.outcome, subject.draft.question, subject.expected, judge)
        self._sources = series.sources(subject)
        self._taken = np.zeros(len(self._sources), np.int64)

    def draw(self, counts: Ints) -> Draws:
        positions = np.flatnonzero(counts).tolist()
        wanted = [(self._sources[i], range(self._taken[i], self._taken[i] + counts[i])) for i in positions]
        totals = np.zeros((4, len(counts)), np.int64)
        for i, scored in zip(positions, self.obtain(wanted), strict=True):
            outcomes = [rollout.outcome for rollout in scored]
            unusable = outcomes.count(-1)
            totals[:, i] = (
                len(scored) - unusable,
                outcomes.count(1),
                unusable,
                sum(rollout.tokens for rollout in scored),
            )
            self._taken[i] += len(scored)
        return Draws(totals[0], totals[1], totals[2], totals[3].astype(float))

    def obtain(self, wanted: Sequence[tuple[Series, range]]) -> list[list[Scored]]:
        """Results are read back from the store, so two processes that draw the same sample agree on it."""
        self._generate(wanted)
        self._score(wanted)
        return [source.scored(self._store, numbers.start, numbers.stop) for source, numbers in wanted]

    def _generate(self, wanted: Sequence[tuple[Series, range]]) -> None:
        missing = list[tuple[Series, int]]()
        for source, numbers in wanted:
            stored = source.completions(self._store, numbers.start, numbers.stop)
            missing += [(source, number) for number in numbers if number not in stored]
        if not missing:
            return
        before, start = self.generated, time.monotonic()

        def on_done(place: int, completion: Completion) -> None:
            source, number = missing[place]
            self._store.add(source.texts, number, asdict(completion))
            self.generated += 1
            self.generated_tokens += completion.tokens
            done = self.generated - before
            self._progress(
                done, len(missing), f"{done} of this round’s {len(missing)} rollouts; {self.generated} new in all"
            )

        sampling, subject = missing[0][0].sampling, self._subject
        requests = [sampling.request(source.prefix, _SEED_OFFSET + number) for source, number in missing]
        self._backend.generate(requests, sampling, Listener(None, on_done, self._stop), context=subject.prefixes[-1])
        self.seconds += time.monotonic() - start

    def _score(self, wanted: Sequence[tuple[Series, range]]) -> None:
        unscored = list[tuple[Series, int, Completion]]()
        for source, numbers in wanted:
            done = self._store.items(source.verdicts, numbers.start, numbers.stop)
            stored = source.completions(self._store, numbers.start, numbers.stop)
            unscored += [(source, number, completion) for number, completion in stored.items() if number not in done]
        replies = [
            replace(c, text=source.prefix.removeprefix(self._subject.prompt) + c.text) for source, _, c in unscored
        ]
        verdicts = self._scorer.score(replies, Listener(stop=self._stop))
        entries = []
        for (source, number, completion), verdict in zip(unscored, verdicts, strict=True):
            if verdict:
                sentence = "" if completion.finish == "error" else series.first_sentence(completion.text)
                scored = Scored(
                    verdict.outcome, verdict.answer[:SENTENCE_CHARACTERS], verdict.problem, completion.tokens, sentence
                )
                entries.append((source.verdicts, number, asdict(scored)))
        self._store.add_all(entries)
