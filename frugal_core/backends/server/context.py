"""Fitting a reply's limit to a server's context length, from the words with which it refuses."""

import re

from frugal_core.common.errors import TooLong

_ABOUT_CONTEXT = re.compile(r"(?:context[ _](?:length|size|window)|max_model_len)(?:\D{0,12}(\d+))?", re.I)
# As vLLM, SGLang and OpenAI put it.
_PROMPT_TOKENS = re.compile(
    r"(?<!at least )(?<!bound for )\b(\d+) (?:input tokens|tokens from the input|in the messages|in your prompt)"
)


def fitted_limit(complaint: str, limit: int, prompt_tokens: int) -> int | None:
    """A lower limit to try, or None if the complaint is about something else. `prompt_tokens` may be a guess."""
    if not (about := _ABOUT_CONTEXT.search(complaint)):
        return None
    counted = _PROMPT_TOKENS.search(complaint)
    room = int(about[1] or 0) - (int(counted[1]) if counted else prompt_tokens)
    if 0 < room < limit:
        return room
    if limit == 1 or (counted and about[1] and room <= 0):
        raise TooLong(complaint)
    return limit // 2
