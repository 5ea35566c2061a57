"""A trace that was pasted or recorded, as this model would have written it after its prompt."""

from dataclasses import replace

from frugal_core.backends.templates import MessageTemplate, Template
from frugal_core.common.errors import FrugalError
from frugal_core.common.thinking import TAG, THINK, Marks
from frugal_core.live.trace_input import TraceInput
from frugal_core.traces.own_chunks import joined


def in_own_marks(given: TraceInput, prompt: str, template: Template) -> TraceInput:
    """The trace with its thinking in the model's own marks. Recorded reasoning comes in `<think>` tags, whoever
    wrote it, and a trace may lack an opening that its own prompt had.
    """
    thinking, text = template.thinking, given.text or joined(given.chunks)
    own, opening = thinking.own or THINK, thinking.implied_by(text).opened
    is_asked_for = THINK.opening in prompt or (thinking.stated and thinking.stated.opening == THINK.opening)
    sources = (own,) if is_asked_for else (own, THINK)
    if not (marks := next((m for m in sources if opening == m.opening or text.lstrip().startswith(m.opening)), None)):
        return given
    if template.is_thinking_off and marks != thinking.stated:
        raise FrugalError(
            "The trace has thinking, but the model's prompt has that switched off, so the model would never have "
            "written it. Give --thinking on."
        )
    is_opened = bool(thinking.after_prompt(prompt).opened)
    if not (thinking.own and template.is_verbatim) or (marks == own and (is_opened or not opening)):
        return given

    def remarked(pieces: tuple[str, ...]) -> tuple[str, ...]:
        first, *others = pieces
        marked = ["" if is_opened else own.start, *others]
        marked[0] += first.lstrip().removeprefix(marks.opening).lstrip()
        closing = next((place for place, piece in enumerate(marked) if marks.closing in piece), None)
        if closing is not None and marks != own:
            thought, _, reply = marked[closing].partition(marks.closing)
            marked[closing] = thought.rstrip() + own.switch + reply.lstrip()
        return tuple(marked)

    return replace(given, text=remarked((text,))[0], chunks=given.chunks and remarked(given.chunks))


def as_continuation(text: str, prompt: str, template: Template) -> str:
    """The text without what the prompt has supplied, and with the white space that the model would begin with."""
    text, thinking = text.rstrip(), template.thinking
    if opening := thinking.after_prompt(prompt).opened:
        text = text.removeprefix(f"{opening}\n").removeprefix(opening)
    elif isinstance(template, MessageTemplate) and (implied := thinking.implied_by(text).opened):
        text = f"{implied}\n{text.lstrip()}"
    elif template.is_verbatim and thinking.own and _has_lost(thinking.own, text):
        raise FrugalError(
            f"This model marks its thinking with tokens such as {thinking.own.opening}, and the trace has none. Paste "
            "it with them; if a server wrote it, have that keep special tokens (llama-server: --special)."
        )
    if not template.chat:
        return text if text[:1].isspace() else " " + text
    # White space could make one token with that at the end of the prompt.
    return text if template.ends_token(prompt + text, len(prompt)) else text.lstrip()


def _has_lost(marks: Marks, text: str) -> bool:
    """Whether a text lacks marks that every reply has, or begins with what is left of them without special tokens."""
    if marks.reply:
        return not any(tag in text for tag in TAG.findall(marks.start + marks.reply))
    left = TAG.sub("", marks.start).lstrip()
    return bool(left) and not marks.are_in(text) and text.startswith(left)
