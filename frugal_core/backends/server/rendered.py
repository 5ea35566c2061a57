"""A chat server's completions API, sent the prompts that the server itself renders."""

from frugal_core.backends.money import Till
from frugal_core.backends.server.base import KEEP_MARKS
from frugal_core.backends.server.completions import CompletionsServer
from frugal_core.backends.server.endpoint import Endpoint
from frugal_core.backends.server.rendering import Renderer, TextRenderer
from frugal_core.backends.templates import MessageTemplate
from frugal_core.common.errors import FrugalError
from frugal_core.common.thinking import COMMON, COMMON_MARKS, TAG

# llama-server returns only the special tokens that a request names.
_MARKS = sorted({tag for marks in COMMON_MARKS for tag in TAG.findall(marks.start + marks.switch)})
_AROUND_CALLS = ("<|constrain|>", "[TOOL_CALLS]", "[ARGS]", "<|python_tag|>", "<|tool_call>", "<tool_call|>", '<|"|>')


class RenderedServer(CompletionsServer):
    """No template sees the prefix here, and no parser the reply. Its prompts are those of a `MessageTemplate`."""

    def __init__(self, endpoint: Endpoint, name: str, renderer: Renderer, *, slots: int, extra_body: str) -> None:
        super().__init__(endpoint, name, "none", slots=slots, provider="", extra_body=extra_body)
        self.template, self.renderer = MessageTemplate(), renderer
        self._switches |= KEEP_MARKS
        if isinstance(renderer, TextRenderer):
            self._switches["preserved_tokens"] = [*_MARKS, *_AROUND_CALLS]

    async def prefix_in(self, prompt: str) -> str:
        """What is to follow the server's own prompt."""
        chat, opened, prefix = MessageTemplate.parse(prompt)
        rendered = await self.renderer.text(chat)
        if not rendered.endswith(opened) or (COMMON.after_prompt(rendered).opened and not opened):
            raise FrugalError(
                self._endpoint.describe(
                    "its chat template no longer opens the thinking as it did for this trace. Start a new run."
                )
            )
        return prefix

    async def _prompt(self, text: str, till: Till | None) -> str | list[int]:
        return await self.renderer.continued(MessageTemplate.parse(text).chat, await self.prefix_in(text))
