"""The replies of a model in one cell of a file, in the shapes that servers and evaluation harnesses record them."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from frugal_core.backends.blocks import CALL_TYPES, Withheld, as_one_text, said_in
from frugal_core.backends.scenario import ToolCall
from frugal_core.backends.server.replies import means_cut_off
from frugal_core.common.errors import FrugalError
from frugal_core.common.keys import key_of
from frugal_core.readers.records import Record
from frugal_core.readers.values import as_text, glimpse, structured

FAILED = "the request failed, or its reply is empty"
REPLY_LISTS = ("resps", "generations")  # lm-evaluation-harness's and OpenR1's headings for lists of plain replies.
# Fields that lead to the replies, from the outside in: a batch's line, a response, a choice.
_ENVELOPES = ("response", "body", "result", "resps", "choices", "outputs", "candidates", "messages", "message")
_CONTENTS = ("content", "parts", "output", "text", "value", "generated_text", "completion")
_WHY_IT_ENDED = ("finish_reason", "stop_reason", "done_reason", "finishReason")
_TOKEN_COUNTS = ("completion_tokens", "output_tokens", "eval_count", "num_tokens", "candidatesTokenCount")
_ASSISTANT = ("assistant", "gpt", "model", "ai")


class RecordedReply(NamedTuple):
    """One reply of a model, as a server or a harness recorded it."""

    text: str  # With any reasoning in front, between <think> tags.
    tokens: int | None = None
    cut_off: bool = False
    withheld: Withheld = ""  # Why the text lacks reasoning that the model wrote, if it does.

    @property
    def why_no_trace(self) -> str:
        """The reason why the text can't be resampled. Empty if it can."""
        return self.withheld and f"the reply's reasoning is {self.withheld}, so it can't be resampled"

    def as_trace(self) -> str:
        if self.why_no_trace:
            raise FrugalError(f"{self.why_no_trace}. Leave the reply out, and the model will write one of its own.")
        return self.text


def speaker_of(turn: Any) -> str:
    """The role of a message's speaker. Empty if the value is no message."""
    speaker = str(turn.get("role") or turn.get("from") or "").strip().lower() if isinstance(turn, dict) else ""
    return "assistant" if speaker in _ASSISTANT else speaker


def calls_in(message: dict[str, Any]) -> tuple[ToolCall, ...]:
    """The tool calls of a message. Anthropic's format has them among the message's blocks."""
    content, listed = message.get("content"), structured(message.get("tool_calls")) or []
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    uses = [block for block in blocks if block.get("type") in CALL_TYPES]
    return tuple(map(_call, [*(listed if isinstance(listed, list) else [listed]), *uses]))


def _call(call: Any) -> ToolCall:
    function = call.get("function") or call if isinstance(call, dict) else None
    if isinstance(function, str):  # Inspect has the name here, and the arguments beside it.
        function = {**call, "name": function}
    if not (isinstance(function, dict) and isinstance(function.get("name"), str)):
        raise FrugalError(f"a tool call has no name: {glimpse(call)}.")
    arguments = structured(function.get("arguments") or function.get("input")) or {}
    if not isinstance(arguments, dict):
        raise FrugalError(f"the arguments of a call of {function['name']} are not a JSON object.")
    return ToolCall(function["name"], json.dumps(arguments, ensure_ascii=False, default=str), as_text(call.get("id")))


def _message(fields: dict[str, Any]) -> RecordedReply:
    name = next((name for name in _CONTENTS if fields.get(name) is not None), "")
    if not (name or speaker_of(fields) or fields.keys() & _CONTENTS):
        raise FrugalError(f"expected a reply, but found {glimpse(fields)}. Name the field that holds its text.")
    content = fields.get(name)
    if isinstance(content, dict):  # Gemini has its blocks one level down. Any other object is a structured reply.
        content = content.get("parts") or content.get("text") or json.dumps(content, ensure_ascii=False, default=str)
    message = {**fields, "content": content}
    thinking, reply, withheld = said_in(message)
    reply = "\n".join(filter(None, [reply, *map(str, calls_in(message))]))
    return RecordedReply(as_one_text(thinking, reply).replace("\r\n", "\n"), withheld=withheld)


