"""Between text and a model's tokens: prompts in, replies out."""

from functools import lru_cache, partial
from statistics import fmean
from typing import Any

from frugal_core.backends.local.rows import Row
from frugal_core.backends.protocol import Completion
from frugal_core.backends.templates import Template
from frugal_core.common.errors import TooLong


class Codec:
    """Turns prompts into one model's tokens, and a row's tokens into its reply."""

    def __init__(self, model: Any, template: Template, name: str) -> None:
        self.template, self._name = template, name
        self.window: int = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 10**9
        ends = model.generation_config.eos_token_id
        self._end_tokens = {*(ends if isinstance(ends, list) else [ends]), template.tokenizer.eos_token_id} - {None}
        # Some tokenizers, such as SmolLM3's, are set to remove the spaces before punctuation.
        self._decode = partial(template.tokenizer.decode, clean_up_tokenization_spaces=False)
        self._encoded = lru_cache(maxsize=64)(template.encode)  # The rollouts of a round share a few prompts.

    def encode(self, prompt: str) -> tuple[tuple[int, ...], list[tuple[int, int]]]:
        """Token ids, and the characters that each covers."""
        ids, offsets = self._encoded(prompt)
        if len(ids) >= self.window:
            raise TooLong(f"The prompt has {len(ids):,} tokens, and {self._name} reads at most {self.window:,}.")
        return tuple(ids), offsets

    def completion(self, row: Row) -> Completion | None:
        """The row's finished reply, or None while it has more to write."""
        written = len(row.logprobs)
        if not written:
            return None
        if row.ids[-1] in self._end_tokens or self._reached_stop(row):
            return Completion(self.text(row), written, "end", fmean(row.logprobs))
        return Completion(self.text(row), written, "length", fmean(row.logprobs)) if written >= row.limit else None

    def text(self, row: Row) -> str:
        """The row's reply so far, decoded after the prompt's last tokens since some tokenizers drop a leading space."""
        decode, start = self._decode, max(0, row.prompt_length - 4)
        written = [token for token in row.ids[row.prompt_length :] if token not in self._end_tokens]
        lead = row.ids[start : row.prompt_length]
        text: str = decode(lead + written)[len(decode(lead)) :]
        for stop in self.template.stops:
            text = text.partition(stop)[0]
        return text

    def _reached_stop(self, row: Row) -> bool:
        if not (stops := self.template.stops):
            return False
        tail = self._decode(row.ids[-min(12, len(row.logprobs)) :])
        return any(stop in tail for stop in stops)
