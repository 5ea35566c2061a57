"""Telling a server's hiccup from a reply. A reply that is broken, empty or unfinished is asked for again."""

import asyncio
from collections.abc import Awaitable, Callable

from frugal_core.backends.protocol import Completion, Request
from frugal_core.backends.server.endpoint import Faulted, Vet
from frugal_core.backends.server.replies import BROKEN, complaint_of, says_why_it_ended

Read = Callable[[bytes], Completion]
Send = Callable[[Vet], Awaitable[bytes]]  # Sends the request until its reply passes, or the retries are used up.


class _Empty(Faulted):
    """The reply ended without a word."""

    def __init__(self, reply: Completion) -> None:
        self.reply = reply


class _BrokeOff(Faulted):
    """The reply doesn't say why it ended."""


class Vetting:
    """Checks one server's replies, and has the bad ones asked for again. Use it on the connections' thread.

    A reply that doesn't say why it ended has broken off, unless the server never says. Some never do, and some don't
    when log-probabilities are asked for, so the two kinds of request are learnt apart.
    """

    def __init__(self, describe: Callable[[str], str]) -> None:
        self._describe = describe
        self._says_why: dict[bool, bool] = {}  # By whether log-probabilities are wanted. Absent until it is known.
        self._finding_out = asyncio.Lock()

    async def reply(self, request: Request, send: Send, read: Read) -> Completion:
        """The first reply that passes. One that stays empty is returned so; one that stays broken raises `Faulted`."""
        kind = request.wants_logprob
        reply, is_doubtful = await self._passing(request, send, read)
        if not is_doubtful:
            return reply
        async with self._finding_out:  # One request is repeated to find out, and the others wait for that.
            if kind not in self._says_why:
                try:
                    return (await self._passing(request, send, read, needs_reason=True))[0]
                except _BrokeOff:
                    self._says_why.setdefault(kind, False)
        return (await self._passing(request, send, read))[0] if self._says_why[kind] else reply

    async def _passing(
        self, request: Request, send: Send, read: Read, needs_reason: bool = False
    ) -> tuple[Completion, bool]:
        """The first reply that passes, and whether it lacks the reason for its end."""
        kind, passed = request.wants_logprob, list[tuple[Completion, bool]]()

        def vet(body: bytes) -> None:
            try:
                reply = read(body)
            except BROKEN:
                raise Faulted(self._describe(f"a broken reply: {complaint_of(body)}")) from None
            # A model that really ends at once has written its token for that, which servers count.
            if reply.is_empty and not (request.may_be_empty and reply.tokens):
                raise _Empty(reply)
            lacks_reason = reply.finish == "end" and not says_why_it_ended(body)
            if lacks_reason and (needs_reason or self._says_why.get(kind)):
                raise _BrokeOff(self._describe("the reply broke off."))
            if reply.finish == "end" and not lacks_reason:
                self._says_why[kind] = True
            passed.append((reply, lacks_reason))

        try:
            await send(vet)
        except _Empty as empty:
            return empty.reply, False
        return passed[-1]
