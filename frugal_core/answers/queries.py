"""Answers that are SQL, in which every word and sign counts."""

import re
from functools import lru_cache

from frugal_core.answers.vocabulary import FUNCTION_WORDS

_LONGEST = 20_000
_NAME = r"""(?:[^\W\d][\w.]*+|"[^"\n]++"|`[^`\n]++`|\[[^\]\n]++\])"""
_CLAUSE = r"(?:where|inner|left|right|full|cross|natural|join|limit|having|union|except|intersect|\w+\s+by)\b"
# What tells `select name from staff` from `select one from the list`.
_TABLE = (
    rf"(?:\(|(?!(?:{FUNCTION_WORDS})\s+(?!as\b|{_CLAUSE})){_NAME}(?:\s+(?:as\s+)?\w++)??\s*+(?:[;,.`]|$|{_CLAUSE}))"
)
_OPENING = re.compile(
    rf"(?-i:SELECT)\s+(?![A-J]\.?$)\S|select\s.{{1,2000}}?\sfrom\s+{_TABLE}|delete\s+from\s+{_TABLE}"
    rf"|with\s+(?:recursive\s+)?{_NAME}\s*(?:\([^()]*\)\s*)?as\s*\("
    rf"|insert\s+into\s+{_NAME}\s*(?:\(|values\b|select\b)|update\s+{_NAME}\s+set\s"
    r"|(?:create|alter|drop)\s+(?:(?:or\s+replace|temp|temporary|unique)\s+)?(?:table|view|index)\s+\S",
    re.I | re.S,
)
_QUOTED = r"""'[^']*+'|"[^"]*+"|`[\w ]++`"""
_TOKEN = re.compile(rf"--[^\n]*|/\*.*?\*/|({_QUOTED})|(\w+|<>|[<>!]=|\S)", re.S)
_COMMENTS = re.compile(r"(?:\s*+--[^\n]*+)*+\s*+")
# In a reply, prose may follow: after a semicolon, a full stop, a blank line, or on a line that begins a sentence.
_END = re.compile(rf"{_QUOTED}|--[^\n]*|(;|`|\.(?!\S)|\*\*|\n\s*\n|\n(?=[A-Z][a-z]+ (?!=)))")


def _begins_at(text: str, start: int = 0) -> bool:
    comments = _COMMENTS.match(text, start)
    return bool(comments and _OPENING.match(text, comments.end()))


@lru_cache(maxsize=50_000)
def as_query(answer: str) -> str:
    """One spelling for a query, whatever its layout, comments and case outside quotes. Empty for any other answer."""
    if not _begins_at(answer):
        return ""
    tokens = (quoted or bare.casefold() for quoted, bare in _TOKEN.findall(answer))
    return " ".join(filter(None, tokens)).rstrip("; ")


def opening_query(text: str) -> str | None:
    """The statements with which a text begins, without the prose that follows."""
    text = re.sub(r"^[\s:*]*`?(?!`)", "", text[:_LONGEST])
    if not _begins_at(text):
        return None
    ends = (
        end.start() for end in _END.finditer(text) if end[1] and not (end[1] == ";" and _begins_at(text, end.end()))
    )
    query = text[: next(ends, None)].strip()
    return query if as_query(query) else None
