"""What makes a rollout a success."""

import re
from typing import Annotated, Literal, Self

from pydantic import model_validator

from frugal_core.common.settings import Settings, setting

SUCCESS = {
    "own": "it ends on the trace’s own answer",
    "gold": "it ends on the right answer",
    "pattern": "it matches a regular expression",
    "judge": "a model answers yes to your rubric",
}


class Outcome(Settings):
    kind: Annotated[
        Literal["own", "gold", "pattern", "judge"],
        setting("Outcome", " ".join(f"{kind}: {words}." for kind, words in SUCCESS.items())),
    ] = "own"
    gold: Annotated[str, setting("Gold answer", "The right answer.")] = ""
    pattern: Annotated[str, setting("Pattern", "A regular expression, searched for in the whole reply.")] = ""
    rubric: Annotated[str, setting("Rubric", "A yes-or-no question about the reply.")] = ""

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        try:
            re.compile(self.pattern)
        except re.error as error:
            raise ValueError(f"the pattern is not a regular expression: {error}") from error
        return self

    @property
    def field(self) -> str | None:
        """The setting that this kind needs."""
        return {"gold": "gold", "pattern": "pattern", "judge": "rubric"}.get(self.kind)
