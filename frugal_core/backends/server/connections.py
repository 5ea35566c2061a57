"""One event loop, on a thread of its own, that holds the connections to every server.

A request that waits there costs no thread, and cancelling it closes its connection, which tells a server such as vLLM
to stop generating.
"""

import asyncio
import atexit
import os
import sys
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import aiohttp

from frugal_core.common.forking import around_fork

T = TypeVar("T")

_IDLE_SECONDS = 4  # vLLM and llama-server close an idle connection after five.
_OTHER_FILES = 256


class _Connections:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, name="frugal-connections", daemon=True).start()
        self.pool = asyncio.run_coroutine_threadsafe(_open(), self.loop).result()


# By process. A forked child starts its own, and leaves its parent's open, since the two share their sockets.
_BY_PROCESS: dict[int, _Connections] = {}
_LOCK = threading.Lock()
around_fork(before=_LOCK.acquire, after=_LOCK.release)


def _connections() -> _Connections:
    """This process's event loop and connections, which are started on first use."""
    with _LOCK:
        if (process := os.getpid()) not in _BY_PROCESS:
            _BY_PROCESS[process] = _Connections()
        return _BY_PROCESS[process]


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _connections().loop)


def pool() -> aiohttp.ClientSession:
    return _connections().pool


async def _open() -> aiohttp.ClientSession:
    # The scheduler limits what is open. The pool's own limit would silently hold it to 100.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())


@atexit.register
def _close() -> None:
    if os.getpid() in _BY_PROCESS:
        start(pool().close()).result()


def make_room(connections: int) -> None:
    """Raise the limit on open files for so many connections. Each is a file, and the default may be 256 or 1,024."""
    if sys.platform == "win32":
        return
    import resource

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = 2 * connections + _OTHER_FILES  # A judge has as many again.
    if most != resource.RLIM_INFINITY:
        needed = min(needed, most)
    if 0 <= allowed < needed:
        with suppress(ValueError):  # macOS has a further limit. Connections past it fail, and say why.
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, most))
