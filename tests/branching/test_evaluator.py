import signal
import subprocess
import sys
import time

import pytest

from frugal_core import FrugalError, Method, Sampling
from frugal_core.answers import extractor
from frugal_core.backends.protocol import Completion
from frugal_core.backends.templates import Template
from frugal_core.branching import evaluator
from frugal_core.branching.evaluator import run_evaluation
from frugal_core.branching.solver import Solver
from frugal_core.common.paths import APP
from frugal_core.traces.question import Question
from tests.support.models import Scripted, client_of, tokenizer
from tests.support.servers import CompletionServer, Crowd

FIVE = [Question(str(number), "1") for number in range(5)]


def evaluate(model, limit=None, **method):
    return run_evaluation("test", FIVE, Solver(Method(**method), Sampling()), client_of(model), limit)


def answering(answer):
    return Scripted(lambda *_: f"The answer is {answer}.")


def flags(server, tmp_path, count):
    (file := tmp_path / "quiz.csv").write_text("question,answer\n" + "".join(f"Number {n}?,1\n" for n in range(count)))
    return [file, "--endpoint", server.url, "--model", "m", "--tokenizer", "none", "--json"]


KILLED = """
import os, signal
from tests.branching.test_evaluator import Scripted, answering, evaluate
evaluate(answering(1), limit=3)
evaluate(Scripted(lambda *_: os.kill(os.getpid(), signal.SIGKILL)))
"""


@pytest.mark.slow
def test_a_killed_evaluation_resumes_without_redoing_a_question():
    assert subprocess.run([sys.executable, "-c", KILLED], cwd=APP).returncode == -signal.SIGKILL
    evaluation = evaluate(answering(2))
    assert [solution.answer for solution in evaluation.solutions] == ["1", "1", "1", "2", "2"]
    assert evaluation.summary()["interval"] == pytest.approx((0.231, 0.882), abs=1e-3)


@pytest.mark.slow
def test_questions_fill_the_slots_and_their_seconds_add_up_to_the_time_taken(frugal, tmp_path):
    with CompletionServer(lambda *_: " The answer is 1.") as server:
        server.crowd, start = Crowd(40), time.monotonic()
        summary = frugal("eval", *flags(server, tmp_path, 60), "--concurrency", 40).json()
    assert (server.most_busy, summary["questions"], summary["failed"]) == (40, 60, [])
    assert 0 < summary["seconds"] <= time.monotonic() - start


def test_a_refused_question_is_listed_and_tried_again_and_the_others_finish(frugal, tmp_path):
    with CompletionServer(lambda prompt, _: (400, b"too long") if "Number 1?" in prompt else " So 1.") as server:
        first = frugal("eval", *flags(server, tmp_path, 4))
        server.script, server.requests = lambda *_: " So 1.", []
        second = frugal("eval", *flags(server, tmp_path, 4))
    assert (first.code, first.json()["questions"], "1 of 4 questions failed" in first.err) == (1, 3, True)
    assert [(row["number"], row["error"][-8:]) for row in first.json()["failed"]] == [(2, "too long")]
    assert (second.code, second.json()["questions"], len(server.requests)) == (0, 4, 3)


def test_python_gets_no_accuracy_over_only_some_of_the_questions():
    def script(prompt, rng):
        return Completion("HTTP 500", 0, "error") if "Q: 3" in prompt else "The answer is 1."

    with pytest.raises(FrugalError, match=r"1 of 5 questions failed.*Question 4: Every branch failed"):
        evaluate(Scripted(script))


def test_failed_branches_are_tried_again_and_only_they():
    def flaky(prompt, rng):
        return Completion("HTTP 500", 0, "error") if rng.random() < 0.3 else "The answer is 1."

    failed = evaluate(Scripted(flaky), mode="static").summary()["failed_branches"]
    again = evaluate(model := answering(1), mode="static")
    assert (again.summary()["failed_branches"], len(model.requests)) == (0, failed)
    assert failed > 5


def test_another_stopping_rule_reuses_the_branches():
    evaluate(answering(1), mode="static")
    assert evaluate(idle := Scripted(None), rule="lead").summary()["mean_branches"] == 3
    assert idle.requests == []


def test_a_new_grader_votes_again_on_the_stored_branches(monkeypatch):
    assert evaluate(answering(2), mode="static").accuracy == 0
    monkeypatch.setattr(evaluator, "GRADER_VERSION", evaluator.GRADER_VERSION + 1)
    monkeypatch.setattr(extractor, "extract", lambda *_: ("1", "new rule"))
    assert evaluate(Scripted(None), mode="static").accuracy == 1


def test_another_chat_template_is_another_evaluation():
    assert evaluate(answering(1)).accuracy == 1
    (templated := answering(2)).template = Template(tokenizer())
    assert (evaluate(templated).accuracy, evaluate(Scripted(None)).accuracy) == (0, 1)
