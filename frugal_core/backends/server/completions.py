"""An OpenAI-compatible completions endpoint, as a `Backend`."""

import asyncio
import math
import time
from concurrent.futures import Future
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from frugal_core.backends.money import Billing
from frugal_core.backends.protocol import Completion, Request, TokenReading
from frugal_core.backends.server import connections
from frugal_core.backends.server.base import KEEP_MARKS, PLAIN_SAMPLING, STREAMING, Server
from frugal_core.backends.server.endpoint import Endpoint, Faulted, Receiver, Refused
from frugal_core.backends.server.quirks import ServerQuirks, examine
from frugal_core.backends.server.replies import BROKEN, completion_of, readings_of
from frugal_core.backends.templates import template_of
from frugal_core.common.errors import Unavailable

_SECONDS_WITHOUT_READINGS = 300  # After a fault, so that a batch doesn't wait out the retries for every question.


class CompletionsServer(Server):
    """A `Backend` that applies the chat template itself, and sends the prompt to a server's completions API."""

    path = "/completions"

    def __init__(
        self, endpoint: Endpoint, name: str, tokenizer: str, *, slots: int, provider: str, extra_body: str
    ) -> None:
        super().__init__(endpoint, name, slots, provider, extra_body)
        self.template = template_of(tokenizer or self.name)
        self._encoded = lru_cache(maxsize=256)(self.template.encode)
        self._switches = PLAIN_SAMPLING | (KEEP_MARKS if self.template.chat else {})
        self._test: asyncio.Future[ServerQuirks] | None = None
        self._no_readings_until = -math.inf

    @property
    def identity(self) -> str:
        return f"server/{self._place}"

    def read(
        self, prompt: str, start: int, end: int, billing: Billing | None = None
    ) -> Future[list[TokenReading] | None]:
        return connections.start(self._read(prompt, start, end, billing))

    async def _prompt(self, text: str, billing: Billing | None) -> str | list[int]:
        """The prompt as the server must be sent it: text or ids. Telling which takes a test, and so a tokenizer."""
        if self.template.tokenizer is None:
            return text
        if self._test is None or (self._test.done() and self._test.exception()):
            post = partial(self._post, switches=self._switches, billing=replace(billing, ruling=0) if billing else None)
            self._test = asyncio.ensure_future(examine(post, self.template, self._endpoint.url))
        quirks = await asyncio.shield(self._test)  # Other requests wait for it too.
        self._doubt(*quirks.doubts)
        return self._encoded(text)[0] if quirks.wants_ids else text

    async def _send(self, request: Request, limit: int, receiver: Receiver) -> bytes:
        sampling = request.sampling
        fields: dict[str, Any] = {"seed": request.seed, "temperature": sampling.temperature, "top_p": sampling.top_p}
        if sampling.top_k:
            fields["top_k"] = sampling.top_k
        if self.template.stops:
            fields["stop"] = list(self.template.stops)
        if request.wants_logprob:
            fields["logprobs"] = 1
        fields |= {"prompt": await self._prompt(request.prompt, request.billing), "max_tokens": limit}
        return await self._post(fields, self._streaming(request) | self._switches, request.billing, receiver)

    def _streaming(self, request: Request) -> dict[str, object]:
        return STREAMING

    def _completion(self, request: Request, body: bytes, limit: int) -> Completion:
        return completion_of(body, limit)

    def _count(self, prompt: str) -> int:
        return super()._count(prompt) if self.template.tokenizer is None else len(self._encoded(prompt)[0])

    async def _read(self, prompt: str, start: int, end: int, billing: Billing | None) -> list[TokenReading] | None:
        """The readings of `prompt[start:end]`. No run depends on this request, so a failure only leaves them out."""
        if time.monotonic() < self._no_readings_until:
            return None
        fields = {"prompt": await self._prompt(prompt, billing), "echo": True, "logprobs": 5, "max_tokens": 1}
        try:
            body = await self._post(fields | {"temperature": 1}, self._switches, billing)
        except Refused:
            return None
        except Unavailable as error:
            if isinstance(error, Faulted):
                self._no_readings_until = time.monotonic() + _SECONDS_WITHOUT_READINGS
            self._doubt(f"A request for a prompt’s probabilities failed, so some are missing. {error}")
            return None
        try:
            readings = readings_of(body, prompt, start, end)
        except BROKEN:
            readings = None
        if readings is None:
            self._no_readings_until = math.inf
        return readings
