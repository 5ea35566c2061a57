"""The prompt for a question."""

from collections.abc import Sequence
from typing import NamedTuple

from frugal_core.backends.scenario import BARE, Scenario
from frugal_core.backends.templates import Template
from frugal_core.common import limits
from frugal_core.common.errors import FrugalError

INSTRUCTION = 'Think step by step, and end with "The answer is".'

Example = tuple[str, str]  # A question, and its worked answer.

# Written for this project, so they are in no benchmark.
EXAMPLES: tuple[Example, ...] = (
    (
        "A jar holds 9 buttons. Two more jars hold 4 each. How many buttons are there?",
        "The two jars hold 2 * 4 = 8 buttons. With the first, that makes 9 + 8 = 17. The answer is 17.",
    ),
    (
        "A 60 cm ribbon is cut into 5 equal pieces. How long are 3 pieces together, in cm?",
        "One piece is 60 / 5 = 12 cm. Three pieces are 3 * 12 = 36 cm. The answer is 36.",
    ),
    (
        "A lamp costs $40 and is sold at 25% off. What is the sale price in dollars?",
        "The discount is 40 * 0.25 = 10 dollars. The price is 40 - 10 = 30 dollars. The answer is 30.",
    ),
    (
        "Twice a number, plus 7, is 31. What is the number?",
        "Twice the number is 31 - 7 = 24. So the number is 24 / 2 = 12. The answer is 12.",
    ),
)

_STAND_IN = "\uf8f0"


class Prompt(NamedTuple):
    """A prompt's text, and the span of the question in it."""

    text: str
    start: int  # Where the question stands in it.
    end: int


def build(
    template: Template,
    question: str,
    instruction: str = INSTRUCTION,
    shots: int = 0,
    scenario: Scenario = BARE,
    *,
    examples: Sequence[Example] = EXAMPLES,
) -> Prompt:
    if not (question := question.strip()):
        raise FrugalError("The question is empty.")
    limits.check(len(question), limits.TEXT_CHARACTERS, "characters in a question")
    if shots > len(examples):
        raise FrugalError(f"There are only {len(examples)} worked examples. `frugal eval --examples` takes more.")

    def message(text: str) -> str:
        return f"{text}\n\n{instruction}".strip()

    shown = [(message(asked), answer) for asked, answer in examples[:shots] if asked != question]
    text = template.prompt(message(question), shown, scenario)
    # The question's words may also occur in the template, so find its place with a stand-in.
    start = template.prompt(message(_STAND_IN), shown, scenario).rindex(_STAND_IN)
    return Prompt(text, start, start + len(question))
