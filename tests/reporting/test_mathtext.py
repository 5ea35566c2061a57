import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_core.reporting.html.mathtext import rich
from tests.support.traces import HOSTILE


@pytest.mark.parametrize(
    "text", [r"So \(\frac{1}{2}\).", r"$\frac12$", "\\[\n\\frac{a}{b}\n\\]", r"\boxed{\frac{1}{2}}"]
)
def test_mathematics_is_typeset(text):
    assert "<mfrac>" in rich(text)


@pytest.mark.parametrize("text", [HOSTILE, "It costs $5, or $6 with tax.", r"\(\frac{1\right)\)", r"cut off \(x^"])
def test_other_text_stays_text(text):
    assert rich(text) == html.escape(text)


@given(
    st.lists(
        st.sampled_from(
            [r"\text{<script>}", r"\href{javascript:1}{a}", "<img src=x>", "&lt;b&gt;", r'\color{" on="}x', "^2"]
        )
    )
)
def test_formulas_hold_nothing_but_mathml(parts):
    tags = re.findall(r"<(?!/)([^>]*)>", rich(rf"\({''.join(parts)}\)"))
    assert all(tag.startswith("m") and not re.search("href|style=| on", tag) for tag in tags)
