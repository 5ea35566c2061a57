"""What an endpoint answers, in Frugal's terms. A reply of another shape raises one of `BROKEN`."""

import ast
import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from statistics import fmean
from typing import Any

from frugal_core.backends.money import Bill
from frugal_core.backends.protocol import FILTERED, Completion, TokenReading

BROKEN = (ValueError, TypeError, AttributeError, LookupError)

_NO_REPLY = ("error", "abort", "aborted", "cancelled", "insufficient_system_resource")
_CUT_OFF = re.compile(r"length|max_\w*tokens|context_window", re.I)
_FILTER = re.compile(r"content[_ ]filter|safety|prohibited_content|blocklist|recitation|refusal", re.I)
_FILTER_COMPLAINT = re.compile(rb"content_filter|content management policy|content exists risk|was flagged", re.I)
_MESSAGE_FIELDS = ("message", "msg", "error", "errors", "detail")
_PRINTED = re.compile(r"""\[?\{['"].*\}\]?""", re.S)
_LONGEST_ERROR = 4000


FILTERED_OUT = Completion("", 0, "length", cause=FILTERED)


def completion_of(body: bytes, limit: int, text_of: Callable[[Any], Any] = itemgetter("text")) -> Completion:
    """The completion in a reply's body. `text_of` finds the text in the reply's choice.

    A reply that gives no reason for its end is taken to have ended, unless it has reached `limit`.
    """
    reply, bill = json.loads(body), bill_of(body)
    choice, tokens = reply["choices"][0], bill.tokens or 0
    if tokens > limit:  # Thinking that is counted apart may lie outside the limit. The reply itself is within it.
        tokens = max(limit, int(_amount(reply["usage"].get("completion_tokens")) or 0))
    if _FILTER.search(reason := _reason(choice)):
        return replace(FILTERED_OUT, tokens=tokens)
    text, values = text_of(choice), logprobs_in(choice)
    if not isinstance(text, str) or reason in _NO_REPLY:
        raise ValueError
    cut_off = is_cut_off(choice) if reason else tokens >= limit
    return Completion(
        text=text.encode(errors="replace").decode(),  # JSON can hold half of a surrogate pair, which can't be stored.
        tokens=tokens or (limit if cut_off else min(limit, math.ceil(len(text) / 4))),
        finish="length" if cut_off else "end",
        logprob=fmean(values) if values else None,
        prompt_tokens=bill.prompt_tokens,
    )


def logprobs_in(choice: Any) -> list[float]:
    """The log-probabilities of a choice's tokens, from OpenAI's form or the chat form that llama-server answers in."""
    logprobs = choice.get("logprobs") or {}
    if isinstance(logprobs, float):  # A stream may give each token's as a bare number.
        return [logprobs]
    return logprobs.get("token_logprobs") or [token["logprob"] for token in logprobs.get("content") or ()]


def _reason(choice: Any) -> str:
    return str(choice.get("finish_reason") or "").lower()


def is_cut_off(choice: Any) -> bool:
    return means_cut_off(_reason(choice))


def means_cut_off(reason: object) -> bool:
    """Whether a server's reason for a reply's end says that it ran out of room."""
    return bool(_CUT_OFF.search(str(reason)))


def says_why_it_ended(body: bytes) -> bool:
    return bool(_reason(json.loads(body)["choices"][0]))


def is_filter_complaint(body: bytes) -> bool:
    return bool(_FILTER_COMPLAINT.search(body))


def status_inside(body: bytes) -> int | None:
    """The status of an error that came inside a successful reply, as OpenRouter's do. None if there is no error."""
    if b'"error"' not in body:
        return None
    try:
        reply = json.loads(body)
        error = reply.get("error") or (reply.get("choices") or [{}])[0].get("error")
    except BROKEN:
        return None
    if not error:
        return None
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 502


def has_begun(body: bytes) -> bool:
    """Whether a reply that holds an error also shows that the model had set to work."""
    reply = json.loads(body)
    return bool(reply.get("usage") or reply.get("choices"))


def bill_of(body: bytes) -> Bill:
    """The tokens and the cost that a reply reports. The bill is empty if the reply can't be read."""
    try:
        reply = json.loads(body)
        usage, choices = reply.get("usage") or {}, reply.get("choices") or [{}]
        prompt_tokens, tokens, total = (
            _amount(usage.get(name)) for name in ("prompt_tokens", "completion_tokens", "total_tokens")
        )
        if prompt_tokens and total and total >= prompt_tokens:  # Gemini's thinking is billed, and is only in the total.
            tokens = max(tokens or 0, total - prompt_tokens)
        return Bill(
            prompt_tokens=int(prompt_tokens) if prompt_tokens else None,
            tokens=None if tokens is None else int(tokens),
            cost=_cost(usage),
            cut_off=is_cut_off(choices[0]),
        )
    except BROKEN:
        return Bill()


def _cost(usage: dict[str, Any]) -> float | None:
    """The whole cost that a reply's usage reports, or None.

    With the user's own key for a provider, OpenRouter's `cost` is only its fee, and the provider bills the rest.
    """
    cost = _amount(usage.get("cost"))
    upstream = _amount((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    if not usage.get("is_byok", upstream and upstream != cost):
        return cost
    return None if upstream is None else upstream + (cost or 0)


def _amount(value: Any) -> float | None:
    return None if value is None or not 0 <= float(value) < math.inf else float(value)


def readings_of(body: bytes, prompt: str, start: int, end: int) -> list[TokenReading] | None:
    """The readings of `prompt[start:end]` in a reply that echoes the prompt. None if the echo doesn't cover that.

    The entropy is a lower bound: what the five likeliest tokens leave over counts as one more.
    """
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


def _words(error: Any) -> str:
    """The messages in an error, however it is nested. Some servers put a printed list of errors in their message."""
    if isinstance(error, list):
        return "; ".join(filter(None, map(_words, error)))
    if isinstance(error, dict):
        metadata = error.get("metadata")
        if isinstance(metadata, dict) and metadata.get("raw"):  # OpenRouter's own message names no cause.
            return f"{metadata.get('provider_name') or error.get('message')}: {_words(metadata['raw'])}"
        if message := next((error[field] for field in _MESSAGE_FIELDS if error.get(field)), None):
            place = error.get("loc")
            return f"{place[-1]}: {_words(message)}" if place and isinstance(place, list | tuple) else _words(message)
        return ", ".join(f"{name} {_words(value)}" for name, value in error.items() if value is not None)
    if isinstance(error, str) and (printed := _PRINTED.search(error[:_LONGEST_ERROR])):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                return error[: printed.start()] + _words(parse(printed[0]))
    return str(error)


def complaint_of(body: bytes) -> str:
    """The words of an error, without the JSON or the web page that servers wrap them in."""
    text = body.decode(errors="replace").strip()
    if text.startswith("<"):
        title = re.search(r"<title>([^<]*)", text, re.I)
        return title[1].strip() if title else "a web page"
    try:
        return _words(json.loads(text))
    except (ValueError, RecursionError):
        return _words(text)
