"""Reading the body of a reply, whether it comes whole or as a stream of server-sent events."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

import aiohttp
import httpx2

from frugal_core.backends.server.deltas import ReplySoFar
from frugal_core.backends.server.replies import BROKEN

OnChunk = Callable[[ReplySoFar], None]

# Some servers ignore `stream` and some mislabel their replies, so the first bytes decide and not the content type.
_EVENTS = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:data|event|id|retry)?:")
_ENOUGH_TO_TELL = 9  # Bytes.
_CLOSING_SECONDS = 1


class BrokenStream(Exception):
    """The stream has ended in the middle of the reply, or has lost part of it."""


async def body_of(content: aiohttp.StreamReader, on_chunk: OnChunk) -> bytes:
    """The body as it would be unstreamed. Raises `BrokenStream`, or whatever ended the connection too early."""
    start = b""
    while len(start.lstrip()) < _ENOUGH_TO_TELL and (piece := await content.readany()):
        start += piece
    if not _EVENTS.match(start):
        return start + await content.read()
    reply = ReplySoFar()
    try:
        is_closed = await _read_events(_events(start, content), reply, on_chunk)
    except (TimeoutError, aiohttp.ClientError, BrokenStream):
        if not reply.has_ended:
            raise
        # The text is whole, and only its bill is lost.
        reply.forget_usage()
        return reply.body()
    # Servers leave out the reason for the end or the closing event. Only one that broke off leaves out both.
    if not (is_closed or reply.has_ended):
        raise BrokenStream("the reply broke off.")
    with suppress(TimeoutError, aiohttp.ClientError):  # Only a connection that is read to its end is used again.
        async with asyncio.timeout(_CLOSING_SECONDS):
            await content.read()
    return reply.body()


def _events(start: bytes, content: aiohttp.StreamReader) -> httpx2.EventSource:
    """The events of a stream that begins with `start`. httpx2 only parses: the connection stays aiohttp's."""

    async def pieces() -> AsyncIterator[bytes]:
        yield start.removeprefix(b"\xef\xbb\xbf").lstrip()
        async for piece in content.iter_any():
            yield piece
        yield b"\n\n"  # The last event may lack its blank line.

    headers, request = {"content-type": "text/event-stream"}, httpx2.Request("POST", "/")
    return httpx2.EventSource(httpx2.Response(200, headers=headers, content=pieces(), request=request), None)


async def _read_events(events: httpx2.EventSource, reply: ReplySoFar, on_chunk: OnChunk) -> bool:
    """Add each event to `reply`, and return whether the closing event came."""
    async for event in events:
        if (data := event.data.strip()) == "[DONE]":
            return True
        if not data or event.event == "ping":
            continue
        try:
            reply.add(_error(data) if event.event == "error" else json.loads(data))
        except BROKEN:
            raise BrokenStream(f"a broken reply: {data}") from None
        on_chunk(reply)
    return False


def _error(data: str) -> dict[str, Any]:
    with suppress(*BROKEN):
        error = json.loads(data)
        return {"error": error.get("error") or error}
    return {"error": data}
