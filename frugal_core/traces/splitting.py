"""Cuts a trace into chunks by offset, so that joining the first few gives exactly the start of the text."""

import heapq
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from frugal_core.common.thinking import COMMON, Thinking
from frugal_core.traces.enclosures import enclosed
from frugal_core.traces.lines import line_ends
from frugal_core.traces.stops import CONTEXT, Stop, ends_sentence

_SHORTEST = 10

# With the danda, and the marks of Arabic, Urdu, Armenian, Ethiopic, Burmese and Khmer.
_SPACED = ".?!…\u0964\u0965\u061f\u06d4\u0589\u1362\u104b\u17d4"
_UNSPACED = "\u3002\uff01\uff1f\uff61"  # Chinese and Japanese put no space after theirs.
_CLOSERS = r"""(?:["'”“’»«)\]*」』\uff09]|[ \u00a0\u202f]»(?=\s))*+"""
_UNSPACED_CLOSERS = r"""[”’)」』\uff09]*+(?:\*\*(?=\s))?"""
_CJK = r"[\u3040-\u30ff\u4e00-\u9fff]"
_END = (
    r"(?P<formula>\.\s?(?:\$\$?|\\[)\]])(?=\s))"
    rf"|(?P<mark>(?<![{_SPACED}])[{_SPACED}]++{_CLOSERS}(?=\s)|[{_UNSPACED}]++{_UNSPACED_CLOSERS}|(?<={_CJK})[.?!](?={_CJK}))"
)


def _is_long_enough(chunk: str) -> bool:
    """Whether a chunk is long enough to stand alone. A character of Chinese, Japanese or Korean counts twice."""
    start = chunk.strip()[:_SHORTEST]
    wide = [character for character in start if unicodedata.east_asian_width(character) == "W"]
    return len(start) + len(wide) >= _SHORTEST


@cache
def _possible_ends(closings: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join([_END, *map(re.escape, closings)]))


def _sentence_ends(text: str, inside: bytearray, thinking: Thinking) -> Iterator[int]:
    sentence = 0
    for found in _possible_ends(thinking.closings).finditer(text):
        start, end = found.span()
        closes_formula = found["formula"] and inside[start] and not inside[end]
        if (found["formula"] or inside[start]) and not closes_formula:
            continue
        stop = Stop(text[max(sentence, start - CONTEXT) : start], found[0], text[end : end + CONTEXT])
        if not found.lastgroup or ends_sentence(stop):
            yield end
            sentence = end


def _cuts(text: str, thinking: Thinking) -> Iterator[int]:
    inside, start = enclosed(text), 0
    for end in heapq.merge(_sentence_ends(text, inside, thinking), line_ends(text, inside, thinking)):
        if _is_long_enough(text[start:end]):
            yield end
            start = end


def split(text: str, thinking: Thinking = COMMON) -> list[str]:
    """Cut a text into chunks, each of which ends with a sentence or with a line that stands by itself.

    White space starts the next chunk, since a prefix that ends in a space tokenises badly. A chunk under ten characters
    joins its neighbour.
    """
    cuts = list(_cuts(text, thinking))
    if cuts and not _is_long_enough(text[cuts[-1] :]):
        cuts.pop()
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])] if text else []


def first_sentence(text: str, thinking: Thinking = COMMON) -> str:
    return text[: next(_cuts(text, thinking), len(text))].strip()
