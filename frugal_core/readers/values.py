"""The value in one cell of a table."""

import ast
import json
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from frugal_core.common import limits
from frugal_core.common.documents import check_json_size
from frugal_core.common.errors import FrugalError

TOTAL = re.compile(r"(?:(?:grand |sub ?)?totals?|sum|average|mean|summe|gesamt|合计|总计)(?: ?\(.*\))?[ :]*\d*", re.I)
BROKEN_TEXT = "it has half of a character (a lone surrogate), as text that was cut inside an emoji does"
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_CONDITION = 200
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMPY_LIST = re.compile(rf"\[(?:(?:{_QUOTED}|[-\d.]++)\s*+)++\]")


def glimpse(value: Any) -> str:
    return json.dumps(value, default=str)[:40]


def as_text(value: Any) -> str:
    """One cell, trimmed. Empty where it is missing."""
    if isinstance(value, dict | list):
        raise FrugalError(f"expected text or a number, but found {glimpse(value)}.")
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def is_blank(value: Any) -> bool:
    return not (value if isinstance(value, dict | list) else as_text(value))


def as_answer(value: Any, semicolons: bool) -> str:
    """A cell's text as an answer, which may be a number.

    Files with `semicolons` usually come from places that write a decimal comma.
    """
    text = as_text(value)
    if not text.isascii() and re.fullmatch(r"[-\d.,\uff0c-\uff0e]+", text):  # Full-width digits and marks.
        text = unicodedata.normalize("NFKC", text)
    if semicolons and re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text):
        raise FrugalError(f"{text} could be a decimal or a thousand. Write it without the separator, or add a final 0.")
    if semicolons and re.fullmatch(r"-?\d[\d.\s]*,\d+\s?%?", text):
        return re.sub(r"[.\s]", "", text).replace(",", ".")
    return text


def has_broken_text(value: Any) -> bool:
    """Whether any text in a value has half of a surrogate pair.

    JSON can hold one, but it can't be stored, shown or sent to a model.
    """
    if isinstance(value, list | tuple | dict):
        return any(map(has_broken_text, value.items() if isinstance(value, dict) else value))
    return isinstance(value, str) and not value.isascii() and bool(_SURROGATE.search(value))


def as_label(text: str) -> str:
    """A group's name, without differences that can't be seen."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def as_conditions(cells: Iterable[tuple[str, Any]]) -> dict[str, str]:
    """The cells that could name a group: short, single values."""
    single = ((heading, as_text(value)) for heading, value in cells if heading and not isinstance(value, dict | list))
    return {heading: as_label(text) for heading, text in single if 0 < len(text) <= _LONGEST_CONDITION}


def plain_name(name: str) -> str:
    """A name without the slips of typing it again."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def structured(value: Any) -> Any:
    """A list or a dictionary that was saved as text, in JSON or as Python and NumPy print it; else the value."""
    if not isinstance(value, str) or not (text := value.strip()).startswith(("[", "{")):
        return value
    check_json_size(text)
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    if len(text) > limits.TEXT_CHARACTERS:  # Python's parser takes hundreds of bytes for each one.
        return value
    if _NUMPY_LIST.fullmatch(text):  # It has no commas, so Python would join its strings into one.
        text = "[" + ",".join(re.findall(rf"{_QUOTED}|[-\d.]+", text)) + "]"
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(re.sub(r"(?<=: )array\((?=\[)|(?<=\]),\s+dtype=[\w'<]+\)", "", text))
    return value
