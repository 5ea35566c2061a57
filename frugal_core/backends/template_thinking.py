"""What a chat template shows of how its model thinks. It is rendered with stand-in words, and needs no names."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from frugal_core.backends.blocks import THINKING_FIELDS
from frugal_core.common.errors import FrugalError, Stopped, Unavailable
from frugal_core.common.thinking import COMMON_MARKS, TAG, Marks, tags

Arguments = Mapping[str, Any]
Render = Callable[[list[dict[str, Any]], Arguments, bool], str]  # If true, it adds no generation prompt.

_QUESTION, _THOUGHT, _REPLY = "Zquestion", "Zthought", "Zreply"
_CALL = {"id": "call00001", "type": "function", "function": {"name": "look", "arguments": {}}}
_TOKEN = re.compile(rf"{TAG.pattern}|\w+|.", re.S)
_YES_OR_NO = re.compile(r"\b(?:enable_|use_)?(?:think|thinking|reasoning)(?:_enabled)?\b")
_EFFORT = "reasoning_effort"


class Switch(NamedTuple):
    """The argument of a template that turns thinking on and off."""

    name: str
    on: object
    off: object


@dataclass(frozen=True)
class TemplateProbe:
    """Finds a chat template's switch and marks of thinking, by rendering stand-in conversations."""

    source: str
    render: Render

    def switch(self) -> Switch | None:
        for name in sorted({*_YES_OR_NO.findall(self.source)}):
            on, off = self._prompt({name: True}), self._prompt({name: False})
            if on and off and on != off:
                return Switch(name, True, False)
        # A template that prints whatever effort it is given doesn't show that the model knows `none`.
        none, high, nonsense = (self._prompt({_EFFORT: effort}) for effort in ("none", "high", _THOUGHT))
        if not (none and high and none != high) or nonsense:
            return None
        return Switch(_EFFORT, "high", "none")

    def marks(self, arguments: Arguments) -> Marks | None:
        """The marks of thinking, from the best evidence that the template gives with the thinking switched on."""
        switch = self.switch()
        on, off = ({**arguments, switch.name: value} for value in switch[1:]) if switch else (arguments, arguments)
        return self._in_a_turn(on) or self._named(on) or self._in_the_prompt(on) or self._in_the_prompt(off)

    def closes(self, marks: Marks, arguments: Arguments) -> bool:
        """Whether the prompt closes the thinking, which is how most templates switch it off."""
        return self._after_question(arguments).rstrip().endswith(marks.closing)

    def is_switched_off(self, arguments: Arguments) -> bool:
        """Whether the prompt is that of the switch when off. Some templates only omit the words that ask to think."""
        if not (switch := self.switch()):
            return False
        on, off = (self._prompt({**arguments, switch.name: value}) for value in (switch.on, switch.off))
        return self._prompt(arguments) == off != on

    def marks_without_source(self, arguments: Arguments) -> Marks | None:
        """The marks of thinking of a template that is only seen at work.

        That shows a turn only in part, so common marks with the same opening are taken in place of those found.
        """
        if found := self.marks(arguments):
            return next((marks for marks in COMMON_MARKS if marks.opening == found.opening), found)
        plain = self._turn(arguments, {})
        return next((m for m in COMMON_MARKS if (m.reply in plain if m.reply else self._drops(m, arguments))), None)

    def _drops(self, marks: Marks, arguments: Arguments) -> bool:
        turn = self._turn(arguments, {"content": marks.start + _THOUGHT + marks.switch + _REPLY})
        return _REPLY in turn and _THOUGHT not in turn

    def _in_a_turn(self, arguments: Arguments) -> Marks | None:
        """The marks around a finished turn's reasoning. Some templates keep that only where the turn calls a tool."""
        for calls in ({}, {"tool_calls": [_CALL]}):
            for field in THINKING_FIELDS:
                head, found, rest = self._turn(arguments, {field: _THOUGHT, **calls}).partition(_THOUGHT)
                if found and (marks := self._around(head, rest, arguments, bool(calls))):
                    return marks
        return None

    def _around(self, head: str, rest: str, arguments: Arguments, calls: bool) -> Marks | None:
        """The marks in what a turn has before and after its reasoning."""
        plain, _, end = self._turn(arguments, {}).partition(_REPLY)
        shared = min(_shared(head, self._after_question(arguments)), _shared(head, plain))
        start = head[shared:] if head[shared:].strip() else _last_mark(head)
        switch, replied, _ = rest.partition(_REPLY)
        if calls:
            switch = rest[: tag.end()] if (tag := TAG.search(rest)) else ""
        if not (start.strip() and switch.strip() and (replied or calls)):
            return None
        reply = plain[shared:]
        is_message = reply.strip() and switch.endswith(reply) and Marks(start, switch).closing not in reply
        return Marks(start, switch, reply if is_message else "", end)

    def _named(self, arguments: Arguments) -> Marks | None:
        """Common marks that the template mentions, as one does that drops past reasoning."""
        prompt = self._after_question(arguments).rstrip()
        for marks in COMMON_MARKS:
            # An opening alone may be in advice to the model, and a message's closing ends every message.
            if (marks.opening if marks.reply else marks.closing) in self.source or prompt.endswith(marks.opening):
                return marks
        return None

    def _in_the_prompt(self, arguments: Arguments) -> Marks | None:
        """The marks that the generation prompt has beyond a finished turn: an opening, or a thinking that is empty."""
        prompt = self._after_question(arguments)
        if not (turn := self._turn(arguments, {})):
            return None
        extra = prompt[_shared(prompt, turn) :]
        found = list(TAG.finditer(extra))
        if len(found) == 1 and re.fullmatch(r"<\w+>|\[\w+\]", opening := extra.strip()):
            return tags(opening, f"{opening[0]}/{opening[1:]}")
        if len(found) == 2 and _are_a_pair(*found):
            return tags(extra[: found[1].start()].strip(), found[1][0])
        return None

    def _prompt(self, arguments: Arguments, *turns: dict[str, Any]) -> str:
        """The stand-in question and these turns, rendered. Empty if the template refuses."""
        try:
            return self.render([{"role": "user", "content": _QUESTION}, *turns], arguments, bool(turns))
        except (Stopped, Unavailable):  # A server that renders has said nothing of its template.
            raise
        except FrugalError:
            return ""

    def _after_question(self, arguments: Arguments, *turns: dict[str, Any]) -> str:
        return self._prompt(arguments, *turns).rpartition(_QUESTION)[2]

    def _turn(self, arguments: Arguments, fields: dict[str, Any]) -> str:
        return self._after_question(arguments, {"role": "assistant", "content": _REPLY, **fields})


def _shared(first: str, second: str) -> int:
    """The length of the whole tokens with which both begin."""
    pairs = zip(_TOKEN.finditer(first), _TOKEN.finditer(second), strict=False)
    return next((one.start() for one, other in pairs if one[0] != other[0]), min(len(first), len(second)))


def _last_mark(text: str) -> str:
    line = text.rstrip().rfind("\n") + 1
    return text[max((tag.start() for tag in TAG.finditer(text, line)), default=line) :]


def _are_a_pair(opening: re.Match[str], closing: re.Match[str]) -> bool:
    """Whether two tags belong together, such as `<think>` and `</think>`, or `<|channel>` and `<channel|>`."""
    return opening[0] != closing[0] and re.findall(r"\w+", opening[0]) == re.findall(r"\w+", closing[0])
