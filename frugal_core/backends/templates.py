"""How a conversation becomes the text that a model continues."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from frugal_core.common.errors import FrugalError


@dataclass(frozen=True)
class Template:
    """A tokenizer's chat template, or `Q: …\\nA:` where there is none.

    Prompts never start with a BOS token: whoever tokenises them adds the one.
    """

    tokenizer: Any = None

    @property
    def chat(self) -> bool:
        return bool(self.tokenizer is not None and self.tokenizer.chat_template)

    @property
    def thinks(self) -> bool:
        return self.chat and "</think>" in str(self.tokenizer.chat_template)

    @property
    def stops(self) -> tuple[str, ...]:
        """Where a base model starts to invent the next question."""
        return () if self.chat else ("\nQ:", "\nQuestion:")

    @property
    def source(self) -> str:
        """What tells one template from another."""
        return str(self.tokenizer.chat_template) if self.chat else ""

    def prompt(self, message: str, examples: Sequence[tuple[str, str]] = ()) -> str:
        if not self.chat:
            return "".join(f"Q: {question}\nA: {answer}\n\n" for question, answer in examples) + f"Q: {message}\nA:"
        text = self._chat([*(turn for example in examples for turn in example), message])
        return text.removeprefix(self.tokenizer.bos_token) if self._leading_bos else text

    def encode(self, prompt: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Token ids, with exactly one BOS token where the model expects it, and the characters that each covers."""
        encoded = self.tokenizer(prompt, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        ids, offsets = list(encoded["input_ids"]), list(encoded["offset_mapping"])
        return ([self.tokenizer.bos_token_id, *ids], [(0, 0), *offsets]) if self._leading_bos else (ids, offsets)

    def _chat(self, turns: Sequence[str]) -> str:
        messages = [{"role": ("user", "assistant")[i % 2], "content": turn} for i, turn in enumerate(turns)]
        return str(self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True))

    @cached_property
    def _leading_bos(self) -> bool:
        """Whether the tokenizer adds a BOS token by itself. One that only the template writes stays in the text."""
        bos = self.tokenizer.bos_token_id
        return bos is not None and self.tokenizer("a")["input_ids"][0] == bos


def template_of(tokenizer: str) -> Template:
    """The template of a tokenizer, by Hub id or folder, for a model that runs elsewhere."""
    if tokenizer == "none":
        return Template()
    from transformers import AutoTokenizer

    try:
        return Template(AutoTokenizer.from_pretrained(tokenizer, trust_remote_code=False))
    except (OSError, ValueError) as error:
        raise FrugalError(
            f"Can't load a tokenizer called {tokenizer}, which has the chat template. "
            "Give the model's Hub id or folder as the tokenizer, or none for a base model."
        ) from error
