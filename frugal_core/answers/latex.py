"""Maths in Unicode, in a program's notation or in words, rewritten as LaTeX, so that the rest reads one notation."""

import re
import unicodedata
from collections.abc import Callable

FUNCTIONS = "arcsin|arccos|arctan|sinh|cosh|tanh|sin|cos|tan|cot|sec|csc|log|ln"
FORMULA = re.compile(
    r"\$\$(.{1,400}?)\$\$|\\\((.{1,400}?)\\\)|\\\[(.{1,400}?)\\\]|\$(?!\s)([^$\n]{1,400})(?<![\s\\])\$(?!\d)", re.S
)
TEXT = re.compile(r"\\(?:text|textbf|textit|texttt|textrm|mathrm|mathbf|mbox|rm)\s*\{((?:[^{}]|\{[^{}]*\})*)\}")

_SIGNS = str.maketrans(
    dict.fromkeys("−–\u2010\u2011\u2012", "-")
    | dict.fromkeys("\u00a0\u2009\u202f", " ")
    | dict.fromkeys("\u2044\u2215÷", "/")
    | {"℃": "°C", "℉": "°F", "\u3001": ", "}
)
_COMMANDS = {
    **{"π": "pi", "×": "times", "·": "cdot", "⋅": "cdot", "±": "pm", "∞": "infty"},
    **{"≤": "le", "≥": "ge", "≠": "ne", "≈": "approx", "\u222a": "cup", "√": "sqrt", "∛": "sqrt[3]"},
}
_BRACKETED = r"\(((?:[^()]|\([^()]*\)){1,200})\)"


def _ascii(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("−", "-")


def _command(match: re.Match[str]) -> str:
    """The LaTeX command for a Unicode sign, with a space after it only if a letter follows."""
    following = match.string[match.end() : match.end() + 1]
    return "\\" + _COMMANDS[match[0]] + (" " if following.isalpha() else "")


def _fraction(match: re.Match[str]) -> str:
    numerator, denominator = _ascii(match[0]).strip().split("\u2044")
    return rf"\frac{{{numerator}}}{{{denominator}}}"


# In order.
_REWRITES: dict[str, tuple[str, str | Callable[[re.Match[str]], str]]] = {
    "¾": ("[¼-¾⅐-⅞]", _fraction),
    "10⁵": ("[⁻⁺]?[⁰¹²³⁴-⁹ⁿ]+", lambda match: f"^{{{_ascii(match[0])}}}"),
    "π": (f"[{''.join(_COMMANDS)}]", _command),
    "pi": (r"(?<![\\A-Za-z])pi\b", r"\\pi"),
    "sqrt(3)": (rf"\\?sqrt(\[3\])? ?(?:{_BRACKETED}|(\d+(?:\.\d+)?))", r"\\sqrt\1{\2\3}"),
    "atan(3)": (r"\\?\ba(?:rc)?(sin|cos|tan)(?= ?\()", r"\\arc\1"),
    "exp(3)": (rf"\\?\bexp ?{_BRACKETED}", r"e^{\1}"),
    "sin(x)": (rf"(?<![\\A-Za-z])({FUNCTIONS})(?= ?\(|\d|_|\^| [\dx]\b)", r"\\\1"),
    "2^10": (rf"\^(?:{_BRACKETED}|(-?\d+(?:\.\d+)?))", r"^{\1\2}"),
    "3 x 10^5": (r"(?<=\d) ?(?:[xX*]|\\times|\\cdot) ?(?=10\^)", r" \\times "),
    "5 squared": (r"(?<=\d) (squared|cubed)\b", lambda match: "^{2}" if match[1] == "squared" else "^{3}"),
    "2 and a half": (r"(?<=\d) and a half\b", r"\\frac{1}{2}"),
    "negative 5": (r"\b[Nn]egative (?=\d)|^[Mm]inus (?=\d)", "-"),
    "40¢": (" ?¢", " cents"),
    "USD 40": (r"\b(USD|US(?=\$)|EUR|Rs\.?) ?\$?(?=\d)", lambda match: {"U": "$", "E": "€", "R": "₹"}[match[1][0]]),
    "5 percent": (r"(?<=\d) per ?cent\b", "%"),
    "6 o'clock": (r"(?<=\d) o['’]clock\b", ""),
    "4 p.m.": (r"(?i:(?<![A-Za-z\\])([ap])\.m\b\.?|(?<=\d) ?([ap])m\b)", lambda m: f" {(m[1] or m[2]).lower()}m"),
    "two spaces": ("  +", " "),
}
_COMPILED = [(re.compile(pattern), replacement) for pattern, replacement in _REWRITES.values()]


def as_latex(text: str) -> str:
    text = text.translate(_SIGNS)
    for pattern, replacement in _COMPILED:
        text = pattern.sub(replacement, text)
    return text


def without_delimiters(text: str) -> str:
    return FORMULA.sub(lambda formula: formula[formula.lastindex or 0].strip(), text)
