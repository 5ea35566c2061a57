"""Requests to one server: its key, its retries, its errors and their cost."""

import asyncio
import json
import os
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import aiohttp

from frugal_core.backends.money import Bill, Billing, Reservation
from frugal_core.backends.server.connections import pool
from frugal_core.backends.server.deltas import ReplySoFar
from frugal_core.backends.server.proxies import proxy_for
from frugal_core.backends.server.replies import bill_of, complaint_of, has_begun, is_filter_complaint, status_inside
from frugal_core.backends.server.streams import BrokenStream, OnChunk, body_of
from frugal_core.backends.server.throttle import Throttle
from frugal_core.common.errors import FrugalError, Unavailable
from frugal_core.common.formatting import shorten

_REFUSALS = (400, 413, 422)
_PASSING = (408, 409, 429)
_NO_ROUTE = (404, 405)
_FORBIDDEN, _RATE_LIMIT = 403, 429
_GATEWAY_GAVE_UP = (408, 504, 524)  # The model behind it may have gone on, and be paid for.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 120
_PATIENCE = 20  # Seconds of nothing but rate limits, for each retry. Most limits are by the minute.
_PEEK_SECONDS = 10
_MOST_KEPT_ALIVE = 10  # Timeouts, for which a gateway may say that it is waiting and send none of the reply.

Vet = Callable[[bytes], None]  # Raises `Faulted` for a successful reply that is to be asked for again.


class Receiver(NamedTuple):
    """What is done with a reply before it is returned."""

    vet: Vet = lambda body: None
    on_chunk: OnChunk = lambda reply: None


UNVETTED = Receiver()


class Refused(FrugalError):
    """The server won't take this request, though it may take others."""


class Filtered(Refused):
    """A content filter won't let this request, or its reply, through."""


class Missing(Unavailable):
    """The server has nothing at this address."""


class Faulted(Unavailable):
    """A timeout, a rate limit, a server error or a broken reply, which the retries didn't outlast."""


def key_for(url: str, is_judge: bool = False) -> str:
    """The API key for this address, or "". A key goes only to the endpoint that is named beside it."""
    for owner in ("FRUGAL_JUDGE", "FRUGAL") if is_judge else ("FRUGAL",):
        paired = os.environ.get(f"{owner}_ENDPOINT", "").strip().rstrip("/") == url
        if paired and (key := os.environ.get(f"{owner}_API_KEY", "").strip()):
            return key
    return ""


class _Reply(NamedTuple):
    status: int
    content: bytes
    headers: Mapping[str, str]


