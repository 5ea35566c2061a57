"""How far a piece of work got. Every result has one status, and whatever shows the result says it in these words."""

from typing import Literal

Status = Literal["finished", "budget spent", "money spent", "partly failed", "unfinished", "unrecorded"]

AS_PLANNED: tuple[Status, ...] = ("finished", "budget spent")  # Going on with the same settings would add nothing.

_WORDS: dict[Status, str] = {
    "budget spent": "was ended by its budget",
    "money spent": "was ended by the limit on money",
    "partly failed": "has replies that failed, and going on tries those again",
    "unfinished": "hasn’t finished",
    "unrecorded": "is from an earlier release, which didn’t record how far it got",
}


def status_sentence(status: Status, subject: str = "This run") -> str:
    """A sentence that says how far the work got. Empty for work that finished."""
    return f"{subject} {_WORDS[status]}." if status in _WORDS else ""
