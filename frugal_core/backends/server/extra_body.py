"""A provider's own fields, which the user has added to every request."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

# Results, budgets and the limit on money rely on these.
_SET_BY_FRUGAL = {
    *("model", "prompt", "messages", "tools", "continue_final_message", "add_generation_prompt", "raw"),
    *("temperature", "top_p", "top_k", "seed", "max_tokens", "max_completion_tokens", "num_predict", "stop"),
    *("n", "best_of", "stream", "stream_options", "echo", "logprobs"),
}
_SECRET = re.compile(r"(?:api|access)[_-]?key|secret|password|credential|authorization|(?:^|[_-])token$", re.I)


def _names_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _names_in(inner)


def _canonical(given: Any) -> str:
    """The fields as checked JSON text: the same however they were written, since stored replies go by it."""
    try:
        fields = json.loads((given.strip() or "{}") if isinstance(given, str) else json.dumps(given))
        text = json.dumps(fields, sort_keys=True, allow_nan=False)
    except (ValueError, TypeError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ValueError('give a JSON object, such as {"reasoning_effort": "low"}')
    options = fields.get("options")  # Where Ollama has its sampling settings.
    if taken := sorted(_SET_BY_FRUGAL & {*fields, *(options if isinstance(options, dict) else ())}):
        raise ValueError(f"Frugal sets {', '.join(taken)} itself, from its own settings")
    if secret := next(filter(_SECRET.search, _names_in(fields)), None):
        raise ValueError(f"these fields are saved with results, so {secret} can't be one; use FRUGAL_API_KEY")
    return text if fields else ""


# A JSON object as text, or empty. It can be given as a dict.
ExtraBody = Annotated[str, BeforeValidator(_canonical)]


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of both, at every depth. Where they differ, `over` holds."""
    shared = (name for name in over if isinstance(over[name], dict) and isinstance(under.get(name), dict))
    return {**under, **over, **{name: merged(under[name], over[name]) for name in shared}}
