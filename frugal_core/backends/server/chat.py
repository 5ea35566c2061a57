"""An OpenAI-compatible chat endpoint, as a `Backend`. What follows the prompt is sent as the last assistant message.

Nothing here can tell that the server goes on with that message. `rollouts/checking.py` tests it.
"""

import asyncio
import json
import re
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from frugal_core.backends.money import Billing
from frugal_core.backends.protocol import HIDES_REASONING, Completion, Request, Sampling, TokenReading
from frugal_core.backends.server import dialects
from frugal_core.backends.server.base import KEEP_MARKS, PLAIN_SAMPLING, STREAMING, Server
from frugal_core.backends.server.dialects import DIALECTS, Dialect
from frugal_core.backends.server.endpoint import Endpoint, Receiver, Refused
from frugal_core.backends.server.replies import completion_of, is_cut_off
from frugal_core.backends.server.turns import Turn, read_message
from frugal_core.backends.templates import TEMPLATE_ARGUMENTS, MessageTemplate
from frugal_core.common.errors import Unavailable
from frugal_core.common.stop import ready

# Hosted models variously reject these. Where one complaint names several, the first may be enough to drop.
_DISPENSABLE = ("seed", "top_k", "top_p", "temperature")
_NEWER_LIMIT = re.compile(r"(?:unsupported|not supported).*max_completion_tokens", re.I | re.S)


def _refusal(name: str, value: float) -> str:
    """The key that a refused setting is noted by. A server may refuse one temperature, such as 0, and take others."""
    return name if name == "seed" else f"{name} {value:g}"


class ChatServer(Server):
    """A `Backend` that uses a server's chat API, and drops the sampling settings that the server refuses."""

    path = "/chat/completions"

    def __init__(
        self,
        endpoint: Endpoint,
        name: str,
        template: MessageTemplate,
        *,
        slots: int,
        dialect: str,
        provider: str,
        extra_body: str,
    ) -> None:
        super().__init__(endpoint, name, slots, provider, extra_body)
        self.template = template
        self.dialect = DIALECTS.get(dialect) or dialects.by_address(
            endpoint.url, provider
        )  # Or known once it is asked.
        self._asking, self._own_marks = asyncio.Lock(), template.thinking.own
        self._dropped, self._limit_field, self._separates = frozenset[str](), "max_tokens", False

    @property
    def identity(self) -> str:
        return f"chat/{self._place}"

    @property
    def may_be_rerouted(self) -> bool:
        return not self.provider and self.dialect == DIALECTS["openrouter"]

    def read(
        self, prompt: str, start: int, end: int, billing: Billing | None = None
    ) -> Future[list[TokenReading] | None]:
        return ready(None)

    def unused(self, sampling: Sampling) -> Sequence[str]:
        refused = [name for name in _DISPENSABLE if _refusal(name, getattr(sampling, name)) in self._dropped]
        ignored = self.dialect.ignored_in_thinking if self.dialect and self._separates else ()
        return list(dict.fromkeys([*refused, *ignored]))

    async def _known_dialect(self) -> Dialect:
        async with self._asking:
            self.dialect = self.dialect or dialects.by_models(await self._endpoint.peek("/models"))
        return self.dialect

    def _chat(self, prompt: str, dialect: Dialect) -> tuple[dict[str, Any], dict[str, Any]]:
        """The request's fields, and the switches that make the server go on with its last message."""
        fields, opened, prefix = MessageTemplate.parse(prompt)
        if TEMPLATE_ARGUMENTS in fields and not dialect.takes_template_arguments:
            raise Unavailable(
                f"{dialect.name} takes no arguments for a chat template: no --thinking or --template-arg."
            )
        if not prefix:
            return fields, {}
        turn = Turn(opened + prefix, dialect)
        if marks := turn.lost_marks(self._own_marks, self._separates):
            raise Unavailable(
                f"This thinking is marked with {marks.opening}, and the chat API of {self.name} can be sent thinking "
                "only in <think> tags. Use the completions API."
            )
        fields["messages"].append(turn.message())
        return fields, turn.switches()

    async def _send(self, request: Request, limit: int, receiver: Receiver) -> bytes:
        dialect = await self._known_dialect()
        fields, switches = self._chat(request.prompt, dialect)
        switches |= STREAMING | (PLAIN_SAMPLING | KEEP_MARKS if dialect.own_defaults else {})
        if request.wants_logprob:
            fields["logprobs"] = True
        while True:
            sampling = self._sampling(request) | {self._limit_field: limit}
            try:
                return await self._post(fields | sampling, switches, request.billing, receiver)
            except Refused as error:
                if not self._make_do(str(error), sampling):
                    raise

    def _sampling(self, request: Request) -> dict[str, Any]:
        sampling = request.sampling
        fields = {"seed": request.seed, "temperature": sampling.temperature, "top_p": sampling.top_p}
        if sampling.top_k:
            fields["top_k"] = sampling.top_k
        return {name: value for name, value in fields.items() if _refusal(name, value) not in self._dropped}

    def _make_do(self, complaint: str, sent: dict[str, Any]) -> bool:
        """Whether the request is worth sending again, without what the server objects to."""
        if "max_tokens" in sent and _NEWER_LIMIT.search(complaint):
            self._limit_field = "max_completion_tokens"
            return True
        if not (name := next((name for name in _DISPENSABLE if name in sent and name in complaint), None)):
            return False
        self._dropped |= {_refusal(name, sent[name])}
        return True

    def _completion(self, request: Request, body: bytes, limit: int) -> Completion:
        reply = json.loads(body)
        thinking, _, withheld = read_message(reply["choices"][0].get("message") or {})
        self._separates |= bool(thinking)
        _, opened, prefix = MessageTemplate.parse(request.prompt)
        turn = Turn(opened + prefix, self.dialect or DIALECTS["vllm"])
        completion = completion_of(
            body, limit, lambda choice: turn.continuation(choice["message"], self._separates, is_cut_off(choice))
        )
        details = (reply.get("usage") or {}).get("completion_tokens_details") or {}
        is_hidden = details.get("reasoning_tokens") and not (thinking or turn.text or "<think>" in completion.text)
        if is_hidden or withheld:
            self._doubt(HIDES_REASONING.format(self.name))
        return completion
