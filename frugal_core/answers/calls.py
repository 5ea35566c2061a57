"""The tools that a reply calls. To read another model's way of writing a call, add it to `_WAYS`."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

_NAME = r"([\w.-]{1,64})"
_AS_AN_OBJECT = (
    # Hermes, Qwen, Llama, SmolLM2 and Mistral, and any call that a chat endpoint has parsed.
    rf"""["']name["']\s*:\s*["']{_NAME}["']\s*,\s*["'](?:arguments|parameters)["']""",
    rf"""<tool_call>\s*\[?\{{\s*["']name["']\s*:\s*["']{_NAME}["']""",
)
_WAYS = (  # Those in which the arguments follow the name.
    rf"<function={_NAME}>",  # Qwen3-Coder, Llama 3.1
    rf"\[TOOL_CALLS\]\s*{_NAME}\[ARGS\]",  # Later Mistral models
    rf"<\uff5ctool\u2581call\u2581begin\uff5c>(?:function<\uff5ctool\u2581sep\uff5c>)?{_NAME}",  # DeepSeek
    rf"<tool_use:{_NAME}>",  # The published blackmail and whistleblower scenarios
)
_CALL = re.compile("|".join((*_AS_AN_OBJECT, *_WAYS)))
_START = re.compile("|".join((*_WAYS, r"""\{\s{0,80}(?=["'](?:name|arguments|parameters|id|type)["']\s{0,9}:)""")))
_BEFORE_JSON = re.compile(r"(?:<\uff5ctool\u2581sep\uff5c>)?\s*(?:```json\s*)?(?=\{)")
_TAGGED = re.compile(r"\s*(?:<parameter=([\w.-]+)>(.*?)</parameter>|<([\w.-]+)>(.*?)</\3>)", re.S)
_CLOSING_TAG = re.compile(r"\s*</(?:function|tool_use:[\w.-]+)>")
_SPELT = re.compile(rf"{_NAME}\((?=\{{)")
_AS_PYTHON = re.compile(r"\[?[a-z_][\w.]{2,63}\(\w+ ?=.*\)\]?")
_LONGEST = 100_000  # Characters in one call.
_MOST_STARTS = 200  # Only the last of these are looked at, which bounds the time.
_DECODER = json.JSONDecoder(strict=False)
_UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


class Call(NamedTuple):
    name: str
    arguments: dict[str, Any] | None  # None if they are cut short or can't be read.
    end: int = 0  # In the reply.


def tools_called(reply: str) -> list[str]:
    """Each once, by name."""
    return sorted({call[call.lastindex or 0] for call in _CALL.finditer(reply)})


def _object_at(text: str, start: int) -> tuple[Any, int]:
    """The JSON object or Python dictionary that begins here, and where it ends. None if there is neither."""
    rest = text[start : start + _LONGEST]
    with suppress(*_UNREADABLE):
        value, length = _DECODER.raw_decode(rest)
        return value, start + length
    for brace in list(re.finditer(r"\}", rest[:2000]))[:10] if "'" in rest[:90] else ():
        with suppress(*_UNREADABLE):
            return json.loads(json.dumps(ast.literal_eval(rest[: brace.end()]))), start + brace.end()
    return None, start


def _as_an_object(text: str, start: int) -> Call | None:
    fields, end = _object_at(text, start)
    is_announced = text[max(0, start - 40) : start].rstrip("[ \r\n").endswith("<tool_call>")
    if not isinstance(fields, dict):
        is_call = is_announced or _CALL.match(text[start : start + 200].lstrip("{ \n"))
        return Call("", None, start + 1) if is_call else None
    key = next((key for key in ("arguments", "parameters") if key in fields), None)
    if not isinstance(fields.get("name"), str) or "description" in fields or not (key or is_announced):
        return None
    arguments = fields.get(key) or {}
    if isinstance(arguments, str):
        arguments, _ = _object_at(arguments.strip(), 0)
    return Call(fields["name"], arguments if isinstance(arguments, dict) else None, end)


def _untyped(value: str) -> Any:
    """Between tags, only its looks tell a number or a list from text."""
    with suppress(*_UNREADABLE):
        return json.loads(value)
    return value.strip()


def _after_its_name(name: str, text: str, start: int) -> Call:
    if opening := _BEFORE_JSON.match(text, start):
        return Call(name, *_object_at(text, opening.end()))
    arguments = {}
    while tagged := _TAGGED.match(text, start, start + _LONGEST):
        arguments[tagged[1] or tagged[3]], start = _untyped(tagged[2] or tagged[4] or ""), tagged.end()
    return Call(name, arguments if _CLOSING_TAG.match(text, start) else None, start)


def calls_in(reply: str) -> list[Call]:
    """The calls that are written in a model's own format, in their order."""
    calls = list[Call]()
    for start in list(_START.finditer(reply))[-_MOST_STARTS:]:
        if calls and start.start() < calls[-1].end:
            continue
        if start.lastindex:
            calls.append(_after_its_name(start[start.lastindex], reply, start.end()))
        elif call := _as_an_object(reply, start.start()):
            calls.append(call)
    return calls


def python_calls(line: str) -> list[Call]:
    """The calls that make up a line such as `[refund(order=94)]`, as Llama 3.2 and Gemma write them."""
    if len(line) > _LONGEST or not _AS_PYTHON.fullmatch(line):
        return []
    with suppress(*_UNREADABLE):
        body = ast.parse(line, mode="eval").body
        nodes = body.elts if isinstance(body, ast.List) else [body]
        calls = [
            Call(ast.unparse(node.func), json.loads(json.dumps(_keywords(node))))
            for node in nodes
            if isinstance(node, ast.Call) and not node.args
        ]
        return calls if len(calls) == len(nodes) else []
    return []


def _keywords(call: ast.Call) -> dict[str, Any]:
    return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}


def _whole_if_it_can_be(number: str) -> float:
    return int(float(number)) if float(number).is_integer() else float(number)


def spelt(calls: list[Call]) -> str:
    """One spelling for the same calls, whatever their order and that of their arguments: `refund({"order": 94})`."""

    def arguments(call: Call) -> str:
        values = json.loads(json.dumps(call.arguments), parse_float=_whole_if_it_can_be)
        return json.dumps(values, sort_keys=True, ensure_ascii=False).encode(errors="backslashreplace").decode()

    return "; ".join(sorted(f"{call.name}({arguments(call)})" for call in calls))


def _as_spelt(answer: str) -> Iterator[Call]:
    place = 0
    while opening := _SPELT.match(answer, place):
        arguments, end = _object_at(answer, opening.end())
        yield Call(opening[1], arguments, end + len(")"))
        place = end + len("); ")


@lru_cache(maxsize=50_000)
def as_calls(answer: str) -> str:
    """An answer that is nothing but calls, in their one spelling. Empty for any other answer."""
    answer = answer.strip()
    calls = calls_in(answer) if answer.startswith(("<", "{", "[")) else list(_as_spelt(answer))
    is_whole = calls and all(call.arguments is not None for call in calls)
    if is_whole and (answer[0] in "<{[" or calls[-1].end == len(answer)):
        return spelt(calls)
    return spelt(python_calls(answer))
