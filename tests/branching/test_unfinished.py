"""A vote or an evaluation that didn't finish never looks as if it had."""

import pytest

from frugal_core import Method, Model, Prices, Sampling, evaluate, solve
from frugal_core.backends.protocol import Completion
from frugal_core.branching.evaluator import Incomplete
from frugal_core.branching.recorded.votes import from_evaluation
from frugal_core.catalogue.evaluations import stored_evaluations
from frugal_core.common.errors import FrugalError
from frugal_core.reporting.branching_sentences import answer_sentence
from tests.support.apps import open_page, use_model, words
from tests.support.models import Scripted
from tests.support.spending import BillingServer

pytestmark = pytest.mark.filterwarnings("ignore")
FOUR = Method(mode="static", max_branches=4)


@pytest.fixture
def quiz(tmp_path):
    (file := tmp_path / "quiz.csv").write_text("question,answer\n" + "".join(f"Number {n}?,1\n" for n in range(30)))
    return file


def test_an_evaluation_that_answered_ten_of_thirty_says_so_everywhere(frugal, monkeypatch, quiz, tmp_path):
    def first_ten(prompt, rng):
        if int(prompt.partition("Number ")[2].partition("?")[0]) >= 10:
            raise FrugalError("Not now.")
        return "The answer is 1."

    use_model(monkeypatch, Scripted(first_ten))
    with pytest.raises(Incomplete):
        evaluate(quiz, method=FOUR)
    printed = frugal("eval", quiz, "--mode", "static", "--max-branches", 4, "--export", tmp_path / "e.json", "--json")
    assert (printed.json()["status"], printed.json()["unanswered"]) == ("unfinished", 20)
    [stored] = stored_evaluations()[0]
    for shown in (
        frugal("evaluations", stored.id).out,
        frugal("evaluations", tmp_path / "e.json").out,
        words(open_page("evaluations", compared=stored.id)),
    ):
        assert "Unfinished: only 10 of 30 questions" in shown
    assert [run["status"] for run in frugal("runs", "--json").json()["runs"]] == ["unfinished"]
    assert any("unfinished: 10 of 30" in option for option in open_page("branching").selectbox("votes").options)


def test_a_failed_branch_is_no_abstention_in_a_replay(monkeypatch, quiz):
    failure = Completion("HTTP 500", 0, "error")
    use_model(monkeypatch, Scripted(lambda _, rng: failure if rng.random() < 0.2 else "The answer is 1."))
    evaluation = evaluate(quiz, method=Method(mode="static", max_branches=8))
    assert evaluation.status == "partly failed"
    assert {answer for question in from_evaluation(evaluation) for answer in question.answers} == {"1"}


def test_a_vote_that_the_money_cut_short_has_a_leader_and_no_answer():
    with BillingServer() as server:
        model, prices = Model(endpoint=server.url, model="m", tokenizer="none"), Prices(price=1e6, max_cost=60)
        method, sampling = Method(mode="static", max_branches=40), Sampling(max_tokens=20)
        solution = solve("Q?", model, method=method, sampling=sampling, prices=prices, gold="7", check=False)
    assert (solution.status, answer_sentence(solution).startswith("Leading so far")) == ("money spent", True)


def test_evaluations_are_told_apart_by_the_setting_in_which_they_differ(frugal, monkeypatch, quiz):
    use_model(monkeypatch, Scripted(lambda *_: "The answer is 1."))
    for temperature in (0.3, 0.9):
        evaluate(quiz, method=FOUR, sampling=Sampling(temperature=temperature), limit=2)
    titles = open_page("evaluations").multiselect[0].options[:2]
    summaries = [run["summary"] for run in frugal("runs", "--json").json()["runs"]]
    for texts in (titles, summaries):
        assert ["temperature 0.9" in texts[0], "temperature 0.3" in texts[1], "seed" in texts[0]] == [True, True, False]
