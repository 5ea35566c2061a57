"""Answers that are set off from the prose: in a code fence, or as the lines of a list or a grid."""

import re
from itertools import takewhile

from frugal_core.answers.vocabulary import FUNCTION_WORD

FENCE = re.compile(r"```(?:[\w+-]{0,20}[ \t]*\r?\n)?(.*?)```", re.S)
_BULLET = re.compile(r"\s*(?:[-*•+]|\d{1,3}[.)]) +(?=\S)")
_NUMBERS = re.compile(r"(?=.*\d)[-\d.,\[\] \t]+(?<!\.)")
_MOST_WORDS = 6  # A longer item is a step of the working.


def is_sentence(line: str) -> bool:
    words = line.split()
    return len(words) > 2 and bool(FUNCTION_WORD.search(line)) and line.rstrip("*$ ").endswith((".", "!", ":"))


def listed(text: str) -> str | None:
    """The items of the list with which the text begins, or the rows of its grid, if there are several."""
    lines = text.strip().splitlines()
    bulleted = [_BULLET.sub("", line, count=1).strip() for line in takewhile(_BULLET.match, lines)]
    if len(bulleted) > 1:
        is_working = any(is_sentence(item) or len(item.split()) > _MOST_WORDS for item in bulleted)
        separator = "\n" if lines[0][0].isdigit() else ", "  # Numbered items have an order.
        return None if is_working else separator.join(bulleted)
    grid = list(takewhile(_NUMBERS.fullmatch, lines))
    if len(grid) > 1:
        return "\n".join(grid)
    paragraph = list(takewhile(str.strip, lines))
    is_column = len(paragraph) > 2 and all(re.fullmatch(r"\s*[\w'&-]+\s*", line) for line in paragraph)
    return "\n".join(paragraph) if is_column else None


def opening_block(text: str) -> str | None:
    """What is in the fence or the list with which the text begins."""
    fenced = FENCE.match(text.lstrip())
    return fenced[1].strip() if fenced else listed(text)
