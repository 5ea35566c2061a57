"""Requests to one server: its key, its retries and its errors."""

import asyncio
import os
import random
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from frugal_core.backends.server.connections import POOL
from frugal_core.backends.server.replies import complaint_of
from frugal_core.common.errors import FrugalError, Unavailable
from frugal_core.common.formatting import shorten

_REFUSALS = (400, 413, 422)
_PASSING = (408, 409, 429)
_LONGEST_PAUSE = 120


class Refused(FrugalError):
    """The server won't take this request, though it may take others."""


class Faulted(Unavailable):
    """A timeout, a rate limit or a server error, which the retries didn't outlast."""


def key_for(url: str) -> str:
    """FRUGAL_API_KEY belongs to FRUGAL_ENDPOINT, and goes nowhere else."""
    paired = os.environ.get("FRUGAL_ENDPOINT", "").strip().rstrip("/") == url
    return os.environ.get("FRUGAL_API_KEY", "").strip() if paired else ""


class Endpoint:
    def __init__(self, url: str, timeout: float, retries: int) -> None:
        self.url, self._key, self._timeout, self._retries = url, key_for(url), timeout, retries
        address = urlsplit(url)
        self._options: dict[str, Any] = {
            "headers": {"Authorization": f"Bearer {self._key}"} if self._key else {},
            "timeout": aiohttp.ClientTimeout(total=timeout),
            "allow_redirects": False,  # A redirect could carry the key to another place.
            # Not aiohttp's `trust_env`, which would also send the passwords in ~/.netrc.
            "proxy": None if proxy_bypass(address.netloc) else getproxies().get(address.scheme),
        }

    async def send(self, method: str, path: str, body: object = None) -> bytes:
        """The body of a successful reply. Raises `Refused`, `Faulted` or `Unavailable`."""
        for attempt in range(self._retries + 1):
            pause = min(0.5 * 2**attempt, 8) * random.uniform(0.75, 1)
            try:
                async with POOL.request(method, self.url + path, json=body, **self._options) as reply:
                    content = await reply.read()
            except TimeoutError:
                error: FrugalError = Faulted(self.describe(f"no reply within {self._timeout:g} s."))
            except aiohttp.ClientConnectorError as cause:
                error = Unavailable(self.describe(f"Connection error ({cause.strerror}). Is the server running?"))
            except aiohttp.ClientError as cause:
                error = Faulted(self.describe(f"the connection broke ({cause})."))
            else:
                if reply.status < 300:
                    return content
                error = self._error(reply.status, content)
                if not isinstance(error, Faulted):
                    break
                pause = _pause_asked(reply.headers) or pause
            if attempt < self._retries:
                await asyncio.sleep(pause)
        raise error

    def describe(self, words: str) -> str:
        if self._key:
            words = words.replace(self._key, "[key]")
        return f"{self.url}: {shorten(words, 300)}"

    def _error(self, status: int, content: bytes) -> FrugalError:
        words = self.describe(f"HTTP {status} {complaint_of(content)}")
        if status in _REFUSALS:
            return Refused(words)
        if status in _PASSING or status >= 500:
            return Faulted(words)
        if status == 401 and not self._key:
            words += " No key was sent: FRUGAL_API_KEY goes only to the endpoint in FRUGAL_ENDPOINT."
        return Unavailable(words)


def _pause_asked(headers: Mapping[str, str]) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (pause := float(headers[name]) * seconds) > 0:
                return min(pause, _LONGEST_PAUSE)
    return None