class Endpoint:
    """One server's address, to which it sends requests with their key, retries, throttling and billing."""

    def __init__(self, url: str, key: str, *, timeout: float, retries: int, slots: int) -> None:
        self.url, self._key, self._timeout, self._retries = url, key, timeout, retries
        self._throttle = Throttle(slots)
        self._options: dict[str, Any] = {
            "headers": {"Authorization": f"Bearer {self._key}"} if self._key else {},
            "timeout": aiohttp.ClientTimeout(sock_connect=timeout, sock_read=timeout),
            "allow_redirects": False,  # A redirect could carry the key to another place.
            # Not aiohttp's `trust_env`, which would also send the passwords in ~/.netrc.
            "proxy": proxy_for(url),
        }

    @property
    def identity(self) -> str:
        """The server's part in the key of stored replies."""
        return self.url

    async def get(self, path: str) -> bytes:
        return await self._retrying(partial(self._request, path, None))

    async def ask(self, route: str, body: dict[str, Any]) -> bytes:
        """Post to a route beside `/v1` that generates nothing. Raises `Refused` where asking again wouldn't help."""

        async def attempt() -> _Reply:
            reply = await self._request(f"/..{route}" if self.url.endswith("/v1") else route, body)
            if 300 <= reply.status <= 501 and reply.status not in _PASSING:  # To llama-server, a refusal is a 500.
                raise Refused(self.describe(f"HTTP {reply.status} {complaint_of(reply.content)}"))
            return reply

        return await self._retrying(attempt)

    async def post(
        self, path: str, body: dict[str, Any], billing: Billing | None, receiver: Receiver = UNVETTED
    ) -> bytes:
        """The body of a successful reply. Raises `Refused`, `Faulted`, `Unavailable` or `OutOfMoney`."""
        limit = "max_tokens" if "max_tokens" in body else "max_completion_tokens"
        # No token is shorter than a byte, and the request's own syntax stands for what a chat template adds.
        reservation = Reservation(billing or Billing(), prompt_tokens=len(json.dumps(body)), tokens=body[limit])

        async def attempt() -> _Reply:
            return await self._paid_request(path, body | {limit: await reservation.room()}, reservation, receiver)

        try:
            return await self._retrying(attempt)
        finally:
            reservation.pay(None)

    async def _retrying(self, request: Callable[[], Awaitable[_Reply]]) -> bytes:
        """Send a request until it succeeds or the retries are used up, and return the reply's body.

        A rate limit uses up no retry, until the server has answered nobody for a while.
        """
        start, faults = time.monotonic(), 0
        for attempt in count():
            pause = _FIRST_PAUSE * 2 ** min(attempt, 4) * random.uniform(0.75, 1)
            try:
                reply = await request()
            except Faulted as fault:
                error: FrugalError = fault
            except TimeoutError:
                error = Faulted(self.describe(f"no reply, or no more of it, within {self._timeout:g} s."))
            except BrokenStream as cause:
                error = Faulted(self.describe(str(cause)))
            except aiohttp.ClientConnectorError as cause:
                error = Unavailable(self.describe(f"Connection error ({cause.strerror}). Is the server running?"))
            except aiohttp.ClientError as cause:
                error = Faulted(self.describe(f"the connection broke ({cause})."))
            else:
                if reply.status < 300:
                    return reply.content
                error, pause = self._error(reply.status, reply.content), _pause_asked(reply.headers) or pause
                if not isinstance(error, Faulted):
                    break
                if reply.status == _RATE_LIMIT and self._throttle.refused(start) < _PATIENCE * self._retries:
                    await asyncio.sleep(pause)
                    continue
            if (faults := faults + 1) > self._retries:
                break
            await asyncio.sleep(pause)
        raise error

    async def peek(self, path: str) -> bytes:
        """The body from one try at a path that a server may not have. Empty if that fails."""
        with suppress(TimeoutError, aiohttp.ClientError, BrokenStream):
            async with asyncio.timeout(_PEEK_SECONDS):
                reply = await self._request(path, None)
            return reply.content if reply.status < 300 else b""
        return b""

    async def _paid_request(
        self, path: str, body: dict[str, Any], reservation: Reservation, receiver: Receiver
    ) -> _Reply:
        async with self._throttle.place():
            try:
                reply = await self._request(path, body, receiver)
            except (aiohttp.ClientConnectorError, Refused):  # Nothing was sent.
                raise
            except BaseException:  # Whatever else ends the wait, the server may have done the work.
                reservation.pay(Bill())
                raise
        if reply.status < 300 and (status := status_inside(reply.content)):
            reply = reply._replace(status=status)
            if status >= 500 or has_begun(reply.content):  # What the model wrote before it may be billed.
                reservation.pay(bill_of(reply.content))
        elif reply.status < 300:
            self._throttle.answered()
            try:
                receiver.vet(reply.content)
            except Faulted:
                reservation.pay(bill_of(reply.content))
                raise
            reservation.accept(bill_of(reply.content))
        elif reply.status in _GATEWAY_GAVE_UP:
            reservation.pay(Bill())
        return reply

    async def _request(self, path: str, body: dict[str, Any] | None, receiver: Receiver = UNVETTED) -> _Reply:
        method, longest_wait = "GET" if body is None else "POST", _MOST_KEPT_ALIVE * self._timeout

        def on_chunk(so_far: ReplySoFar) -> None:
            deadline.reschedule(asyncio.get_running_loop().time() + longest_wait)
            receiver.on_chunk(so_far)

        async with (
            asyncio.timeout(longest_wait) as deadline,
            pool().request(method, self._address(path), json=body and self._as_sent(body), **self._options) as reply,
        ):
            return _Reply(reply.status, await self._body_of(reply, on_chunk), reply.headers)

    # A server with an API of its own translates in these three.

    def _address(self, path: str) -> str:
        return self.url + path

    def _as_sent(self, body: dict[str, Any]) -> dict[str, Any]:
        return body

    async def _body_of(self, reply: aiohttp.ClientResponse, on_chunk: OnChunk) -> bytes:
        return await body_of(reply.content, on_chunk)

    def describe(self, words: str) -> str:
        if self._key:
            words = words.replace(self._key, "[key]")
        return f"{self.url}: {shorten(words, 300)}"

    def _error(self, status: int, content: bytes) -> FrugalError:
        words = self.describe(f"HTTP {status} {complaint_of(content)}")
        if status in (*_REFUSALS, _FORBIDDEN) and is_filter_complaint(content):
            return Filtered(words)
        if status in _REFUSALS:
            return Refused(words)
        if (status in _PASSING or status >= 500) and b"insufficient_quota" not in content:
            return Faulted(words)
        if status in _NO_ROUTE:
            return Missing(words)
        if status == 401 and not self._key:
            words += (
                " No key was sent: FRUGAL_API_KEY goes only to the endpoint in FRUGAL_ENDPOINT, "
                "and FRUGAL_JUDGE_API_KEY to that in FRUGAL_JUDGE_ENDPOINT."
            )
        return Unavailable(words)


def _pause_asked(headers: Mapping[str, str]) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (pause := float(headers[name]) * seconds) > 0:
                return min(pause, _LONGEST_PAUSE)
    return None
