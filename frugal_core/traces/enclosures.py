"""Where a text holds code, LaTeX, a tool call or a tagged answer, inside which no sentence ends."""

import re
from collections.abc import Iterator
from itertools import pairwise

from frugal_core.answers.latex import TEXT

# Each kind's opening and closing marks. `$$` and a bare fence are both.
_MARKS = (
    re.compile(r"(?P<opens>```[A-Za-z][\w+-]*)|`{3,}"),
    re.compile(r"\$\$"),
    re.compile(r"(?<!\\)(?:(?P<opens>\\\[)|(?P<closes>\\\]))"),
    re.compile(r"(?<!\\)(?:(?P<opens>\\\()|(?P<closes>\\\)))"),
    re.compile(r"(?P<opens><answer>)|(?P<closes></answer>)"),
)
_SIGNS_OF_A_MARK = "`$\\<"  # Every mark in this file has one, so prose is passed over at a glance.
_ENVIRONMENT = re.compile(r"\\(begin|end)\{(\w{1,20}\*?)\}")
_TAGS = tuple(
    re.compile(rf"<(/?){name}(?: [^<>\n]{{1,80}})?>") for name in ("tool_call", "code", "pre", "python", "interpreter")
)
_LONGEST_ENVIRONMENT = 4000  # They nest, so without a limit the same text could be read many times.
_INLINE = re.compile(r"(?<!`)`[^`\n]{1,300}`(?!`)|(?<![\\A-Za-z\d$])\$(?!\s)[^$\n]{1,300}(?<![\s\\])\$(?!\d)")
_COMMENT_OR_STRING = re.compile(r"""(?:#|//|^[ \t]).*|"[^"\n]{0,300}"|(?<!\w)'[^'\n]{0,300}'""", re.M)
# The end of one sentence and the start of the next.
_PROSE = re.compile(
    r"(?<=[a-z]{2}) [\w,]{1,20}+[.?!]\s++[A-Z][a-z]*+,? [a-z]|[.?!]\s++[A-Z][a-z]*+,?(?: [a-z]++){3}|\u3002\w"
)


def _is_prose(content: str) -> bool:
    first_line, _, rest = TEXT.sub("", content).partition("\n")
    return bool(_PROSE.search(f"{first_line}\n{_COMMENT_OR_STRING.sub('', rest)}"))


def _pairs(text: str, marks: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    """The spans between an opening and a closing mark.

    A mark pairs only with the next of its kind. It is a stray if that opens too, or if prose lies between them.
    """
    closed = 0
    for first, second in pairwise(marks.finditer(text)):
        can_pair = first.start() >= closed and first.lastgroup != "closes" and second.lastgroup != "opens"
        if can_pair and not _is_prose(text[first.end() : second.start()]):
            closed = second.end()
            yield first.start(), closed


def _environments(text: str) -> Iterator[tuple[int, int]]:
    begun: dict[str, int] = {}
    for mark in _ENVIRONMENT.finditer(text):
        if mark[1] == "begin":
            begun[mark[2]] = mark.start()
        elif (start := begun.pop(mark[2], None)) is not None:
            fits = mark.end() - start <= _LONGEST_ENVIRONMENT
            if fits and not _is_prose(text[start : mark.end()]):
                yield start, mark.end()


def _tagged(text: str, tags: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    """The spans of tagged code and tool calls. They may hold prose, but their closing tag shows where they end."""
    for first, second in pairwise(tags.finditer(text)):
        if not first[1] and second[1]:
            yield first.start(), second.end()


def enclosed(text: str) -> bytearray:
    """For each character, whether it is in code, LaTeX, a tool call or a tagged answer."""
    inside = bytearray(len(text) + 1)
    if not any(sign in text for sign in _SIGNS_OF_A_MARK):
        return inside
    spans = [span for marks in _MARKS for span in _pairs(text, marks)]
    spans += [*_environments(text), *(span for tags in _TAGS for span in _tagged(text, tags))]
    spans += [inline.span() for inline in _INLINE.finditer(text) if not _is_prose(inline[0])]
    for start, end in spans:
        inside[start:end] = b"\1" * (end - start)
    return inside
