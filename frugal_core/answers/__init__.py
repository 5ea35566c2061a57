"""Finding a text's final answer, and deciding whether two answers are the same."""

from frugal_core.answers.choices import is_right
from frugal_core.answers.equivalence import equivalent
from frugal_core.answers.extraction import UNSURE, Answer, extract

# Stored with every verdict. Raise it when extraction, equivalence or the scoring of rollouts changes a result:
# older verdicts are then made again from the stored text.
GRADER_VERSION = 5
UNDECIDED = "too hard to compare"  # Said of an answer for which `is_right` is None.

__all__ = ["GRADER_VERSION", "UNDECIDED", "UNSURE", "Answer", "equivalent", "extract", "is_right"]
