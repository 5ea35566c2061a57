"""The places that a reply marks as its answer. To add a way of marking one, add a function to `_FINDERS`."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from frugal_core.answers.boxes import last_box
from frugal_core.answers.cues import CUE
from frugal_core.answers.latex import TEXT, as_latex
from frugal_core.answers.notation import tidy
from frugal_core.answers.quantities import QUANTITY, leading_maths
from frugal_core.answers.statements import plain
from frugal_core.answers.units import MEASURE

BOXED, TAG, JSON, HASHES, PHRASE = RULES = ("boxed", "answer tag", "JSON", "####", "answer phrase")
LONGEST = 20_000  # Characters in a marked answer.
_MOST_OF_A_KIND = 20  # Only the last of these are looked at, which bounds the time.

_TAG = re.compile(r"[<\[](/?)(?:final[ _-]?)?(?:answer|ans)>|\[(/?)ANSWER\]|<(/?)solution>", re.I)
_KEY = re.compile(r"""[{,]\s{0,80}(["'])(?:(?:final|correct)[ _]?)?answer\1\s{0,9}:\s{0,80}""", re.I)
_LATEX_ESCAPE = re.compile(r"\\\\|\\(?=[bf][a-z]|t(?:ext|imes|heta|an|frac)|right|neq|[^\"/nrtu])")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)  # A number keeps its digits.
_HASHES = re.compile(r"####[ \t]{0,9}([^\n#]{1,200})$", re.M)
_COORDINATE = re.compile(r"(?<![\w\\+*/^}-])(?<![+*/=-] )([xyz]) ?= ?$")
_MINUS = re.compile(r"(?<![\w)}-])-$")
_CURRENCY = re.compile(r"^\\?[$€£]")
_CLOSERS = re.compile(r"^(?: ?(?:\$|\\[)\]]|\*\*))+")
_LAYOUT = re.compile(r"\\[ ,;:]|~")
# Digits begin another number. Dozens are counted like any other thing, so a question may well ask how many.
_NO_PART_OF_IT = re.compile(r"[ .,:'’]*\d| dozen")
_PART = re.compile(r"^(?:\(?(\d\d?)[).] ?(?:【答案】:?|Answer:)|Answer (\d\d?):) *(.{1,200})$", re.M)
_ROW = re.compile(r"^\|[ *]{0,9}(?:final )?answer[ *:]{0,9}\|([^|\n]{1,200})\| *$(?!\n\|[ :]*-)", re.M | re.I)


class Mark(NamedTuple):
    """A place that a reply marks as its answer, with the rule that found it."""

    rule: str
    start: int
    end: int  # That of a phrase is where its answer begins, since nothing shows where that ends.
    content: str


def _last(found: Iterable[re.Match[str]]) -> deque[re.Match[str]]:
    return deque(found, _MOST_OF_A_KIND)


def _what_follows(text: str, end: int) -> str:
    """The rest of the line after a mark, without the delimiters and commands that only lay it out."""
    line = text[end : end + 80].partition("\n")[0]
    return as_latex(_LAYOUT.sub(" ", TEXT.sub(r" \1", _CLOSERS.sub("", line))))


def _whole_number(number: str, following: str) -> tuple[str, str]:
    """A marked number with all after it that changes its value, such as `million`, and the text after that."""
    digits = _CURRENCY.sub("", number)
    if _NO_PART_OF_IT.match(following) or not (whole := QUANTITY.match(digits + following)):
        return number, following
    taken = max(0, whole.end() - len(digits))
    return number + following[:taken], following[taken:]


def _is_number(content: str) -> bool:
    return bool(QUANTITY.fullmatch(_CURRENCY.sub("", content)))


def _boxes(text: str) -> Iterator[Mark]:
    """The mark of the last box, with what often stands outside it: a number's sign, scale, unit or coordinate."""
    if not (box := last_box(text)):
        return
    content = box.content
    if _is_number(content):
        content, following = _whole_number(content, _what_follows(text, box.end))
        sign = "-" if _MINUS.search(text, max(0, box.start - 1), box.start) and content[0] != "-" else ""
        unit = MEASURE.match(following)
        name = _COORDINATE.search(text, max(0, box.start - 10), box.start)
        content = (f"{name[1]} = " if name else "") + sign + content + (unit[0] if unit else "")
    yield Mark(BOXED, box.start, box.end, content)


def _tags(text: str) -> Iterator[Mark]:
    """The marks of answer tags. The text's end closes one too: a server that stops at the closing tag omits it."""
    tags = list(_last(_TAG.finditer(text)))
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        if "/" not in tag[0] and (following is None or "/" in following[0]):
            content_end, end = following.span() if following else (len(text), len(text))
            is_mentioned = not following and re.match(r"`| tags?\b", text[tag.end() : tag.end() + 9])
            if content_end - tag.end() <= LONGEST and not is_mentioned:
                content = text[tag.end() : content_end]
                if _is_number(content.strip()):
                    content, _ = _whole_number(content.strip(), _what_follows(text, end))
                yield Mark(TAG, tag.start(), end, content)


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        parts = [_as_text(part) for part in value]
        is_numeric = len(parts) > 1 and all(re.match(r"[-\d\[]", part) for part in parts)
        return f"[{', '.join(parts)}]" if is_numeric else ", ".join(parts)
    if isinstance(value, dict):
        if value.keys() == {"value", "unit"}:
            return f"{_as_text(value['value'])} {_as_text(value['unit'])}"
        return ", ".join(f"{name} = {_as_text(part)}" for name, part in value.items())
    return "" if value is None else str(value)


def _json_fields(text: str) -> Iterator[Mark]:
    """The marks of JSON answer fields. Models leave LaTeX unescaped there, or write a Python dictionary instead."""
    for key in _last(_KEY.finditer(text)):
        rest = text[key.end() : key.end() + LONGEST]
        if key[1] == "'":
            rest = re.sub(r"^(?:True|False|None)", lambda word: word[0].lower(), rest).replace("'", '"')
        with suppress(ValueError, RecursionError):
            value, length = _DECODER.raw_decode(_LATEX_ESCAPE.sub(r"\\\\", rest))
            unit = re.match(r'\s*,\s*"units?"\s*:\s*"([^"]+)"', rest[length:])
            yield Mark(JSON, key.start(), key.end() + length, _as_text(value) + (f" {unit[1]}" if unit else ""))


def _hash_lines(text: str) -> Iterator[Mark]:
    """The marks of lines such as `#### 18`.

    `#### 1. Add them` is a Markdown heading instead, as are words that more text follows.
    """
    for line in _last(_HASHES.finditer(text)):
        maths, prose = leading_maths(plain(line[1]))
        is_quantity = maths and not maths.endswith((".", ")")) and re.fullmatch(r"[a-z]+\.?", prose)
        is_last = line.end() == len(text) and not CUE.search(line[1]) and not maths.endswith(".")
        if not prose or is_quantity or is_last or tidy(line[1]).lower() in ("yes", "no", "true", "false"):
            yield Mark(HASHES, line.start(), line.end(), line[1])


def _table_rows(text: str) -> Iterator[Mark]:
    for row in _last(_ROW.finditer(text)):
        yield Mark(PHRASE, row.start(), row.end(), row[1])


def _numbered_parts(text: str) -> Iterator[Mark]:
    """One mark for the answers to all the parts of a question, as if they were a numbered list."""
    parts = _last(_PART.finditer(text))
    if len(parts) > 1 and [int(part[1] or part[2]) for part in parts] == [*range(1, len(parts) + 1)]:
        lines = (f"{number}. {part[3]}" for number, part in enumerate(parts, 1))
        yield Mark(PHRASE, parts[0].start(), parts[-1].end(), "\n".join(lines))


def _phrases(text: str) -> Iterator[Mark]:
    for cue in _last(CUE.finditer(text)):
        yield Mark(PHRASE, cue.start(), cue.end(), text[cue.end() : cue.end() + LONGEST])


_FINDERS: tuple[Callable[[str], Iterator[Mark]], ...] = (
    _boxes,
    _tags,
    _json_fields,
    _hash_lines,
    _table_rows,
    _numbered_parts,
    _phrases,
)


def marks_in(text: str) -> list[Mark]:
    """Every mark in the text, the last first. A mark that holds another comes before it."""
    return sorted((mark for find in _FINDERS for mark in find(text)), key=lambda mark: (-mark.end, mark.start))
