"""Putting the chunks of a streamed reply together, into the body that the server would have sent unstreamed."""

import json
from typing import Any

from frugal_core.backends.server.replies import logprobs_in

# These arrive a piece at a time. Any other field, such as a role or a tool's name, comes whole and may be repeated.
_IN_PIECES = {"text", "content", "reasoning_content", "reasoning", "thinking", "summary", "refusal", "arguments"}


class ReplySoFar:
    """A streamed reply, put together from the chunks that have arrived."""

    def __init__(self) -> None:
        self._choice: dict[str, Any] = {}
        self._logprobs = list[float]()
        self._usage: Any = None
        self._error: Any = None
        self.has_ended = False  # A chunk has said why the reply ended, or has given an error.

    def add(self, chunk: dict[str, Any]) -> None:
        choice = (chunk.get("choices") or [{}])[0]
        if error := chunk.get("error") or choice.get("error") or (chunk.get("object") == "error" and chunk):
            self._error, self._usage = error, None  # A running count may leave out the last of what was written.
        self._usage = chunk.get("usage") or self._usage
        if choice:
            text, message = choice.get("text"), choice.get("delta", choice.get("message")) or {}
            _extend(self._choice, {"text": text, "message": message, "finish_reason": choice.get("finish_reason")})
            self._logprobs += logprobs_in(choice)
        self.has_ended = bool(self._error or self._choice.get("finish_reason"))

    def forget_usage(self) -> None:
        """Drop the count of tokens, which may be only a running one in a stream that was cut."""
        self._usage = None

    def body(self) -> bytes:
        choice = {"text": "", **self._choice, "logprobs": {"token_logprobs": self._logprobs}}
        reply = {"choices": [choice] if self._choice else [], "usage": self._usage}
        return json.dumps(reply | ({"error": self._error} if self._error else {})).encode()


def _extend(whole: dict[str, Any], delta: dict[str, Any]) -> None:
    for name, more in delta.items():
        so_far = whole.get(name)
        if isinstance(more, dict):
            whole[name] = so_far or {}
            _extend(whole[name], more)
        elif more and (isinstance(more, list) or isinstance(so_far, list)):
            whole[name] = _as_blocks(so_far)
            for block in _as_blocks(more):
                _add_block(whole[name], block)
        elif more:
            whole[name] = so_far + more if so_far and name in _IN_PIECES else more


def _as_blocks(content: Any) -> list[Any]:
    """The content as a list of blocks. Mistral streams blocks of thinking, then a plain reply in the same field."""
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def _add_block(blocks: list[Any], block: Any) -> None:
    """Add a streamed block to the list, or to the block that it continues.

    A block of content goes on from the last one. Calls of tools may be interleaved, and go by their index.
    """
    if not isinstance(block, dict):
        blocks.append(block)
        return
    candidates = blocks if "function" in block else blocks[-1:]
    if begun := next((each for each in reversed(candidates) if _continues(block, each)), None):
        _extend(begun, block)
    else:
        blocks.append(block)


def _continues(block: dict[str, Any], begun: Any) -> bool:
    return isinstance(begun, dict) and all(
        block.get(name) in (None, "", begun.get(name)) for name in ("type", "index", "id")
    )
