"""Which choice an answer key means. A file has one way of saying so, and a `2` alone doesn't show which."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from frugal_core.answers.choices import LETTERS
from frugal_core.answers.letters import letters
from frugal_core.answers.notation import canonical, number
from frugal_core.common.errors import FrugalError
from frugal_core.readers.questions.cells import text_of

KeyStyle = Literal["letter", "text", "from-0", "from-1"]
STYLES: dict[KeyStyle, str] = {
    "letter": "the choices' letters",
    "text": "the choices' texts",
    "from-0": "positions counted from 0",
    "from-1": "positions counted from 1",
}


class Key(NamedTuple):
    """One question's answer key as the file gives it, with the choices that it picks from."""

    place: str
    given: str
    choices: Sequence[tuple[str, str]]  # Labels and texts.
    is_index: bool  # It is stored as a number, and the choices as a list of texts.
    is_listed: bool  # The choices are a list, whose positions programs count from 0.


def key_of_cell(place: str, answer: Any, choices: list[tuple[str, str]], listed: Any) -> Key | None:
    """The key in an answer's cell, or None if it is empty. `listed` is the cell that the choices came from."""
    given = ", ".join(map(text_of, answer)) if isinstance(answer, list) else text_of(answer)
    is_listed = isinstance(listed, list | dict)
    is_index = is_listed and isinstance(answer, int | float) and all(isinstance(choice, str) for choice in listed)
    return Key(place, given, choices, is_index, is_listed) if given else None


def _by_letter(key: Key) -> str | None:
    labels = [label.casefold() for label, _ in key.choices]
    if key.given.casefold() in labels:
        return LETTERS[labels.index(key.given.casefold())]
    given = sorted(key.given) if re.fullmatch("[A-J]{2,}", key.given) else letters(key.given)
    return ", ".join(given) if given and max(given) <= LETTERS[len(labels) - 1] else None


def _by_text(key: Key) -> str | None:
    def value(text: str) -> object:
        amount = number(canonical(text))
        return " ".join(text.casefold().split()).rstrip(".") if amount is None else amount

    texts = [text for _, text in key.choices]
    if key.given in texts:
        return LETTERS[texts.index(key.given)]
    return next((LETTERS[n] for n, text in enumerate(texts) if value(text) == value(key.given)), None)


def names_a_choice(key: Key) -> bool:
    return _by_text(key) is not None


def _by_position(first: int) -> Callable[[Key], str | None]:
    def letter(key: Key) -> str | None:
        whole = re.fullmatch(r"(\d{1,2})(?:\.0)?", key.given)
        return LETTERS[int(whole[1]) - first] if whole and 0 <= int(whole[1]) - first < len(key.choices) else None

    return letter


_READERS: dict[KeyStyle, Callable[[Key], str | None]] = {
    "letter": _by_letter,
    "text": lambda key: _by_text(key) or (_by_letter(key) if not key.given.isdigit() else None),
    "from-0": _by_position(0),
    "from-1": _by_position(1),
}


def _style(keys: Sequence[Key], readings: dict[KeyStyle, list[str | None]]) -> KeyStyle:
    fitting = [style for style, reading in readings.items() if all(reading)]
    if not fitting:
        return min(readings, key=lambda style: readings[style].count(None))
    if "letter" in fitting:
        return "letter"
    if "from-0" in fitting and all(key.is_index for key in keys):
        return "from-0"
    if fitting == ["from-0", "from-1"] and all(key.is_listed for key in keys):
        return "from-0"
    if any(readings[style] != readings[fitting[0]] for style in fitting):
        raise FrugalError(
            f"the answers could be {' or '.join(STYLES[style] for style in fitting)}. "
            f"Say which, as in --answers {fitting[0]}, or write them as letters."
        )
    return fitting[0]


def read_keys(keys: Sequence[Key], style: KeyStyle | None) -> tuple[list[str], KeyStyle]:
    """Each key's letter, and how the keys were read."""
    readings = {each: [_READERS[each](key) for key in keys] for each in ([style] if style else STYLES)}
    style = style or _style(keys, readings)
    if unfit := next((key for key, letter in zip(keys, readings[style], strict=True) if not letter), None):
        raise FrugalError(
            f"{unfit.place}: the answer {unfit.given[:40]!r} is none of its choices. "
            "If the questions have no choices, say so with --column choices="
        )
    return [letter for letter in readings[style] if letter], style