def _object(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    return next((fields[name] for name in names if isinstance(fields.get(name), dict)), {})


def _with_accounts(reply: RecordedReply, fields: dict[str, Any], is_alone: bool) -> RecordedReply:
    """The reply with what these fields say of its length and its end. A count for several replies is no one's."""
    usage = {**fields, **_object(fields, "usage", "usageMetadata")} if is_alone else {}
    counts = [len(ids) if isinstance(ids := usage.get("token_ids"), list) else None, *map(usage.get, _TOKEN_COUNTS)]
    tokens = next((count for count in counts if isinstance(count, int) and count > 0), None)
    reasons = [*map(fields.get, _WHY_IT_ENDED), _object(fields, "incomplete_details").get("reason")]
    details = _object(_object(fields, "usage"), "completion_tokens_details", "output_tokens_details")
    is_hidden = details.get("reasoning_tokens") and "think>" not in reply.text
    return RecordedReply(
        reply.text,
        reply.tokens or tokens,
        reply.cut_off or means_cut_off(next(filter(None, reasons), "")),
        reply.withheld or ("hidden" if is_hidden else ""),
    )


def _in_object(fields: dict[str, Any]) -> list[RecordedReply]:
    inner = next((fields[name] for name in _ENVELOPES if fields.get(name) is not None), None)
    if isinstance(inner, str):  # Ollama's `response` is the text itself, with `thinking` beside it.
        replies = [_message({**fields, "content": inner})]
    elif inner is not None:
        replies = list(_replies(inner))
    else:
        replies = [] if fields.get("error") else [_message(fields)]
    return [_with_accounts(reply, fields, len(replies) == 1) for reply in replies]


def _is_block(item: Any) -> bool:
    """Whether an item is a content block. The type `message` marks a whole message, so a list of those is replies."""
    return isinstance(item, dict) and item.get("type") not in (None, "message")


def _replies(value: Any) -> Iterator[RecordedReply]:
    if isinstance(value, dict):
        yield from _in_object(value)
    elif not isinstance(value, list):
        yield RecordedReply(as_text(value).replace("\r\n", "\n"))
    elif len(value) == 2 and str(value[1]) in ("True", "False") and str(value[0]).startswith("-"):
        raise FrugalError("it holds the log-likelihoods of choices, and no reply that a model wrote.")
    elif any(speaker_of(turn) not in ("", "assistant") for turn in value):
        yield from _replies(value[-1]) if speaker_of(value[-1]) == "assistant" else ()
    elif any(map(_is_block, value)):
        yield _message({"content": value})
    else:
        for item in value:
            yield from _replies(item)


def is_recording(value: Any) -> bool:
    """Whether this is what a server or a harness records of a reply, which a reply that is written in JSON is not."""
    if isinstance(value := structured(value), list):
        return any(is_recording(item) for item in value[-1:] if isinstance(item, dict | list))
    return isinstance(value, dict) and (
        (speaker_of(value) == "assistant" and bool(value.keys() & {*_CONTENTS, "tool_calls"}))
        or bool(value.keys() & {*_WHY_IT_ENDED, "token_ids"} and value.keys() & {*_CONTENTS, *_ENVELOPES})
        or (value.get("type") in ("text", "thinking", "reasoning") and value["type"] in value)
        or value.get("object") in ("chat.completion", "text_completion", "response")
        or {"status_code", "body"} <= value.keys()
        or any(is_recording(inner) for name in _ENVELOPES if isinstance(inner := value.get(name), dict | list))
    )


def replies_in(value: Any) -> list[RecordedReply]:
    """The replies in a string, a message, content blocks, a conversation, a response, or lists of any of these.

    An empty cell and a failed request have none. A list of plain strings that was saved as text is one reply, since
    a model may write one: a caller who knows that it is several passes it through `structured` first.
    """
    try:
        value = structured(value) if is_recording(value) else value
        return list(_replies(value)) if isinstance(value, dict | list) or as_text(value) else []
    except RecursionError as error:
        raise FrugalError("the reply is nested too deeply.") from error


def is_failed_request(record: Record) -> bool:
    """Whether a record is a line of a batch's output that has an error in place of its response."""
    cells = dict(zip(record.headings, record.values, strict=True))
    return bool(cells.get("error")) and "response" in cells and not cells["response"]


def once_each(records: Iterable[Record]) -> Iterator[Record]:
    """The records without lm-evaluation-harness's repeats: it writes a sample's replies again for each filter."""
    filters = dict[str, str]()
    for record in records:
        if {"doc_id", "resps", "filter"} <= {*record.headings}:
            cells = dict(zip(record.headings, map(str, record.values), strict=True))
            if filters.setdefault(key_of(cells["doc_id"], cells["resps"]), cells["filter"]) != cells["filter"]:
                continue
        yield record
