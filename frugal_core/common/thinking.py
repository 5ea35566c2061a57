"""Where a model's thinking opens and closes. All that tells the thinking from the reply asks a `Thinking`."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

TAG = re.compile(r"<[^\s<>]+>|\[/?[A-Z_]+\]|◁/?\w+▷")  # The usual shapes of a special token.


@dataclass(frozen=True)
class Marks:
    """What one family of models writes around its thinking, with the white space."""

    start: str
    switch: str  # All that stands between the thinking and the reply.
    reply: str = ""  # What heads a reply, where the thinking is a message of its own, as in gpt-oss.
    end: str = ""  # What follows the reply.

    @cached_property
    def opening(self) -> str:
        return self.start.strip()

    @cached_property
    def closing(self) -> str:
        """The first token of the switch. What comes next may differ, as before a call of a tool."""
        switch = self.switch.strip()
        return tag[0] if (tag := TAG.match(switch)) else switch

    @cached_property
    def after_closing(self) -> str:
        return self.switch.partition(self.closing)[2]

    @cached_property
    def _last_of_switch(self) -> str:
        """The mark that shows by itself that thinking came before. A message's closing ends a reply too."""
        return self.reply.strip() or self.closing

    def are_in(self, text: str) -> bool:
        return self.opening in text or self._last_of_switch in text

    def are_open(self, text: str) -> bool:
        return text.rfind(self.opening) > max(text.rfind(self.closing), text.rfind(self._last_of_switch))

    def removed(self, text: str) -> str:
        """The text without every stretch of thinking that is closed."""
        before, *stretches = text.split(self.opening)
        ends = re.compile("|".join(map(re.escape, (self.closing, self._last_of_switch))))
        kept = [
            self._unframed(each[end.end() :]) if (end := ends.search(each)) else self.opening + each
            for each in stretches
        ]
        return (self._unframed(before) if before.strip() or not kept else "") + "".join(kept)

    def after_first(self, text: str) -> str:
        if self.reply:
            return self.removed(text)
        return self._unframed(text.partition(self.closing)[2]) if self.closing in text else text

    def after_last(self, text: str) -> str:
        if not self.are_in(text):
            return text
        if self._last_of_switch in text:
            text = text.rpartition(self._last_of_switch)[2]
        return self._unframed(self.removed(text) if self.reply else text)

    def _unframed(self, text: str) -> str:
        """A reply without the marks that head and follow it."""
        for head in (self.after_closing.removesuffix(self.reply).strip(), self.reply.strip()):
            if head and text.lstrip().startswith(head):
                text = text.lstrip().removeprefix(head)
        for tag in reversed(TAG.findall(self.end)):
            if text.rstrip().endswith(tag):
                text = text.rstrip().removesuffix(tag)
        return text


def tags(opening: str, closing: str) -> Marks:
    """Marks that stand on lines of their own."""
    return Marks(f"{opening}\n", f"\n{closing}\n\n")


def _messages(start: str, between: str, reply: str, end: str) -> Marks:
    return Marks(start, between + reply, reply, end)


THINK = tags("<think>", "</think>")  # Also how reasoning is kept that came in a field of its own.
MISTRAL = Marks("[THINK]", "[/THINK]")
GPT_OSS = _messages(
    "<|channel|>analysis<|message|>", "<|end|><|start|>assistant", "<|channel|>final<|message|>", "<|return|>"
)
COMMON_MARKS = (
    THINK,
    tags("<thinking>", "</thinking>"),
    tags("<thought>", "</thought>"),
    tags("<reasoning>", "</reasoning>"),
    Marks("<seed:think>", "</seed:think>"),
    Marks("◁think▷", "◁/think▷"),
    Marks("<|begin_of_thought|>\n\n", "\n\n<|end_of_thought|>\n\n"),
    MISTRAL,
    Marks("<|channel>thought\n", "\n<channel|>"),
    GPT_OSS,
    _messages("<|content_thinking|>", "<|end_message|><|message_model|>", "<|content_text|>", "<|end_message|>"),
    _messages(" to=self<|message|>", "<|eom|><|start|>assistant", " to=user<|message|>", "<|eot|>"),
)
_SIGNS_OF_A_MARK = "<[◁"  # Each common mark has one, so most replies are passed over at a glance.
_STRIPPED_SWITCH = "assistantfinal"  # What is left of gpt-oss's switch where a server strips special tokens.


