"""Taking the user's addresses, folders and keys out of what gets passed on, such as exports and reports."""

import json
import re
from contextlib import suppress
from typing import Any

from frugal_core.common.keys import key_of

_ADDRESS = re.compile(
    r"https?://[^\s\"'<>]*[^\s\"'<>.,:;)]|(?:\[[\da-f:]+\]|\b[a-z][\w.-]*):\d{2,5}\b|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?",
    re.I,
)
_FOLDERS = re.compile(r"(?<![\w.~-])(?:[A-Za-z]:|~)?(?:[/\\][^\s/\\\"']+)+[/\\]")
_IS_PATH = re.compile(r"[/\\~]|[A-Za-z]:[/\\]|\.\.?[/\\]")

# A key can't be told by its looks, so a setting's text is passed on only if it is a few short words: `low`, `bf16`.
_WORD = r"(?:[^\W\d_]{1,24}+\d{0,3}+|\d{1,6}+)"
_PLAIN = re.compile(rf"(?:{_WORD}(?:(?:[ _-]|[,.] ){_WORD}){{0,11}}\.?)?")
_PRIVATE_SETTING = re.compile(
    r"secret|passw|credential|authoriz|cookie|header|endpoint|proxy|folder|tenant|account|e_?mail"
    r"|(?:key|token|auth|host(?:_?name)?|server|address|ur[il]|path|dir(?:ectory)?|file|user(?:_?name)?)$"
    r"|(?<![a-z])(?:id|ip|port|pass|pwd?)$",
    re.I,
)
_WITHHELD = re.compile(r"withheld-[\da-f]{4}")
_ARGUMENT = re.compile(r"""(?:(?<=\()|(?<=, ))(\w+)=((?:"(?:[^"\\]|\\.)*+"|[^",()]|,(?! \w+=))++)""")


def _mark(private: object) -> str:
    """A short hash of something private: enough to tell two things apart, and too little to find either."""
    return key_of(private)[:4]


def without_folders(name: str) -> str:
    """A model's or a file's name. A path becomes its last part, with a mark that tells it from others of that name."""
    if not _IS_PATH.match(name):
        return name
    last = re.split(r"[/\\]", name.rstrip("/\\"))[-1]
    return f"{last}-{_mark(name)}"


def without_places(message: str) -> str:
    """An error's words, without the servers and folders that they name."""
    return _FOLDERS.sub("", _ADDRESS.sub("the server", message))


def shareable_setting(value: Any, name: str = "") -> Any:
    """A JSON value of the user's, in which all that could be an address, a folder or a key is a mark instead."""
    if isinstance(value, bool | None) or (isinstance(value, str) and _WITHHELD.fullmatch(value)):
        return value
    if _PRIVATE_SETTING.search(name) or (isinstance(value, str) and not _PLAIN.fullmatch(value)):
        return f"withheld-{_mark(value)}"
    if isinstance(value, dict):
        return {shareable_setting(key): shareable_setting(inner, key) for key, inner in value.items()}
    return [*map(shareable_setting, value)] if isinstance(value, list) else value


def _shareable_argument(argument: re.Match[str]) -> str:
    name, value = argument.groups()
    with suppress(ValueError):
        value = json.loads(value)
    kept = shareable_setting(value, name)
    return argument[0] if kept == value else f"{name}={json.dumps(kept, ensure_ascii=False)}"


def shareable_label(label: str) -> str:
    """A user's own word for something, such as a model's weights, without its places. If it had any, it gets a mark."""
    kept = without_places(label)
    return label if kept == label else f"{kept}-{_mark(label)}"


def shareable_model_name(name: str) -> str:
    """A model's name without anything private.

    It may go on with the name of its weights and its template's arguments: `qwen (step-9, effort=low)`.
    """
    name = without_folders(_ARGUMENT.sub(_shareable_argument, name))
    return re.sub(r"(?<= \().*?(?=, \w+=|\)$)", lambda weights: shareable_label(weights[0]), name)
