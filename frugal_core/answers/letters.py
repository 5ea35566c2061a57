"""The letters of choices, as answers write them."""

import re
from typing import NamedTuple

from frugal_core.answers.notation import items

_OPTION = r"(?:(?:[Oo]ptions?|[Cc]hoices?|[Ll]etter|[Bb]oth) |选项)?"
_BARE = re.compile(rf"{_OPTION}[(\[{{]{{0,2}} ?([A-Ja-j]|(?<=\()[K-Z](?=\))) ?[)\]}}]{{0,2}}")
_LABELLED = re.compile(
    rf"{_OPTION}(?:\(([A-Z])\)[.:]? ?(?![-+*/^=(] )|\(([a-j])\) (?=\w)"
    r"|([A-Ja-j])(?:\) ?|[.:] (?![A-Z]\. )|[.:](?=[\u4e00-\u9fff]))"
    r"|([A-J])(?::(?=\d)| (?=\([^()]*\)$)| - (?=[A-Za-z]{3})))(.+)"
)


class Labelled(NamedTuple):
    """A choice's letter, and the text that an answer gives with it."""

    letter: str
    text: str  # Empty where the letter stands alone.


def labelled(answer: str) -> Labelled | None:
    """The letter and text of an answer such as `C`, `(C)`, `C) 11`, `C. eleven` or `C (11)`. None for any other."""
    if bare := _BARE.fullmatch(answer):
        return Labelled(bare[1].upper(), "")
    if not (match := _LABELLED.fullmatch(answer)):
        return None
    letter, text = (group for group in match.groups() if group)
    return Labelled(letter.upper(), re.sub(r"^\(([^(),]*)\)$", r"\1", text.strip()))


def letters(answer: str) -> list[str]:
    """The letters of an answer that is one choice or several, in order; otherwise none."""
    parts = [labelled(part) for part in items(answer.replace("&", ","))]
    if all(parts):
        return sorted({part.letter for part in parts if part})
    whole = labelled(answer)
    return [whole.letter] if whole else []
