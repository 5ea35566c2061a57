"""The type and level of a question: from its row's columns, or else by its words."""

import re
from collections.abc import Mapping

from frugal_core.answers.choices import choices_in

_COLUMNS = {"type": ("type", "subject", "category", "topic"), "level": ("level", "difficulty")}

# MATH's subjects, so that settings learned on its column serve questions that have none. The first match counts.
_WORDS = {
    "precalculus": r"\\(?:sin|cos|tan|sec|csc|cot|arc\w+|mathbf)|pmatrix|\b(?:vector|matrix|polar|spherical)",
    "counting & probability": r"\b(?:probability|how many ways|arrange|committee|expected value|dice)|\\d?binom",
    "geometry": r"\b(?:triangle|circle|angle|polygon|hexagon|trapezoid|cylinder|sphere|cone|radius|perimeter)|\[asy]",
    "number theory": r"\b(?:divis(?:ible|ors?)|prime|remainder|modulo|base|digits?|(?:greate|lea)st common)\b|\\pmod",
    "intermediate algebra": r"\b(?:polynomial|roots|complex|real numbers|ellipse|hyperbola|(?:min|max)imum value)",
    "algebra": r"\b(?:solve|equation|function|expression|simplify|evaluate|value of|sequence|graph)|[a-z]\s*[=^]",
}


def classify(question: str) -> str:
    found = next((name for name, words in _WORDS.items() if re.search(words, question, re.I)), None)
    return found or ("multiple choice" if choices_in(question) else "prealgebra")


def column_value(conditions: Mapping[str, str], name: str) -> str | None:
    """A row's value in the column of this name, if any. `type` and `level` also go by their other usual names."""
    by_heading = {heading.strip().casefold(): value for heading, value in conditions.items()}
    headings = _COLUMNS.get(name.casefold(), (name.casefold(),))
    return next((by_heading[heading] for heading in headings if by_heading.get(heading)), None)


def type_of(question: str, conditions: Mapping[str, str]) -> str:
    return (column_value(conditions, "type") or classify(question)).strip().casefold()


def parse_by_type(text: str) -> dict[str, dict[str, str]]:
    """Each type's settings, from a text such as `geometry: caution=4 max_branches=16; algebra: caution=2`."""
    found = {}
    for entry in filter(str.strip, text.split(";")):
        name, _, changes = entry.rpartition(":")
        pairs = [change.replace("-", "_").partition("=") for change in changes.replace(",", " ").split()]
        if not (name.strip() and pairs and all(value for _, _, value in pairs)):
            raise ValueError(f"write settings by type as `geometry: caution=4; algebra: caution=2`, not {entry!r}")
        found[name.strip().casefold()] = {setting: value for setting, _, value in pairs}
    return found