@dataclass(frozen=True)
class Thinking:
    """How one model's replies are read. A text that has none of the model's own marks is read by the common ones."""

    own: Marks | None = None  # From its chat template.
    stated: Marks | None = None  # By the user. What they enclose is thinking wherever it stands.
    opened: str = ""  # The opening mark, if the texts begin inside the thinking.

    @cached_property
    def marks(self) -> tuple[Marks, ...]:
        """All the marks that a text may have: the user's, the model's own, and the common ones."""
        return tuple(marks for marks in (self.stated, self.own, *COMMON_MARKS) if marks)

    @cached_property
    def closings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(marks.closing for marks in self.marks))

    def after_prompt(self, prompt: str) -> "Thinking":
        """The `Thinking` that reads the replies to a prompt, which may end by opening the thinking."""
        ending = prompt.rstrip()
        return replace(self, opened=next((each.opening for each in self.marks if ending.endswith(each.opening)), ""))

    def after_text(self, text: str) -> "Thinking":
        """The `Thinking` that reads what follows `text`, which is the start of a reply."""
        marks = self._unclosed(text)
        opened = marks.opening if marks else ""
        return self if opened == self.opened else replace(self, opened=opened)

    def implied_by(self, text: str) -> "Thinking":
        """The `Thinking` that reads a text which may close a thinking that it never opened, since its prompt had."""
        for marks in self._marks_of(text):
            before, closed, _ = text.partition(marks.closing)
            if closed and marks.are_in(text) and not marks.are_in(before) and not self.opened:
                return replace(self, opened=marks.opening)
        return self

    def is_open(self, text: str) -> bool:
        """Whether the text ends inside its thinking."""
        return self._unclosed(text) is not None

    def is_in(self, text: str) -> bool:
        return any(marks.are_in(self.opened + text) for marks in self.marks) or _STRIPPED_SWITCH in text

    def reply(self, text: str) -> str:
        """All that follows the thinking with which a text opens. A later closing mark is only more of the reply."""
        whole = self.opened + text
        for marks in self._usual_marks(whole):
            if whole.lstrip().startswith(marks.opening) or (marks.reply and marks.are_in(whole)):
                whole = marks.after_first(whole)
                break
        return (self.stated.removed(whole) if self.stated else whole).removeprefix(self.opened)

    def conclusion(self, text: str) -> str:
        """What follows the last of the thinking, which is where an answer counts. The text may begin anywhere."""
        whole = self.opened + text
        for marks in self._marks_of(whole):
            whole = marks.after_last(whole)
        return whole.rpartition(_STRIPPED_SWITCH)[2].removeprefix(self.opened).removesuffix(GPT_OSS.end)

    def switch_to_reply(self, text: str) -> str:
        """What the model would write between this text and its reply. Nothing if the reply has begun."""
        if marks := self._unclosed(text):
            return marks.switch
        if self.own and not text:
            return self.own.reply
        between_messages = (
            marks
            for marks in self._marks_of(self.opened + text)
            if marks.reply
            and text.endswith(marks.closing)
            and marks.are_open(self.opened + text[: -len(marks.closing)])
        )
        return next((marks.after_closing for marks in between_messages), "")

    def as_reply(self, text: str) -> str:
        """Thinking that was never closed, without its mark, so that it counts as the reply."""
        marks = self._unclosed(text)
        return text.rpartition(marks.opening)[2] if marks else text

    def _usual_marks(self, text: str) -> tuple[Marks, ...]:
        """The marks to read a text by: only the model's own if it has those, since any others are then just quoted."""
        if self.own and self.own.are_in(text):
            return (self.own,)
        return COMMON_MARKS if any(sign in text for sign in _SIGNS_OF_A_MARK) else ()

    def _marks_of(self, text: str) -> tuple[Marks, ...]:
        return (*self._usual_marks(text), *([self.stated] if self.stated else []))

    def _unclosed(self, text: str) -> Marks | None:
        whole = self.opened + text
        for marks in self._marks_of(whole):
            if marks.are_open(whole):
                return marks
            whole = marks.after_last(whole)  # A mark that the model names while it thinks opens nothing.
        return None


COMMON = Thinking()  # For text that comes with no model.
