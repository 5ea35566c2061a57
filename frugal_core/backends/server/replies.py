"""What a completions endpoint answers, in Frugal's terms. A reply of another shape raises one of `BROKEN`."""

import json
import math
from statistics import fmean
from typing import Any

from frugal_core.backends.protocol import Completion, TokenReading

BROKEN = (ValueError, TypeError, AttributeError, LookupError)


def completion_of(body: bytes, limit: int) -> Completion:
    reply = json.loads(body)
    choice = reply["choices"][0]
    text, finish, logprobs = choice["text"], choice.get("finish_reason"), choice.get("logprobs") or {}
    if not isinstance(text, str) or finish in ("error", "abort", "content_filter"):
        raise ValueError
    tokens = int((reply.get("usage") or {}).get("completion_tokens") or min(limit, math.ceil(len(text) / 4)))
    # OpenAI's form, or the chat form that llama-server answers in.
    values = logprobs.get("token_logprobs") or [token["logprob"] for token in logprobs.get("content") or ()]
    text = text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair, which can't be stored.
    return Completion(text, tokens, "length" if finish == "length" else "end", fmean(values) if values else None)


def prompt_tokens_of(body: bytes) -> int | None:
    return int((json.loads(body).get("usage") or {}).get("prompt_tokens") or 0) or None


def readings_of(body: bytes, prompt: str, start: int, end: int) -> list[TokenReading] | None:
    """The entropy is a lower bound: what the five likeliest tokens leave over counts as one more."""
    logprobs = json.loads(body)["choices"][0]["logprobs"]
    *echoed, _ = zip(logprobs["tokens"], logprobs["token_logprobs"], logprobs["top_logprobs"], strict=True)
    readings, position = list[TokenReading](), len(prompt)
    for text, logprob, top in reversed(echoed):  # From the end, since the server may have put a BOS token in front.
        position -= len(text)
        if position < end and position + len(text) > start and logprob is not None:
            shares = [math.exp(value) for value in top.values()]
            entropy = -sum(share * math.log(share) for share in (*shares, 1 - sum(shares)) if share > 0)
            readings.append(TokenReading(text, entropy, -logprob, max(shares)))
    return readings[::-1] if position <= start else None


def complaint_of(body: bytes) -> str:
    """The words of an error, without the JSON that servers wrap them in."""
    try:
        found: Any = json.loads(body)
    except ValueError:
        return body.decode(errors="replace")
    for field in ("error", "detail", "message"):
        if isinstance(found, dict) and field in found:
            found = found[field]
    return found if isinstance(found, str) else json.dumps(found)
