"""What surrounds an answer without being part of it: a model's special tokens, Markdown and quotation marks."""

import re

_BOX_TOKENS = {"<|begin_of_box|>": "<answer>", "<|end_of_box|>": "</answer>"}
_TOKEN = re.compile(r"<[|\uff5c][\w\u2581]{1,40}[|\uff5c]>|</s>|<(?:eos|eoa|eoe|pad|end_of_turn|turn\|)>")
_INVISIBLE = re.compile(r"\x1b\[[\d;]{0,20}m|[\x00\u200b-\u200f\u2060\ufeff]")
_FULL_WIDTH = re.compile(r"[\uff01-\uff5e]")
_FULL_WIDTH_OFFSET = 0xFEE0

_STRESSED_LETTER = re.compile(r"(?<![\w*(])(\*\*?|__?|`|')([A-J])\1(?![\w)])")
_BOLD = re.compile(r"(?<![A-Za-z\d)])\*\*(?=\S)(.{1,200}?)(?<=\S)\*\*(?![a-z\d])")
_POWER = re.compile(r"(?:(?<=[\d)])|(?<=\b[a-z])|(?<=\d[a-z])|(?<=pi))( ?)\*\*\1(?=-?[\d(]|[a-z]\b)")
_MARKS = re.compile(r"\*\*|[`\"“”„«»「」]|(?<![A-Za-z\d)}\]!^])[*_]{1,2}(?=\S)|(?<=[^\s^])[*_]{1,2}(?![A-Za-z\d({\\-])")
_STRUCK_OR_EMOJI = re.compile(r"~~[^~\n]{1,200}~~|[\u2705\u2713\u2714\u2728\u2b50\ufe0f\U0001f300-\U0001faff]")
_WRAPPED = re.compile(r'\*{1,2}([^*]+)\*{1,2}\.?|`([^`]+)`|"([^"]+)"|“([^“”]+)”|\$\$([^$]+)\$\$|\\\[(.+)\\\]', re.S)


def without_tokens(text: str) -> str:
    """A reply without the special tokens that a server left in it, and with full-width signs as their usual forms."""
    for token, tag in _BOX_TOKENS.items():
        text = text.replace(token, tag)
    text = _INVISIBLE.sub("", _TOKEN.sub("\n", text))
    return text if text.isascii() else _FULL_WIDTH.sub(lambda sign: chr(ord(sign[0]) - _FULL_WIDTH_OFFSET), text)


def unwrapped(text: str) -> str:
    """The text without the Markdown, quotation marks or LaTeX delimiters that enclose all of it."""
    wrapped = _WRAPPED.fullmatch(text.strip())
    return wrapped[wrapped.lastindex or 0].strip() if wrapped else text.strip()


def without_bold(text: str) -> str:
    """The text without bold marks. A `**` that raises to a power becomes `^`."""
    return _POWER.sub("^", _BOLD.sub(r"\1", text)).replace("**", "")


def without_markdown(text: str) -> str:
    """The text without Markdown. A stressed letter gets brackets, which tell the choice `**A**` from the article."""
    text = _STRUCK_OR_EMOJI.sub("", text)
    return _MARKS.sub("", without_bold(_STRESSED_LETTER.sub(r"(\2)", text)))
