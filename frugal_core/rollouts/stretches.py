"""A sample is written a stretch at a time, until it ends or meets its limit. Each stretch is stored as it arrives.

Without a limit each stretch doubles the reply. That lets one which only repeats itself be ended early, and keeps a
request within what a limit on money can hold for it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from frugal_core.backends.protocol import FULL_CONTEXT, MOST_TOKENS, REPEATING, Completion, Request
from frugal_core.backends.templates import MessageTemplate, Template
from frugal_core.rollouts.limits import FIRST_THINKING_STRETCH, TokenLimits, first_stretch, is_past_limit
from frugal_core.rollouts.series import Sample
from frugal_core.rollouts.store import Store

_PIECES, _PIECE_CHARACTERS = 8, 100
_TIMES = 4  # A model may well copy a passage once or twice, as from its thinking into its reply.


def only_repeats(text: str) -> bool:
    """Whether every piece of the text's end stands in it several times, word for word.

    Numbers count as words, since an enumeration of cases may differ in nothing else.
    """
    ending = text[-_PIECES * _PIECE_CHARACTERS :]
    pieces = (ending[start : start + _PIECE_CHARACTERS] for start in range(0, len(ending), _PIECE_CHARACTERS))
    return len(ending) == _PIECES * _PIECE_CHARACTERS and all(text.count(piece) >= _TIMES for piece in pieces)


_LONGEST_STRETCH = FIRST_THINKING_STRETCH


def next_stretch(written: int, first: int) -> int:
    return min(max(written, first), _LONGEST_STRETCH)


class SampleInProgress:
    """A sample that is being written and stored, a stretch at a time.

    Call `stored`. If that gives nothing, send `request` and hand its reply to `keep`, until that gives something.
    """

    def __init__(self, sample: Sample, store: Store, limits: TokenLimits, template: Template) -> None:
        self.sample, self.place = sample, (sample.series.key, sample.number)
        self._rollouts, self._limits, self._first = store.rollouts, limits, first_stretch(template)
        self._limit = sample.series.sampling.max_tokens
        self._allowed = min(self._limit or MOST_TOKENS, sample.room or MOST_TOKENS)
        # Only for a trace is a chat endpoint known to continue a reply. Any other gets all its room from the start.
        self._can_go_on = sample.series.is_of_trace or not isinstance(template, MessageTemplate)
        self._own: Completion | None = None  # What is stored in its place, be that a failure.
        self.head: Completion | None = None  # The beginning that the next request goes on from.

    def stored(self) -> Completion | None:
        """The whole sample, if the store has it under this limit or another."""
        self._own = self._rollouts.get(*self.place)
        if self._own and self._is_reply(self._own):
            return self._outcome(self._own)
        if not (written := self._under_another_limit()):
            return None
        if 0 < self._limit < written.tokens and not is_past_limit(written.tokens, self._limit):
            written = _cut_at(written, self._limit)
        return self._outcome(self._store(written))

    def request(self) -> Request:
        sample, head = self.sample, self.head
        written, tokens = (head.text, head.tokens) if head else ("", 0)
        left = self._allowed - tokens
        stretch = left if self._limit or not self._can_go_on else min(left, next_stretch(tokens, self._first))
        return replace(
            sample.series.request(sample.number, written, stretch),
            on_text=partial(_show, sample.on_text, written) if sample.on_text else None,
            may_be_empty=sample.may_be_empty or head is not None,
        )

    def keep(self, reply: Completion) -> Completion | None:
        """Store the reply to `request`. Returns the sample, or None if it has to go on."""
        if self.head and reply.is_empty and not reply.tokens:
            reply = Completion("The rest of a reply came back empty.", 0, "error")
        if reply.finish == "error":  # It holds the sample's place, unless a beginning does.
            stored = self._rollouts.add(*self.place, reply)
            return stored if stored.finish == "end" and not stored.is_empty else reply
        whole = _joined(self.head, reply) if self.head else reply
        if whole.finish == "length" and not whole.cause and self._can_get_no_further(whole, reply):
            whole = replace(whole, cause=FULL_CONTEXT)
        return self._outcome(self._store(whole))

    def keep_at_full_context(self, head: Completion) -> Completion:
        """Store that the model has refused to read the sample's beginning, for its length."""
        return self._store(replace(head, cause=FULL_CONTEXT))

    def _can_get_no_further(self, whole: Completion, reply: Completion) -> bool:
        if whole.tokens >= self._allowed:
            return not (self._limit or self.sample.room)
        return not (self._can_go_on and reply.text and reply.tokens)

    def _store(self, written: Completion) -> Completion:
        self._own = self._rollouts.add(*self.place, written, over=self._own)
        return self._own

    def _outcome(self, written: Completion) -> Completion | None:
        """The sample that this stored text amounts to; or None if it has to go on, after noting where from."""
        if is_past_limit(written.tokens, self._limit):
            return _cut_at(written, self._limit)
        # Under a limit of the user's, a reply may repeat itself for as long as that allows.
        is_over = written.cause and not (self._limit and written.cause == REPEATING)
        if written.finish != "length" or is_over or 0 < self._limit <= written.tokens:
            return written
        if not self._limit and only_repeats(written.text):
            return self._store(replace(written, cause=REPEATING))
        if written.tokens >= self._allowed:
            return written
        # A character may have been cut in two.
        self.head = replace(written, text=written.text.rstrip("\ufffd"), cause="") if self._can_go_on else None
        return None

    def _is_reply(self, written: Completion) -> bool:
        """Whether a stored completion counts as a reply.

        An empty one is most often a server's hiccup, so it is asked for again like a failure, unless it may be empty.
        """
        return written.finish != "error" and (self.sample.may_be_empty or not written.is_empty)

    def _under_another_limit(self) -> Completion | None:
        # Where a reply that was cut off has to be begun again, only a limit that cut off few is a fair source.
        least = 0 if self._can_go_on else min(self._allowed, FIRST_THINKING_STRETCH)
        keys = (key for limit, key in self._limits.others(self.sample.series).items() if not 0 < limit < least)
        found = [each for key in keys if (each := self._rollouts.get(key, self.sample.number)) and self._is_reply(each)]
        if self.sample.series.wants_logprob:  # The mean over a whole reply says nothing of that over its beginning.
            found = [each for each in found if not 0 < self._limit < each.tokens]
        return max(found, key=lambda each: (each.finish == "end", each.tokens), default=None)


def _cut_at(written: Completion, limit: int) -> Completion:
    """The completion, cut off at `limit` tokens. Where a token ends isn't stored, so the text is cut in proportion."""
    return Completion(written.text[: len(written.text) * limit // written.tokens], limit, "length", written.logprob)


def _joined(head: Completion, reply: Completion) -> Completion:
    tokens, logprob = head.tokens + reply.tokens, head.logprob
    if logprob is not None and reply.logprob is not None:
        logprob = (logprob * head.tokens + reply.logprob * reply.tokens) / tokens
    return Completion(head.text + reply.text, tokens, reply.finish, logprob, reply.cause)


def _show(on_text: Callable[[str], None], written: str, text: str) -> None:
    on_text(written + text)
