"""Which of a chat server's APIs a request goes through.

A chat template may rewrite a reply that has been begun, and a parser rewrites what the model wrote. So where the server
renders its prompts, a trace goes through its completions API. Votes and rulings continue nothing, and stay with chat.
"""

import asyncio
from contextlib import suppress
from functools import partial

from frugal_core.backends.money import Billing
from frugal_core.backends.protocol import Completion, Request
from frugal_core.backends.server import connections, dialects
from frugal_core.backends.server.base import KEEP_MARKS
from frugal_core.backends.server.chat import ChatServer
from frugal_core.backends.server.completions import CompletionsServer
from frugal_core.backends.server.endpoint import Endpoint, Faulted, Missing, Refused
from frugal_core.backends.server.rendering import Chat, Renderer, TextRenderer, renderer_of
from frugal_core.backends.template_options import TemplateOptions
from frugal_core.backends.templates import MessageTemplate
from frugal_core.backends.trace_template import TraceTemplate
from frugal_core.common.errors import FrugalError, Unavailable
from frugal_core.common.stop import Stop, result_of
from frugal_core.common.thinking import COMMON, COMMON_MARKS, TAG

# llama-server returns only the special tokens that a request names.
_MARKS = sorted({tag for marks in COMMON_MARKS for tag in TAG.findall(marks.start + marks.switch)})
_AROUND_CALLS = ("<|constrain|>", "[TOOL_CALLS]", "[ARGS]", "<|python_tag|>", "<|tool_call>", "<tool_call|>", '<|"|>')


class RenderedServer(CompletionsServer):
    """A chat server's completions API, sent the prompts that the server itself renders.

    No template sees the prefix here, and no parser the reply. Its prompts are those of a `MessageTemplate`.
    """

    def __init__(self, endpoint: Endpoint, name: str, renderer: Renderer, *, slots: int, extra_body: str) -> None:
        super().__init__(endpoint, name, "none", slots=slots, provider="", extra_body=extra_body)
        self.template, self.renderer = MessageTemplate(), renderer
        self._switches |= KEEP_MARKS
        if isinstance(renderer, TextRenderer):
            self._switches["preserved_tokens"] = [*_MARKS, *_AROUND_CALLS]

    async def prefix_in(self, prompt: str) -> str:
        """The prefix that is to follow the server's own prompt. Raises if the server opens the thinking differently."""
        chat, opened, prefix = MessageTemplate.parse(prompt)
        rendered = await self.renderer.text(chat)
        if not rendered.endswith(opened) or (COMMON.after_prompt(rendered).opened and not opened):
            raise FrugalError(
                self._endpoint.describe(
                    "its chat template no longer opens the thinking as it did for this trace. Start a new run."
                )
            )
        return prefix

    async def _prompt(self, text: str, billing: Billing | None) -> str | list[int]:
        return await self.renderer.continued(MessageTemplate.parse(text).chat, await self.prefix_in(text))


class RoutingServer(ChatServer):
    """A `ChatServer` that sends a trace's requests through the completions API, if the server renders its prompts."""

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
        super().__init__(
            endpoint, name, template, slots=slots, dialect=dialect, provider=provider, extra_body=extra_body
        )
        self._extra_body, self._may_be_engine = extra_body, dialects.may_be_engine(endpoint.url, provider, dialect)
        self._finding: asyncio.Future[RenderedServer | None] | None = None
        self._lacks_completions = False

    def trace_template(self, options: TemplateOptions, stop: Stop) -> TraceTemplate:
        """The template for one run. The server is asked anew, since it may have been restarted with another."""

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
                        return await asyncio.wrap_future(rendered.submit(request))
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
