"""A vLLM server that Frugal has started, as a `Backend`."""

import asyncio
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from frugal_core.backends.money import Billing
from frugal_core.backends.protocol import Completion, Request, TokenReading
from frugal_core.backends.server.completions import CompletionsServer
from frugal_core.backends.server.endpoint import UNVETTED, Endpoint, Receiver
from frugal_core.backends.vllm.process import Process
from frugal_core.common.errors import Unavailable
from frugal_core.common.stop import ready

# A reply is silent while it waits for room in the engine's cache. An engine that hangs is ended by vLLM itself.
_TIMEOUT = 7 * 24 * 3600.0
_SECONDS_TO_END = 3  # A server whose engine has died answers with errors for a moment.


class ChildEndpoint(Endpoint):
    """The endpoint of a vLLM that Frugal started. If that has ended, a request fails with the end of its log."""

    def __init__(self, process: Process, url: str, key: str, *, retries: int, slots: int) -> None:
        super().__init__(url, key, timeout=_TIMEOUT, retries=retries, slots=slots)
        self.process, self.key = process, key

    async def post(
        self, path: str, body: dict[str, Any], billing: Billing | None, receiver: Receiver = UNVETTED
    ) -> bytes:
        self.process.check()
        try:
            return await super().post(path, body, billing, receiver)
        except Unavailable:
            await asyncio.sleep(_SECONDS_TO_END)
            self.process.check()
            raise


class VllmEngine(CompletionsServer):
    """The backend for a vLLM that Frugal has started.

    Like any local model it costs no money, and is known by its weights and not by its port.
    """

    def __init__(
        self, endpoint: ChildEndpoint, name: str, tokenizer: str, identity: str, root: str, slots: int, extra_body: str
    ) -> None:
        super().__init__(endpoint, name, tokenizer, slots=slots, provider="", extra_body=extra_body)
        self.endpoint, self._identity, self._root = endpoint, identity, root

    @property
    def identity(self) -> str:
        return self._identity

    def root(self) -> Future[str]:
        return ready(self._root)

    def submit(self, request: Request) -> Future[Completion]:
        return super().submit(replace(request, billing=None))

    def read(
        self, prompt: str, start: int, end: int, billing: Billing | None = None
    ) -> Future[list[TokenReading] | None]:
        return super().read(prompt, start, end)

    def _streaming(self, request: Request) -> dict[str, object]:
        """The switches for streaming, which only a reply that is watched gets.

        There is no timeout to put off, and a stream costs both sides time.
        """
        return super()._streaming(request) if request.on_text else {}
