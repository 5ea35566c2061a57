"""How each kind of chat server is told to go on with the last assistant message. Add a new kind to `DIALECTS`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from frugal_core.backends.server.replies import BROKEN

DialectName = Literal["auto", "vllm", "llama.cpp", "ollama", "deepseek", "openrouter", "anthropic"]


@dataclass(frozen=True)
class Dialect:
    name: str
    advice: str  # For when it doesn't continue.
    in_reply: Mapping[str, object] = field(default_factory=dict)  # The request's switches,
    in_thinking: Mapping[str, object] = field(default_factory=dict)  # and what differs inside the thinking.
    on_message: Mapping[str, object] = field(default_factory=dict)
    thinking_apart: bool = False  # It goes in `reasoning_content`, rather than between its tags in the content.
    own_defaults: bool = False  # It has sampling defaults that have to be switched off.
    takes_template_arguments: bool = False
    ignored_in_thinking: tuple[str, ...] = ()  # Sampling settings that it takes, to no effect, while its model thinks.


_CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}

DIALECTS = {
    "vllm": Dialect(
        "vLLM or SGLang",
        "If it is another kind of server, name that with --dialect. If it has a completions API, use that.",
        in_reply=_CONTINUE,
        own_defaults=True,
        takes_template_arguments=True,
    ),
    "llama.cpp": Dialect(
        "llama.cpp",
        "Use a recent llama-server, without --no-prefill-assistant, or its completions API.",
        in_reply=_CONTINUE,
        in_thinking={"continue_final_message": "reasoning_content"},
        thinking_apart=True,
        own_defaults=True,
        takes_template_arguments=True,
    ),
    "ollama": Dialect("Ollama", "Use the completions API, with --tokenizer.", own_defaults=True),
    "deepseek": Dialect(
        "DeepSeek",
        "DeepSeek continues a reply only at its /beta address.",
        on_message={"prefix": True},
        thinking_apart=True,
        ignored_in_thinking=("temperature", "top_p"),
    ),
    "openrouter": Dialect("OpenRouter", "That depends on the provider behind it: pin another with --provider."),
    "anthropic": Dialect("Anthropic", "Its models from 4.6 on take no prefilled reply. They can still judge."),
}
_HOSTS = {"api.deepseek.com": "deepseek", "openrouter.ai": "openrouter", "api.anthropic.com": "anthropic"}
_OWNERS = {"llamacpp": "llama.cpp", "deepseek": "deepseek"}


def by_address(url: str, provider: str) -> Dialect | None:
    address = urlsplit(url)
    if provider:
        return DIALECTS["openrouter"]
    return DIALECTS.get("deepseek" if address.path == "/beta" else _HOSTS.get(address.hostname or "", ""))


def by_models(listing: bytes) -> Dialect:
    """By who the server says owns its models. vLLM's switches are the ones that most other servers have adopted."""
    with suppress(*BROKEN):
        return DIALECTS[_OWNERS[json.loads(listing)["data"][0]["owned_by"]]]
    return DIALECTS["vllm"]
