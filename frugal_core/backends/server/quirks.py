"""A few tokens' test of whether a server continues the prompt that it is sent, and honours seeds."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from frugal_core.backends.server.endpoint import Faulted, Refused
from frugal_core.backends.server.replies import BROKEN, bill_of, completion_of
from frugal_core.backends.templates import Template
from frugal_core.common.errors import Unavailable

Post = Callable[[dict[str, Any]], Awaitable[bytes]]

_SHORTEST_WRAPPER = 4  # Tokens. No chat template adds fewer.
_PROBE = {"max_tokens": 8, "temperature": 1, "seed": 1}


class ServerQuirks(NamedTuple):
    """What a short test has shown of how a server treats prompts and seeds."""

    wants_ids: bool = False  # It alters a prompt that is text, but not one that is token ids.
    doubts: tuple[str, ...] = ()


async def examine(post: Post, template: Template, url: str) -> ServerQuirks:
    """Test how a server treats prompts and seeds. Raises `Unavailable` if it wraps prompts in a template again.

    The prompt is short, so that a surplus of tokens is a wrapper and not just another tokenizer.
    """
    bos = template.tokenizer.bos_token
    prompt = f"{bos}Once" if bos and template.prompt("?").startswith(bos) else "Once"
    ids, _ = template.encode(prompt)
    try:
        first, second = await post(_PROBE | {"prompt": prompt}), await post(_PROBE | {"prompt": prompt})
        counted, doubts = bill_of(first).prompt_tokens, []
        # The first found the server's cache cold, and rounding alone can then give another sample.
        if _differ(first, second) and _differ(second, await post(_PROBE | {"prompt": prompt})):
            doubts.append(f"{url} ignores seeds. Its samples are valid, but only the store can repeat them.")
    except (Faulted, Refused, *BROKEN):
        return ServerQuirks(doubts=(f"{url} failed a short test, so how it treats prompts and seeds is unknown.",))
    if counted in (None, len(ids)):
        return ServerQuirks(doubts=tuple(doubts))
    if await _counts_rightly(post, ids):
        return ServerQuirks(wants_ids=True, doubts=tuple(doubts))
    if counted and counted - len(ids) >= _SHORTEST_WRAPPER:
        raise Unavailable(
            f"{url} read a prompt of {len(ids)} tokens as {counted}: it wraps prompts in a chat template again, and "
            "so would answer a trace instead of continuing it. If it is Ollama, give --dialect ollama. Otherwise use "
            "llama-server or vLLM, or give the model an empty template there."
        )
    doubts.append(
        f"{url} read a prompt of {len(ids)} tokens as {counted}. It may double or drop the BOS token, or have another "
        "tokenizer, and doesn't take token ids."
    )
    return ServerQuirks(doubts=tuple(doubts))


def _differ(first: bytes, second: bytes) -> bool:
    return completion_of(first, 8).text != completion_of(second, 8).text


async def _counts_rightly(post: Post, ids: list[int]) -> bool:
    try:
        return bill_of(await post(_PROBE | {"prompt": ids})).prompt_tokens == len(ids)
    except (Faulted, Refused, *BROKEN):
        return False
