"""An OpenAI-compatible completions endpoint, as a `Backend`.

Each request asks for one sample, with its own seed. Servers variously ignore `n`, refuse it, or count the usage
of only one choice.
"""

import json
from concurrent.futures import Future
from typing import Any

from frugal_core.backends.protocol import Completion, Request, TokenReading
from frugal_core.backends.server import connections
from frugal_core.backends.server.endpoint import Endpoint, Faulted, Refused
from frugal_core.backends.server.replies import BROKEN, completion_of, readings_of
from frugal_core.backends.templates import template_of
from frugal_core.common.errors import FrugalError


class Server:
    def __init__(self, endpoint: Endpoint, name: str, tokenizer: str, slots: int) -> None:
        connections.make_room(slots)
        self._endpoint, self.slots = endpoint, slots
        self._standard_fields_only = self._no_prompt_logprobs = False
        self.name = name or self._only_model()
        self.template = template_of(tokenizer or self.name)

    @property
    def identity(self) -> str:
        return f"server/{self._endpoint.url}/{self.name}"

    def submit(self, request: Request) -> Future[Completion]:
        return connections.start(self._complete(request))

    def read(self, prompt: str, start: int, end: int) -> Future[list[TokenReading] | None]:
        return connections.start(self._read(prompt, start, end))

    def _only_model(self) -> str:
        body = connections.start(self._endpoint.send("GET", "/models")).result()
        try:
            names = [str(model["id"]) for model in json.loads(body)["data"]]
        except BROKEN:
            raise FrugalError(self._endpoint.describe("its list of models can't be read. Name the model.")) from None
        if len(names) != 1:
            raise FrugalError(f"Name one of the models at {self._endpoint.url}: {', '.join(names[:10])}.")
        return names[0]

    async def _post(self, fields: dict[str, Any]) -> bytes:
        return await self._endpoint.send("POST", "/completions", {"model": self.name, **fields})

    def _fields(self, request: Request) -> dict[str, Any]:
        sampling = request.sampling
        fields: dict[str, Any] = {
            "prompt": request.prompt,
            "seed": request.seed,
            "max_tokens": sampling.token_limit(self.template),
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
        }
        if self.template.stops:
            fields["stop"] = list(self.template.stops)
        if request.wants_logprob:
            fields["logprobs"] = 1
        # Unless told otherwise, llama-server samples with a top-k of 40 and a min-p of 0.05.
        if sampling.top_k or not self._standard_fields_only:
            fields |= {"top_k": sampling.top_k or -1, "min_p": 0}
        return fields

    async def _complete(self, request: Request) -> Completion:
        fields = self._fields(request)
        try:
            body = await self._post(fields)
        except Faulted as error:
            return Completion(str(error), 0, "error")
        except Refused as error:
            dispensable = "top_k" in fields and not request.sampling.top_k
            if not (dispensable and any(name in str(error) for name in ("top_k", "min_p"))):
                raise
            self._standard_fields_only = True
            return await self._complete(request)
        try:
            return completion_of(body, fields["max_tokens"])
        except BROKEN as error:
            return Completion(self._endpoint.describe(f"a broken reply ({type(error).__name__})"), 0, "error")

    async def _read(self, prompt: str, start: int, end: int) -> list[TokenReading] | None:
        if self._no_prompt_logprobs:
            return None
        try:
            body = await self._post({"prompt": prompt, "echo": True, "logprobs": 5, "max_tokens": 1, "temperature": 1})
        except Refused:
            return None
        try:
            readings = readings_of(body, prompt, start, end)
        except BROKEN:
            readings = None
        self._no_prompt_logprobs = readings is None
        return readings
