"""Fitting a reply's limit to a server's context or to the most that it writes, from the words with which it refuses."""

import re

from frugal_core.common.errors import TooLong

_ABOUT_CONTEXT = re.compile(
    r"(?:context[ _](?:length|size|window)|max_model_len"
    r"|inputs\W? tokens (?:\+|and) \W?max_new_tokens\W? must (?:be|not)|inputs\W? must have less than)"  # Together's.
    r"(?:\D{0,12}(\d+))?",
    re.I,
)
# As vLLM, Together, SGLang and OpenAI put it.
_PROMPT_TOKENS = re.compile(
    r"(?<!at least )(?<!bound for )\b(\d+) "
    r"(?:input tokens|`inputs` tokens|tokens from the input|in the messages|in your prompt)"
)
_ABOUT_LIMIT = re.compile(r"max[_ ]?(?:completion_|output_?|new_)?tokens", re.I)
_LEAST_OUTPUT_LIMIT = 512  # Smaller numbers in a complaint are something else, such as its status.
_TAKEN_BY_MOST = 8192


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


def output_limit(complaint: str, limit: int) -> int | None:
    """The most tokens that the server says it writes at once, if that is its complaint."""
    numbers = [int(number) for number in re.findall(r"(?<![\w.:/-])\d{3,7}(?![\w/-]|\.\d)", complaint)]
    lower = [number for number in numbers if _LEAST_OUTPUT_LIMIT <= number < limit]
    return max(lower, default=None) if _ABOUT_LIMIT.search(complaint) else None


def usual_limit(limit: int) -> int | None:
    """After a complaint in words that aren't known: a lower limit to try, if this one is unusually high."""
    return max(limit // 2, _TAKEN_BY_MOST) if limit > _TAKEN_BY_MOST else None
