"""A question, as a file of questions gives it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    text: str
    gold: str | None = None
    trace: str = ""  # A reply to study, for `frugal trace`.
