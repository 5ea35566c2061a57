"""An OpenAI-compatible chat endpoint, as a `Backend`.

A chat template may rewrite a reply that has been begun. So where the server renders its prompts, a trace goes through
its completions API. Elsewhere the prefix is the last assistant message, and `rollouts/checking.py` tests that.
"""

import asyncio
import json
import re
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from frugal_core.backends.money import Till
from frugal_core.backends.protocol import HIDES_REASONING, Completion, Request, Sampling, TokenReading
from frugal_core.backends.server import connections, dialects
from frugal_core.backends.server.base import KEEP_MARKS, PLAIN_SAMPLING, STREAMING, Server
from frugal_core.backends.server.dialects import DIALECTS, Dialect
from frugal_core.backends.server.endpoint import Endpoint, Faulted, Missing, Receiver, Refused
from frugal_core.backends.server.rendered import RenderedServer
from frugal_core.backends.server.rendering import Chat, renderer_of
from frugal_core.backends.server.replies import completion_of, is_cut_off
from frugal_core.backends.server.turns import Turn, read_message
from frugal_core.backends.template_options import TemplateOptions
from frugal_core.backends.templates import TEMPLATE_ARGUMENTS, MessageTemplate
from frugal_core.backends.trace_template import TraceTemplate
from frugal_core.common.errors import Unavailable
from frugal_core.common.stop import Stop, ready, result_of

# Hosted models variously reject these. Where one complaint names several, the first may be enough to drop.
_DISPENSABLE = ("seed", "top_k", "top_p", "temperature")
_NEWER_LIMIT = re.compile(r"(?:unsupported|not supported).*max_completion_tokens", re.I | re.S)


def _refusal(name: str, value: float) -> str:
    """What a refusal of this value holds for. A server may refuse one temperature, such as 0, and take others."""
    return name if name == "seed" else f"{name} {value:g}"


class ChatServer(Server):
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
        self._asking, self._extra_body = asyncio.Lock(), extra_body
        self._may_be_engine = dialects.may_be_engine(endpoint.url, provider, dialect)
        self._finding: asyncio.Future[RenderedServer | None] | None = None
        self._lacks_completions, self._own_marks = False, template.thinking.own
        self._dropped, self._limit_field, self._separates = frozenset[str](), "max_tokens", False

    @property
    def identity(self) -> str:
        return f"chat/{self._place}"

    @property
    def may_be_rerouted(self) -> bool:
        return not self.provider and self.dialect == DIALECTS["openrouter"]

    def read(self, prompt: str, start: int, end: int, till: Till | None = None) -> Future[list[TokenReading] | None]:
        return ready(None)

    def unused(self, sampling: Sampling) -> Sequence[str]:
        refused = [name for name in _DISPENSABLE if _refusal(name, getattr(sampling, name)) in self._dropped]
        ignored = self.dialect.ignored_in_thinking if self.dialect and self._separates else ()
        return list(dict.fromkeys([*refused, *ignored]))

    def trace_template(self, options: TemplateOptions, stop: Stop) -> TraceTemplate:
        """For one run. The server is asked anew, since it may have been restarted with another template."""

        def render(rendered: RenderedServer, chat: Chat) -> str:
            return result_of(stop.cancels(connections.start(rendered.renderer.text(chat))))

        try:
            rendered = result_of(stop.cancels(connections.start(self._rendered(anew=True))))
        except Faulted:
            raise
        except Unavailable:  # It isn't running. What is stored can still be used.
            rendered = None
        template = TraceTemplate(
            self.template.tokenizer,
            options=options,
            render=partial(render, rendered) if rendered else None,
            may_be_engine=self._may_be_engine,
        )
        self._own_marks = template.thinking.own
        return template

    async def _rendered(self, anew: bool = False) -> RenderedServer | None:
        if self._finding is None or (self._finding.done() and (anew or self._finding.exception())):
            self._finding, self._lacks_completions = asyncio.ensure_future(self._find_rendered()), False
        return await asyncio.shield(self._finding)  # Other requests wait for it too.

    async def _find_rendered(self) -> RenderedServer | None:
        if not (await self._known_dialect()).may_render:
            return None
        try:
            renderer = await renderer_of(self._endpoint, self._always_sent)
        except Faulted:
            if dialects.is_engine(await self._endpoint.peek("/models")):
                raise
            return None  # A gateway may fail on any route that it doesn't know.
        if not renderer:
            return None
        return RenderedServer(self._endpoint, self.name, renderer, slots=self.slots, extra_body=self._extra_body)

    async def _complete(self, request: Request) -> Completion:
        try:
            if request.is_of_trace and (rendered := await self._rendered()):
                if not self._lacks_completions:
                    with suppress(Missing):
                        return await rendered._complete(request)
                self._lacks_completions = True
                await self._compare(request.prompt, rendered)
        except Faulted as error:
            return Completion(str(error), 0, "error")
        return await super()._complete(request)

    async def _compare(self, prompt: str, rendered: RenderedServer) -> None:
        """Refuse a prefix unless the chat API would put it right after the prompt."""
        if not (prefix := await rendered.prefix_in(prompt)):
            return
        wanted = await rendered.renderer.text(MessageTemplate.parse(prompt).chat) + prefix
        fields, switches = self._chat(prompt, await self._known_dialect())
        with suppress(Refused):
            if await rendered.renderer.text(fields | switches) == wanted:
                return
        raise Unavailable(
            self._endpoint.describe(
                "its chat template rewrites a reply that has been begun, and it has no completions API, so the model "
                "can’t be given a trace’s own prompt and prefix. Open /v1/completions on the server."
            )
        )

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
                return await self._post(fields | sampling, switches, request.till, receiver)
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
