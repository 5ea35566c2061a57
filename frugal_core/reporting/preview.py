"""What a model is about to be asked, to check before anything is spent."""

from dataclasses import dataclass

from frugal_core.common.formatting import count
from frugal_core.readers.questions import QuestionFile


@dataclass(frozen=True)
class Preview:
    """The first prompt of a question file, with how the file was read."""

    questions: int
    prompt: str  # The first question's, exactly as the model gets it.
    gold: str | None
    columns: dict[str, str]  # The heading that each role was read from.
    unused_columns: list[str]
    notes: list[str]

    @classmethod
    def of(cls, file: QuestionFile, prompt: str) -> "Preview":
        return cls(len(file.questions), prompt, file.questions[0].gold, file.columns, file.unused, file.notes)

    def __str__(self) -> str:
        gold = f"Its gold answer is {self.gold}" if self.gold else "It has no gold answer."
        opening = f"{count(self.questions, 'question')}. The first prompt, as the model gets it:"
        return "\n".join([opening, "---", self.prompt, "---", gold, columns_sentence(self.unused_columns), *self.notes])


def columns_sentence(unused: list[str]) -> str:
    return f"Columns not used: {', '.join(unused)}." if unused else "Every column is used."
