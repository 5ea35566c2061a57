"""Which sentences say the same."""

from collections.abc import Callable, Sequence

import numpy as np

from frugal_core.common.arrays import Floats
from frugal_core.followups.stated_values import disagree

SAME_MEANING = 0.8  # A cosine, as in Thought Anchors.
_ROUNDING = 1e-6  # A sentence's cosine with itself may fall short of 1 by this.

Embed = Callable[[Sequence[str]], Floats]  # Unit vectors, a row a sentence.


def likeness(sentences: Sequence[str], others: Sequence[str], embed: Embed, least: float = SAME_MEANING) -> Floats:
    """The cosine of each sentence with each of the others where the two are alike, and 0 where they aren't.

    They are alike if it is at least `least`, and they state no different numbers or answers.
    """
    if not (sentences and others):
        return np.zeros((len(sentences), len(others)))
    rows = {text: row for row, text in enumerate(dict.fromkeys(text.strip() for text in (*sentences, *others)))}
    vectors = embed(list(rows))  # One that recurs is embedded once.
    first, second = (vectors[[rows[text.strip()] for text in texts]] for texts in (sentences, others))
    cosines: Floats = first @ second.T
    cosines[cosines < least - _ROUNDING] = 0
    for row, column in np.argwhere(cosines).tolist():
        if disagree(sentences[row].strip(), others[column].strip()):
            cosines[row, column] = 0
    return cosines
