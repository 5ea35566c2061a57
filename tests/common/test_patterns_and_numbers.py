"""A pattern or a number that is too much is refused quickly, from a flag, from Python and from a link."""

import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_core import FrugalError, Outcome, load_traces
from frugal_core.analysis.tagging.assigning import tag_by_pattern
from frugal_core.common.paths import SHIPPED
from frugal_core.common.patterns import Pattern
from tests.support.apps import open_link, use_model
from tests.support.live import TEXT, live
from tests.support.models import Scripted

pytestmark = pytest.mark.filterwarnings("ignore")
TRACES, HUGE = SHIPPED / "traces", str(10**30)


@pytest.mark.parametrize(
    "pattern",
    [r"^(\w+\s?)+$", r"^(\w|\w\w|\s)*$", "a{99999999999}", "((a?){9999}){9999}", "(" * 5000 + ")" * 5000],
    ids=lambda p: p[:20],
)
def test_no_pattern_takes_two_seconds_and_a_refused_one_tags_nothing(pattern, home):
    traces, start = load_traces(TRACES), time.thread_time()
    try:
        tag_by_pattern(traces, "plain", pattern)
    except FrugalError:
        assert not (home / "annotations").exists()
    assert time.thread_time() - start < 2


def test_a_pattern_that_is_slow_on_a_reply_ends_the_run_and_is_no_verdict():
    slow = Outcome(pattern=r"(\w|\w\w|\s)*;\w")
    with pytest.raises(FrugalError, match="takes over 1 s"):
        live(Scripted(lambda *_: " " + "a" * 60 + "; "), outcome=slow, text="Go on. So it is.")


@given(st.text(r"ab.()[]{}|*+?\^$12,", max_size=10), st.text("ab1 .", max_size=10))
def test_a_pattern_means_what_it_does_to_python(pattern, text):
    try:
        expected = re.search(pattern, text) is not None
    except re.error:
        with pytest.raises(FrugalError):
            Pattern(pattern)
    else:
        assert Pattern(pattern).is_in(text) == expected


def test_long_texts_and_counted_repeats_are_ordinary():
    pattern = Pattern(r"(\d{4}-\d{2}-\d{2} ?){12}|(?i:refund)")
    assert not any(pattern.is_in("Nothing to see here. " * 5000) for _ in range(50))


@pytest.mark.parametrize(
    "arguments",
    [
        ("compare", TRACES, "--budget", HUGE),
        ("compare", TRACES, "--token-budget", HUGE),
        ("compare", TRACES, "--strategy", "adaptive", "--set", f"schedule=10,{HUGE}"),
        ("trace", "Q?", "--budget", HUGE),
        ("trace", "Q?", "--price", "1e300"),
        ("trace", "Q?", "--timeout", "1e300"),
        ("trace", "Q?", "--rubric", "Is it?", "--try-rubric", HUGE),
        ("trace", "Q?", "--pattern", "a{99999999999}"),
        ("tag", TRACES, "--pattern", "long=a{99999999999}"),
    ],
)
def test_a_flag_that_is_too_much_is_refused_before_anything_is_asked(frugal, monkeypatch, arguments):
    model = use_model(monkeypatch, Scripted(lambda *_: TEXT))
    result = frugal(*arguments)
    assert (result.code != 0, "Traceback" in result.err, model.requests) == (True, False, [])


def test_the_largest_budget_is_as_good_as_none(frugal):
    flags = ("compare", TRACES, "--strategy", "sparse", "--json")
    assert frugal(*flags, "--budget", 2**63 - 1, "--token-budget", 2**63 - 1).json() == frugal(*flags).json()


@pytest.mark.parametrize("budget", [HUGE, str(2**60)])
@pytest.mark.parametrize("page", ["explore", "trace"])
def test_a_link_that_is_too_much_still_opens(page, budget):
    link = {
        "budget.rollouts": budget,
        "budget.tokens": budget,
        "outcome.kind": "pattern",
        "outcome.pattern": "a{99999999999}",
    }
    app = open_link(page, **link)
    assert (not app.error, any("over the limit" in toast.value for toast in app.toast)) == (True, budget == HUGE)
