"""Text as HTML, with its LaTeX as MathML. Nothing in the text can become markup of its own."""

import html
import re
from functools import lru_cache
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

# Dollars are mathematics only by Pandoc's rule (no space inside, no digit after), so "$5 and $6" stay prices.
_MATH = re.compile(
    r"\\\((.{1,1000}?)\\\)|\\\[(.{1,1000}?)\\\]|\$\$(.{1,1000}?)\$\$|(?<![\\\w])\$(?!\s)([^$\n]{1,300})(?<![\s\\])\$(?!\d)"
    r"|(\\boxed\{(?:[^{}]|\{[^{}]*\})*\})",
    re.DOTALL,
)
_TAGS = re.compile(
    r"math|m(?:row|i|n|o|text|space|frac|sqrt|root|style|enclose|sub|sup|subsup|under|over|underover|table|tr|td)"
)
_ATTRIBUTES = {"mathvariant", "stretchy", "fence", "form", "linethickness", "accent", "displaystyle"}


def _serialise(element: Element) -> str:
    tag = element.tag if _TAGS.fullmatch(element.tag) else "mrow"
    attributes = "".join(f' {key}="{html.escape(value)}"' for key, value in element.items() if key in _ATTRIBUTES)
    inside = html.escape(html.unescape(element.text or "")) + "".join(map(_serialise, element))
    return f"<{tag}{attributes}>{inside}</{tag}>"


def _formula(match: re.Match[str]) -> str:
    try:
        return _serialise(convert_to_element(next(group for group in match.groups() if group)))
    except Exception:  # The converter raises many unrelated types on LaTeX that it can't read.
        return html.escape(match[0])


@lru_cache(maxsize=20_000)
def rich(text: str) -> str:
    parts, position = [], 0
    for match in _MATH.finditer(text):
        parts += [html.escape(text[position : match.start()]), _formula(match)]
        position = match.end()
    return "".join([*parts, html.escape(text[position:])])
