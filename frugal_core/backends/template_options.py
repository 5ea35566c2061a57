"""What a user says about a chat template: its switch for thinking, its other arguments, and the marks of thinking."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from frugal_core.common.thinking import Marks, tags

ThinkingSwitch = Literal["default", "on", "off"]

_NAME = re.compile(r"\s*([A-Za-z_]\w*)\s*=\s*")
_END_OF_VALUE = re.compile(r"\s*(?:,(?=\s*[A-Za-z_]\w*\s*=)|\Z)")
_PYTHON_WORDS = {"True": True, "False": False, "None": None}
_BETWEEN_MARKS = "..."


@dataclass(frozen=True)
class TemplateOptions:
    """A user's options for a chat template. It is false if all of them are at their defaults."""

    thinking: ThinkingSwitch = "default"
    template_args: tuple[str, ...] = ()  # As `checked_arguments` gives them.
    thinking_marks: str = ""

    def __bool__(self) -> bool:
        return self != TemplateOptions()

    @property
    def variant(self) -> tuple[str, ...]:
        """The options that change the prompt, in words. They tell one model's runs apart."""
        return self.template_args if self.thinking == "default" else (f"thinking {self.thinking}", *self.template_args)

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: value for text in self.template_args for name, value in _arguments_in(text)}

    @property
    def marks(self) -> Marks | None:
        return tags(*self.thinking_marks.split(_BETWEEN_MARKS)) if self.thinking_marks else None


def checked_switch(given: object) -> object:
    """The switch's position as a word, so that Python callers can give True, False or None."""
    return {True: "on", False: "off", None: "default"}[given] if given is None or isinstance(given, bool) else given


def checked_arguments(given: Any) -> tuple[str, ...]:
    """Sorted `NAME=VALUE` texts, from a mapping, from such texts, or from one text with commas between them."""
    if not isinstance(given, Mapping):
        texts = given if isinstance(given, list | tuple) else [given or ""]
        given = {name: value for text in texts for name, value in _arguments_in(str(text))}
    if wrong := [name for name in given if not _NAME.fullmatch(f"{name}=")]:
        raise ValueError(f"{wrong[0]!r} is no name of a template's argument")
    return tuple(sorted(f"{name}={_spelt(value)}" for name, value in given.items()))


def checked_marks(given: Any) -> str:
    """`OPENING...CLOSING`, from that or from a pair."""
    if not given:
        return ""
    parts = given if isinstance(given, list | tuple) else str(given).replace("…", _BETWEEN_MARKS).split(_BETWEEN_MARKS)
    marks = [str(part).strip() for part in parts]
    if len(marks) != 2 or not all(marks) or _BETWEEN_MARKS.join(marks).split(_BETWEEN_MARKS) != marks:
        raise ValueError("give an opening and a closing mark with three dots between, as in <reasoning>...</reasoning>")
    if marks[0] in marks[1] or marks[1] in marks[0]:
        raise ValueError("neither mark may be part of the other, or a text couldn't show whether its thinking closed")
    return _BETWEEN_MARKS.join(marks)


def _arguments_in(text: str) -> Iterator[tuple[str, Any]]:
    while text.strip():
        if not (name := _NAME.match(text)):
            raise ValueError(f"give NAME=VALUE, as in reasoning_effort=low, and not {text.strip()!r:.60}")
        value, text = _first_value(text[name.end() :])
        yield name[1], value


def _first_value(text: str) -> tuple[Any, str]:
    """The value with which a text begins, which is JSON or else plain words, and the rest of the text."""
    with suppress(ValueError, RecursionError):
        value, length = json.JSONDecoder().raw_decode(text)
        if end := _END_OF_VALUE.match(text, length):
            return value, text[end.end() :]
    words, rest = _END_OF_VALUE.split(text, maxsplit=1)
    return _PYTHON_WORDS.get(words, words), rest


def _spelt(value: Any) -> str:
    if isinstance(value, str) and value.isidentifier() and _first_value(value)[0] == value:
        return value
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError(f"{value!r:.60} is no value that JSON can hold") from None
