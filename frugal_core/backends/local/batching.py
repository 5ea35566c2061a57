"""The decoding loop: finished rows leave the batch, and waiting ones take their places."""

import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from frugal_core.backends.local.rows import Decoder, Row
from frugal_core.backends.local.sampling import sample
from frugal_core.backends.protocol import Completion, Finish, Listener, Sampling
from frugal_core.backends.templates import Template

_STREAM_SECONDS = 0.15


@dataclass(frozen=True)
class Loop:
    template: Template
    end_tokens: frozenset[int]
    sampling: Sampling
    listener: Listener

    def run(self, decoder: Decoder, rows: Iterable[Row], slots: int) -> None:
        waiting, active, streamed = deque(rows), list[Row](), 0.0
        while (waiting or active) and not self.listener.stop.is_set():
            if decoder.admits or not active:
                active += [waiting.popleft() for _ in range(min(len(waiting), slots - len(active)))]
            tokens, logprobs = sample(decoder.step(active), [row.rng.random() for row in active], self.sampling)
            for slot, row in enumerate(active):
                row.slot, row.fed = slot, row.fed + 1
                if row.fed == len(row.ids):
                    row.ids.append(tokens[slot])
                    row.logprobs.append(logprobs[slot])
            for slot in reversed(range(len(active))):
                if finish := self._finish(row := active[slot]):
                    active[slot] = active[-1]  # Moves one row's cache instead of all that follow.
                    active.pop()
                    mean = sum(row.logprobs) / len(row.logprobs)
                    self.listener.on_done(row.number, Completion(self._text(row), len(row.logprobs), finish, mean))
            if self.listener.on_text and time.monotonic() - streamed > _STREAM_SECONDS:
                for row in active:
                    self.listener.on_text(row.number, self._text(row))
                streamed = time.monotonic()

    def _finish(self, row: Row) -> Finish | None:
        if not row.logprobs:
            return None
        if row.ids[-1] in self.end_tokens:
            return "end"
        if stops := self.template.stops:
            tail = self.template.tokenizer.decode(row.ids[-min(12, len(row.logprobs)) :])
            if any(stop in tail for stop in stops):
                return "end"
        return "length" if len(row.logprobs) >= row.limit else None

    def _text(self, row: Row) -> str:
        """Decoded after the prompt's last tokens, since some tokenizers drop a leading space."""
        decode, start = self.template.tokenizer.decode, max(0, row.prompt_length - 4)
        written = [token for token in row.ids[row.prompt_length :] if token not in self.end_tokens]
        lead = row.ids[start : row.prompt_length]
        text: str = decode(lead + written)[len(decode(lead)) :]
        for stop in self.template.stops:
            text = text.partition(stop)[0]
        return text
