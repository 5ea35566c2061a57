"""The line breaks that end a chunk: all but those in a sentence that goes on."""

import re
from collections.abc import Iterator
from itertools import pairwise

from frugal_core.common.thinking import Thinking

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_ITEM = re.compile(r"(?:[-*+•‣◦–]|#{1,6}|\(?(?:\d{1,3}|[A-Za-z]|[ivx]{2,4})[.)])\s|\||[①-⑳]|\d{1,2}\u3001")
_HEADING_OR_ROW = re.compile(r"#{1,6}\s|\|")
_RULE = re.compile(r"[-=_*|:+ ]+")
_MARKER = re.compile(r"<[^\s<>]+>\w*|\[/?[A-Z]+\]|◁/?\w+▷|```[\w+-]+")  # `<think>` says nothing by itself.
_BLOCK = re.compile(r"```|\$\$|\\\[|\\begin\{|<\w")
_RELATION = re.compile(r"[=≈≤≥→⇒]|\\(?:approx|leq?|geq?|implies|Rightarrow)\b")
_UNFINISHED = re.compile(
    r"(?:[,=+×/\uff0c\u3001]| -|\b(?:an|the|of|to|in|on|at|by|for|from|with|and|or|but|that|than|is|are|was|be))$"
)
_SMALL_WORD = re.compile(r"(?:a )?[a-zà-ÿ\u0430-\u044f]{2,}\b(?!\()")
_NARROWEST_WRAP = 40  # A shorter line wasn't broken for lack of room.


def _goes_on(line: str, following: str, thinking: Thinking) -> bool:
    if _RULE.fullmatch(following):  # It underlines a heading, or a table's.
        return True
    if (_MARKER.fullmatch(line) and not line.startswith("</")) or following.startswith(("</", *thinking.closings)):
        return True
    if _ITEM.match(following) or _HEADING_OR_ROW.match(line):
        return False
    if _BLOCK.match(following):  # Code or a formula belongs with the words that introduce it.
        return line[-1] in ":,\uff1a" or line[-1].isalpha() or line.endswith(":**")
    if line.endswith(":") or (_RELATION.search(line) and _RELATION.search(following) and line[-1] not in "=+-"):
        return False
    if _UNFINISHED.search(line, max(0, len(line) - 10)):
        return True
    is_full = len(line) >= _NARROWEST_WRAP or line.endswith(("$", "\\]"))
    return is_full and bool(_SMALL_WORD.match(following))


def line_ends(text: str, inside: bytearray, thinking: Thinking) -> Iterator[int]:
    """Where a paragraph ends, or a line of a list, a table or a derivation. `inside` marks code and LaTeX."""
    for line, following in pairwise(_LINE.finditer(text)):
        is_paragraph = text.count("\n", line.end(), following.start()) > 1
        if not inside[line.end()] and (is_paragraph or not _goes_on(line[0], following[0], thinking)):
            yield line.end()
