"""Between a reply as one text, with its thinking in tags, and the message of a chat endpoint."""

import json
from dataclasses import dataclass
from typing import Any

from frugal_core.backends.blocks import CLOSING, OPENING, Said, said_in
from frugal_core.backends.scenario import ToolCall
from frugal_core.backends.server.dialects import Dialect
from frugal_core.common.errors import FrugalError
from frugal_core.common.thinking import COMMON_MARKS, Marks


@dataclass(frozen=True)
class Turn:
    """The assistant's reply so far."""

    text: str
    dialect: Dialect

    @property
    def is_thinking(self) -> bool:
        return self.text.startswith(OPENING) and CLOSING not in self.text

    def lost_marks(self, own: Marks | None, separates: bool) -> Marks | None:
        """Another family's marks, if `<think>` tags would stand in for them or the server's parser would drop them."""
        content = self._parts()[1]
        if content.startswith(OPENING):
            return own if own and own.opening != OPENING else None
        known = (own, *COMMON_MARKS) if separates else ()
        return next((marks for marks in known if marks and content.lstrip().startswith(marks.opening)), None)

    def message(self) -> dict[str, Any]:
        thinking, reply = self._parts()
        parts = {"reasoning_content": thinking} if thinking else {}
        return {"role": "assistant", "content": reply, **parts, **self.dialect.on_message}

    def switches(self) -> dict[str, Any]:
        return {**self.dialect.in_reply, **(self.dialect.in_thinking if self.is_thinking else {})}

    def continuation(self, message: dict[str, Any], separates: bool, cut_off: bool = False) -> str:
        """What the server's message adds. `separates`: it is known to return thinking in a field of its own."""
        sent_thinking, sent_reply = self._parts()
        said = read_message(message)
        thinking = _without_echo(said.thinking, sent_thinking)
        reply = "\n".join(filter(None, [_without_echo(said.reply, sent_reply), *_calls(message)]))
        if self.text and not self.is_thinking:
            # A parser that never saw the thinking close takes the reply for more of it.
            return reply if sent_thinking else thinking + reply
        if cut_off and not thinking and CLOSING not in reply and (self.is_thinking or separates):
            # A parser that never saw the thinking close may return it as the content.
            thinking, reply = reply.removeprefix(OPENING), ""
        if not self.text:
            if not thinking:
                return reply
            thinking = f"{OPENING}\n{thinking.lstrip()}"
        elif not thinking and (CLOSING in reply or not (separates or self.dialect.thinking_apart)):
            return reply
        return f"{thinking.rstrip()}\n{CLOSING}\n\n{reply.lstrip()}" if reply else thinking

    def _parts(self) -> tuple[str, str]:
        """The thinking and the content, as they are sent."""
        if not (self.dialect.thinking_apart and self.text.startswith(OPENING)):
            return "", self.text
        thinking, closed, reply = self.text.removeprefix(OPENING).partition(CLOSING)
        return (thinking.strip(), reply.lstrip()) if closed else (thinking.lstrip(), "")


def read_message(message: dict[str, Any]) -> Said:
    """The thinking and the reply in a message. One that can't be read raises as a broken reply, and is retried."""
    if not isinstance(message.get("content"), str | list | None):
        raise TypeError("The content is neither text nor blocks.")
    try:
        return said_in(message)
    except FrugalError as error:
        raise ValueError(str(error)) from error


def _without_echo(text: str, sent: str) -> str:
    """The text without the prefix that was sent, which llama-server gives back in front of what it wrote."""
    if not sent.strip() or not text.lstrip().startswith(sent.strip()):
        return text
    return text.lstrip().removeprefix(sent.strip()).removeprefix(sent[len(sent.rstrip()) :])


def _calls(message: dict[str, Any]) -> list[str]:
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    return [str(ToolCall(each["name"], _as_json(each.get("arguments") or "{}"))) for each in functions]


def _as_json(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)
