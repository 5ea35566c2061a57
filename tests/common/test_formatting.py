import random

import pytest

from frugal_core.common.formatting import shorten


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("A  short\nline", "A short line"),
        ("What is the average of these?", "What is the…"),
        ("He sells sheep. How many are left?", "He sells sheep…"),
        ("x = 12345678901234567890", "x = 1234567890123…"),
    ],
)
def test_text_is_cut_between_words(text, short):
    assert shorten(text, 18) == short


def test_shortened_text_fits_and_begins_the_original():
    rng = random.Random(0)
    for _ in range(300):
        text, width = " ".join("w" * rng.randint(1, 20) for _ in range(8)), rng.randint(2, 90)
        short = shorten(text, width)
        assert len(short) <= width
        assert text.startswith(short.removesuffix("…"))
