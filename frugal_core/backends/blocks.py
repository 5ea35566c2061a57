"""The thinking and the reply in an assistant's message, whichever fields or content blocks hold them."""

from typing import Any, Literal, NamedTuple

from frugal_core.common.errors import FrugalError
from frugal_core.common.thinking import THINK

OPENING, CLOSING = THINK.opening, THINK.closing
Withheld = Literal["", "redacted", "summarised", "hidden"]

THINKING_FIELDS = ("reasoning_content", "reasoning", "thinking")
CALL_TYPES = ("tool_use", "function_call", "tool_call")
_WITHHELD_TYPES: dict[str, Withheld] = {
    "redacted_thinking": "redacted",
    "reasoning.encrypted": "redacted",
    "reasoning.summary": "summarised",
}
_THINKING_TYPES = ("thinking", "reasoning", "reasoning.text", *_WITHHELD_TYPES)


class Said(NamedTuple):
    """What an assistant's message holds: its thinking and its reply."""

    thinking: str = ""
    reply: str = ""
    withheld: Withheld = ""  # Why the thinking isn't all that the model wrote, if it isn't.


def text_in(content: Any) -> str:
    """The text of a string or of a list of text blocks."""
    if isinstance(content, list):
        return "\n".join(map(text_in, content))
    if isinstance(content, dict) and content.get("text") is None:
        found = str(content.get("type") or ", ".join(map(str, content)))[:40]
        raise FrugalError(f"a message holds something other than text, such as an image: {found!r}.")
    return text_in(content["text"]) if isinstance(content, dict) else "" if content is None else str(content)


def _thinking_block(block: dict[str, Any]) -> Said:
    """The thinking in one content block.

    Anthropic's and Mistral's have `thinking`, Inspect's `reasoning`, and OpenAI's `content` or only a `summary`.
    """
    written = "" if block.get("redacted") else text_in(_first(block, "thinking", "reasoning", "content", "text"))
    if written:
        return Said(written)
    if summary := text_in(block.get("summary")):
        return Said(summary, withheld="summarised")
    return Said(withheld="redacted" if _first(block, "redacted", "signature", "encrypted_content") else "")


def _type(block: Any) -> str:
    return str(block.get("type")) if isinstance(block, dict) else ""


def _block(block: Any) -> Said:
    kind = _type(block)
    if kind in _WITHHELD_TYPES:
        return Said(text_in(block.get("summary")), withheld=_WITHHELD_TYPES[kind])
    if kind in _THINKING_TYPES:
        return _thinking_block(block)
    if kind and block.get("thought"):  # Gemini returns summaries of its thoughts.
        return Said(text_in(block), withheld="summarised")
    if kind in ("message", "refusal"):
        return Said(reply=text_in(_first(block, "content", "refusal")))
    return Said() if kind in CALL_TYPES else Said(reply=text_in(block))


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name)), None)


def said_in(message: dict[str, Any]) -> Said:
    """The thinking and the reply in an assistant's message. Calls of tools are left out."""
    content = message.get("content")
    blocks = [*map(_block, content if isinstance(content, list) else [content])]
    listed = _first(message, "reasoning_details", "thinking_blocks")
    details = [_block(each) for each in listed if _type(each) in _THINKING_TYPES] if isinstance(listed, list) else []
    # These names can also hold a setting of the request.
    field = next((each for each in map(message.get, THINKING_FIELDS) if each and isinstance(each, str | list)), None)
    # Gateways repeat the thinking in several of these places.
    places = ([block.thinking for block in blocks], [text_in(field)], [block.thinking for block in details])
    thinking = next((text for place in places if (text := "\n\n".join(filter(None, place)))), "")
    withheld: Withheld = next((block.withheld for block in (*blocks, *details) if block.withheld), "")
    if message.get("encrypted_content"):
        withheld = "summarised" if thinking else "redacted"
    return Said(thinking, "\n".join(block.reply for block in blocks if block.reply), withheld)


def as_one_text(thinking: str, reply: str) -> str:
    """The thinking in its tags, and then the reply. Thinking that no reply follows stays open, as the model left it."""
    if not (thinking := thinking.strip().removeprefix(OPENING).removesuffix(CLOSING).strip()):
        return reply
    return f"{OPENING}\n{thinking}\n{CLOSING}\n\n{reply.lstrip()}" if reply.strip() else f"{OPENING}\n{thinking}"
