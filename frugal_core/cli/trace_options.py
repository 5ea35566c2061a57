"""The flags of `trace` that say what to study."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from frugal_core.anchors.live.setup import TraceInput
from frugal_core.common.errors import FrugalError
from frugal_core.datasets.questions import load_questions
from frugal_core.datasets.readers.tabular import named
from frugal_core.scoring.outcome import Outcome
from frugal_core.traces.prompts import INSTRUCTION
from frugal_core.traces.question import Question


@dataclass(frozen=True)
class TraceOptions:
    """What to trace, and what counts as success."""

    file: Annotated[
        Path | None, typer.Option(help="A batch: a table with question, and optionally answer and trace.")
    ] = None
    text: Annotated[Path | None, typer.Option(help="A file with the trace. Without it, the model writes one.")] = None
    gold: Annotated[str, typer.Option(help="Success is this answer. By default, the trace's own.")] = ""
    pattern: Annotated[str, typer.Option(help="Success is a match of this regular expression.")] = ""
    rubric: Annotated[str, typer.Option(help="Success is a judge's yes to this question.")] = ""
    judge: Annotated[str, typer.Option(help="The judge. By default, the model itself.")] = ""
    instruction: Annotated[str, typer.Option(help="Follows the question in the prompt.")] = INSTRUCTION
    rollouts: Annotated[int, typer.Option(min=1, help="Rollouts a chunk in brute force.")] = 100
    forced: Annotated[bool, typer.Option("--forced", help="Also measure forced-answer importance.")] = False
    confirm: Annotated[
        int, typer.Option(min=0, metavar="N", help="Draw N fresh rollouts on each side of every shift found.")
    ] = 0

    def inputs(self, question: str | None) -> list[TraceInput]:
        if (question is None) == (self.file is None) or (self.file and (self.text or self.gold)):
            raise FrugalError("Give either a QUESTION, perhaps with --gold and --text, or --file.")
        if len([given for given in (self.gold, self.pattern, self.rubric) if given]) > 1:
            raise FrugalError("Give only one of --gold, --pattern and --rubric.")
        with named(self.text or Path()):
            text = self.text.read_text("utf-8-sig") if self.text else ""
        questions = (
            load_questions(self.file, need_answers=False) if self.file else [Question(question or "", self.gold, text)]
        )
        return [TraceInput(q.text, q.trace, self.instruction, outcome=self._outcome(q.gold)) for q in questions]

    def _outcome(self, gold: str | None) -> Outcome:
        if self.pattern or self.rubric:
            return Outcome(kind="pattern" if self.pattern else "judge", pattern=self.pattern, rubric=self.rubric)
        return Outcome(kind="gold", gold=gold) if gold else Outcome()
