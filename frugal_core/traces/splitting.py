"""Cuts a trace into chunks by offset, so that joining the first few gives exactly the start of the text."""

import re
from itertools import pairwise

_SHORTEST = 10

_UNBREAKABLE = re.compile(
    r"(?=[`$\\.)\d]|\b\w+[.!]|^)(?:"  # How all of these begin. Most of a text is passed over on this alone.
    r"```.*?```|`[^`\n]+`|\$\$.{1,2000}?\$\$|\\\[.{1,2000}?\\\]|\\\(.{1,1000}?\\\)|\\begin\{(\w+\*?)\}.{1,4000}?\\end\{\1\}"
    r"|(?<![\\\w])\$(?!\s)[^$\n]{1,300}(?<![\s\\])\$(?!\d)"
    r"|(?i:\b(?:e\.g|i\.e|vs|cf|approx|mrs?|dr|prof|fig|eqn?s?|resp))\.|\b(?:Ms|St)\.|\bNo\.(?= \d)"  # Abbreviations.
    r"|(?:\b(?:etc|[ap]\.m|[a-z]{2}\.[a-z]|sq|ft|in|lbs?|oz|al|U\.S)\.|\.\.\.)(?= +[a-z\d(+])"  # Mid-sentence.
    r"|\b(?:[A-Z]\. ){2,}"  # Initials.
    r"|^[ \t#*]*(?:Step )?(?:\d{1,2}|[a-zA-Z])\.(?=\**[ \t]+\S)"  # The number of a step.
    r"|(?:\d|\)|\b[a-z])!(?= +[^A-Z\s]))",  # A factorial.
    re.DOTALL | re.MULTILINE,
)
_END = re.compile(r"""[.?!]+["'”’)\]*]*(?=\s)|\S(?=[ \t\r]*\n[ \t\r]*\n)|</think>|<\|end\|>""")


def split(text: str) -> list[str]:
    """Chunks end at `.`, `?` or `!` before white space, or at a blank line. White space starts the next chunk,
    since a prefix that ends in a space tokenises badly. A chunk under ten characters joins its neighbour.
    """
    protected = bytearray(len(text))
    for match in _UNBREAKABLE.finditer(text):
        protected[match.start() : match.end()] = b"\1" * len(match[0])
    cuts = [0]
    for match in _END.finditer(text):
        end = match.end()
        inside = protected[match.start()] and (
            protected[end : end + 1] == b"\1" or not re.match(r"[ \t\r]*\n[ \t\r]*\n", text[end : end + 40])
        )
        if not inside and len(text[cuts[-1] : end].strip()) >= _SHORTEST:
            cuts.append(end)
    if len(cuts) > 1 and len(text[cuts[-1] :].strip()) < _SHORTEST:
        cuts.pop()
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])] if text.strip() else []
