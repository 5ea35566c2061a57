import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_core.traces.splitting import split


@pytest.mark.parametrize(
    "chunks",
    [
        ["It costs 3.50 dollars.", " Is that right?", " Yes, it is right!", " And an unfinished end"],
        ["Take a prime, e.g. 7 or so.", " Dr. Who agrees, as does J. K. Lee.", " It ends at 4 p.m. on Monday."],
        ["We need nails, glue, etc. for this.", " Also tape, etc.", " Then we start."],
        ["Here is the plan:\n1. Add the numbers.", "\n2. Halve the sum.", "\n\n**Step 3.** Check it all."],
        ["The sum is 12.", " 3 of them are red.", " So we pick option B.", " Then we stop here."],
        [r"We get \(x = 1. \text{ Or } 2\) here.", " So $a. b$ holds too."],
        ["The pen costs $5.", " The ink costs $6."],
        ["Consider this:\n\\[\na = 1.\n\nb = 2.\n\\]", "\n\nThat settles it."],
        ["Run it:\n```\nprint('a. B')\n\nx = 1. \n```", "\n\nIt prints `a. B` once."],
        ["We have 5! = 120 orders.", " And n! grows fast."],
        ["Hmm. Let me think again.", ' He said "stop."', " Then he left. Ok."],
        ["A heading line", "\r\n\r\nThen some text."],
    ],
)
def test_boundaries(chunks):
    assert split("".join(chunks)) == chunks


@given(
    st.lists(
        st.sampled_from(["Some words", ".", "?", " ", "\n", "\n\n", "$", "3", "```", "\\(", "\\)", "e.g.", "é"]),
        max_size=60,
    )
)
def test_prefixes_are_exact_and_never_end_in_white_space(parts):
    text = "".join(parts)
    chunks = split(text)
    assert "".join(chunks) == (text if text.strip() else "")
    assert all(len(chunk.strip()) >= 10 and not chunk[-1].isspace() for chunk in chunks[:-1])
