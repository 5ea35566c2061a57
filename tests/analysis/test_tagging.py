from dataclasses import replace

import pytest

from frugal_core import FrugalError, search
from frugal_core.analysis.tagging.assigning import clear_automatic, edit_tags, tag_by_pattern
from frugal_core.analysis.tagging.by_model import category_in, read_categories, tag_by_model
from frugal_core.analysis.tagging.classifier import Classifier
from frugal_core.traces.annotations import annotated, tags_of
from tests.support.models import Scripted, client_of
from tests.support.traces import at_rates

TRACE = at_rates(0.5, 0.5, 1)
CATEGORIES = read_categories(["first step: begins", "other"])


def tags(trace=TRACE):
    return [[tuple(tag) for tag in tags_of(trace, chunk)] for chunk in annotated(trace).chunks]


def tagger():
    replies = {"0": "First step.", "1": "**other**", "2": "Hard to say."}
    return Scripted(lambda prompt, rng: replies[prompt.partition("Last sentence: Sentence ")[2][0]])


def test_a_model_tags_what_it_can_and_is_paid_once():
    model = tagger()
    assert tag_by_model([TRACE], CATEGORIES, client_of(model)) == (2, 1)
    assert tags() == [[("first step", "scripted")], [("other", "scripted")], []]
    tag_by_model([TRACE], CATEGORIES, client_of(model), again=True)
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        ("not_planning", "not planning"),
        ("<think>planning?</think>Other", "other"),
        ("<think>planning", None),
        ("planning or other", None),
        ("another", None),
    ],
)
def test_a_reply_must_name_one_category(reply, named):
    assert category_in(reply, ["planning", "not planning", "other"]) == named


def test_nothing_automatic_changes_an_edit():
    edit_tags(TRACE, 0, ["mine"])
    edit_tags(TRACE, 1, [])
    tag_by_pattern([TRACE], "any", "Sentence")
    tag_by_model([TRACE], CATEGORIES, client_of(tagger()), again=True)
    assert tags() == [[("mine", "the researcher")], [], [("any", "the pattern Sentence")]]
    clear_automatic([TRACE])
    assert tags() == [[("mine", "the researcher")], [], []]


def test_a_pattern_replaces_its_earlier_self_and_keeps_the_sources_tags():
    trace = replace(TRACE, all_chunks=tuple(replace(chunk, tags=("given",)) for chunk in TRACE.chunks))
    tag_by_pattern([trace], "some", "[01]")
    assert tag_by_pattern([trace], "some", "[12]") == 2
    assert [chunk.tags for chunk in annotated(trace).chunks] == [("given",), ("given", "some"), ("given", "some")]
    assert tags(trace)[1][0] == ("given", "the data’s own files")
    with pytest.raises(FrugalError, match="not a regular expression"):
        tag_by_pattern([trace], "some", "(")


@pytest.mark.slow
def test_the_classifier_gets_half_of_the_published_tags_and_meaning_can_be_searched(published):
    classifier = Classifier.fit(published["math"])
    assert (classifier.accuracy >= 0.5, classifier.commonest < 0.4) == (True, True)
    texts = ["Hmm, wait, maybe I made a mistake.", "So 12 * 7 = 84, and 84 + 5 = 89."]
    own = replace(TRACE, all_chunks=tuple(replace(c, text=text) for c, text in zip(TRACE.chunks, texts, strict=False)))
    assert classifier.tag([own]) == 2
    assert [chunk.tags for chunk in annotated(own).chunks] == [("uncertainty_management",), ("active_computation",)]
    assert search([own], like="I might be wrong")["text"].tolist() == texts
