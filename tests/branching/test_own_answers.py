"""Votes on labels, calls and what a user's function finds: live, in a log, and in the user's own loop."""

import json
import shlex
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_core import (
    FrugalError,
    Method,
    Model,
    Stopping,
    calibrate,
    evaluate,
    load_votes,
    read_answer,
    replay_votes,
    solve,
    winner,
)
from frugal_core.branching.recorded.schedules import run_votes
from frugal_core.branching.solution import SOLUTION
from frugal_core.branching.stopping import RULES
from frugal_core.rollouts.store import open_store
from frugal_core.traces.prompts import INSTRUCTION
from tests.support.apps import use_model
from tests.support.chat import ChatServer
from tests.support.models import Scripted, serving_as

SPELLINGS = [[None, ""], ["0.5", "1/2", 0.5], ["7", 7, "7.0"], ["fraud", "Fraud"], ["12"]]
MESSAGES = [{"role": "system", "content": "You run a shop."}, {"role": "user", "content": "Order 94 is late."}]


@pytest.mark.parametrize("rule", RULES)
@given(st.integers(0, 10**6), st.integers(1, 48), st.integers(1, 6))
def test_should_stop_stops_where_a_replay_does(rule, seed, most, strictness):
    rng = np.random.default_rng(seed)
    codes = rng.choice(5, most, p=rng.dirichlet([1, 3, 3, 1, 1]))
    answers = [SPELLINGS[code][rng.integers(len(SPELLINGS[code]))] for code in codes]
    settings = {"caution": strictness, "lead": strictness, "window": strictness, "confidence": 0.69 + strictness / 20}
    stopping = Stopping(rule=rule, max_branches=most, **settings)
    replayed = run_votes(stopping, codes[None], np.ones((1, most)), np.array([most]))

    one_by_one, in_waves = next(n for n in range(most + 1) if stopping.should_stop(answers[:n])), 0
    while more := stopping.how_many_more(answers[:in_waves]):
        in_waves += more
    assert one_by_one == in_waves == replayed.branches[0]
    assert winner(answers[:one_by_one]) in [None if not each else str(each) for each in SPELLINGS[replayed.answer[0]]]


def test_a_method_keeps_its_fewest_branches_and_refuses_what_answers_cannot_tell():
    assert [Method(min_branches=5).should_stop(["a"] * n) for n in (4, 5)] == [False, True]
    assert not Method(mode="static").should_stop(["a"] * 7)
    for method in (Method(weighted=True), Method(mode="prefill"), Method(by_type="algebra: caution=2")):
        with pytest.raises(FrugalError):
            method.should_stop(["a"])
    with pytest.raises(FrugalError, match="list of answers"):
        Stopping().should_stop("aaa")


@pytest.mark.slow
def test_the_rule_loads_no_model():
    code = "import sys, frugal_core; frugal_core.Stopping().should_stop(['a', 'b'])"
    code += "; print({'torch', 'transformers'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def analyst(prompt, rng):
    truth, other = ("fraud", "legit") if "odd" in prompt else ("legit", "fraud")
    return f"To me it looks {truth if rng.random() < 0.9 else other}, with its {rng.choice([94, 94, 12])} logins."


@pytest.fixture
def accounts(tmp_path):
    rows = [f"Account {n} is {'odd?,Fraud' if n % 2 else 'usual?,Legit'}" for n in range(32)]
    (file := tmp_path / "accounts.csv").write_text("\n".join(["question,answer", *rows]))
    return file


def test_labels_on_every_command(frugal, accounts, tmp_path, monkeypatch):
    model, labels = use_model(monkeypatch, Scripted(analyst)), ("--labels", "fraud, legit", "--json")
    solved = frugal("solve", "Is it odd?", "--gold", "FRAUD", *labels).json()
    assert (solved["answer"], solved["correct"]) == ("fraud", True)

    static, export = ("eval", accounts, "--mode", "static", "--max-branches", 8), tmp_path / "e.json"
    assert frugal(*static, "--export", export, "--json").json()["accuracy"] == 0
    bought = len(model.requests)
    assert (frugal(*static, *labels).json()["accuracy"], len(model.requests)) == (1, bought)
    assert frugal("replay", export, "--rule", "static", *labels).json()["results"][0]["accuracy"] == 1
    flags = shlex.split(frugal("calibrate", export, "--loss", 3, *labels).json()["flags"])
    used = frugal("eval", accounts, *flags, "--json").json()
    assert (used["accuracy"], used["mean_branches"] < 6) == (1, True)
    assert "'Legit' is not one of the labels" in frugal("eval", accounts, "--labels", "fraud,fine").err


def test_a_function_reads_the_stored_branches_again(accounts):
    words = {"fraud": "Fraud", "legit": "Legit"}

    def verdict(reply):
        return next((label for word, label in words.items() if word in reply), None)

    with serving_as(m=(model := Scripted(analyst))):
        solution = solve("Is it odd?", "m", extract=verdict)
        assert (solution.answer, solution.by_function) == ("Fraud", True)
        assert open_store().runs.load(SOLUTION, open_store().runs.listed("solve")[0].id).answer == "Fraud"
        method = Method(mode="static", max_branches=7)
        assert evaluate(accounts, "m", method=method, extract=verdict).accuracy == 1
        bought, words["legit"] = len(model.requests), "Fine"
        assert evaluate(accounts, "m", method=method, extract=verdict).accuracy == 0.5
        assert len(model.requests) == bought


def test_calls_that_disagree_split_the_vote(frugal, tmp_path):
    def with_a_call(message):
        if (name := message["content"]) not in ("refund", "cancel"):
            return message
        return {"content": None, "tool_calls": [{"function": {"name": name, "arguments": '{"order": 94}'}}]}

    (messages := tmp_path / "messages.json").write_text(json.dumps(MESSAGES))
    (tools := tmp_path / "tools.json").write_text(json.dumps([{"name": "refund"}, {"name": "cancel"}]))
    with ChatServer(script=lambda _, __, rng: rng.choice(["refund", "cancel"]), amend=with_a_call) as server:
        flags = ("--mode", "static", "--no-check", "--json", *server.flags())
        solved = frugal("solve", "--messages", messages, "--tools", tools, *flags).json()
        sent = server.requests[-1].body
        model = Model(endpoint=f"{server.url}/v1", api="chat", model="m")
        assert solve(MESSAGES, model, check=False).answer.endswith('({"order": 94})')
    assert {group["answer"] for group in solved["vote"]["groups"]} == {'refund({"order": 94})', 'cancel({"order": 94})'}
    assert (solved["confidence"] < 1, sent["messages"], len(sent["tools"])) == (True, MESSAGES, 2)
    assert "either a QUESTION or --messages" in frugal("solve", "Why?", "--messages", messages).err


def test_a_conversation_gets_only_an_instruction_that_was_asked_for():
    with serving_as(m=(model := Scripted(lambda *_: "Label: late"))):
        solve(MESSAGES, "m")
        solve(MESSAGES, "m", method=Method(instruction="Be brief."))
    first, last = model.requests[0].prompt, model.requests[-1].prompt
    assert ("You run a shop." in first, INSTRUCTION in first, "Be brief." in last) == (True, False, True)


@pytest.fixture
def log(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        {"question": question, "responses": [analyst(question, rng) for _ in range(12)]}
        for question in (f"Is account {n} {'odd' if n % 2 else 'usual'}?" for n in range(40))
    ]
    (file := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return file


def test_the_printed_code_votes_as_the_log_was_replayed(frugal, log):
    result = frugal("calibrate", log, "--labels", "fraud,legit", "--loss", 2, "--json").json()
    assert result["code"] in frugal("calibrate", log, "--labels", "fraud,legit", "--loss", 2).out
    rng, used, answers = np.random.default_rng(1), [], set()
    for _ in range(100):
        names = {"question": "Is it odd?", "ask": lambda question: analyst(question, rng)}
        exec(result["code"], names)
        used.append(len(names["answers"]))
        answers.add(names["answer"])
    assert (answers, np.mean(used)) == ({"fraud"}, pytest.approx(result["mean_branches"], abs=0.5))
    assert result["mean_branches"] < 7


def test_a_log_is_read_by_labels_or_by_a_function(log):
    by_labels = load_votes(log, labels=["fraud", "legit"])
    by_function = load_votes(log, extract=lambda reply: reply.split()[4].rstrip(","))
    assert [each.answers for each in by_labels] == [each.answers for each in by_function]
    assert calibrate(log, 2, labels=["fraud", "legit"]).method == calibrate(by_labels, 2).method
    with pytest.raises(FrugalError, match="to load_votes"):
        calibrate(by_function, labels=["fraud", "legit"])


def test_a_logs_stray_numbers_abstain_beside_a_label(tmp_path):
    replies = ["It made 94 logins. Label: fraud", "It made 94 logins.", "I count 94 of them."]
    (file := tmp_path / "log.jsonl").write_text(json.dumps({"question": "Odd?", "responses": replies}))
    with pytest.warns(UserWarning, match="2 of 3 replies only end on a number"):
        assert load_votes(file)[0].answers == ("fraud", "", "")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rule", ["default", "static"])
def test_a_replay_knows_no_sooner_than_a_live_vote_that_numbers_are_stray(tmp_path, rule):
    replies = ["Label: fraud", "Label: fine", "Label: fraud", *["It made 94 logins."] * 4]
    (file := tmp_path / "log.jsonl").write_text(json.dumps({"question": "Odd?", "responses": replies}))
    stopping, ends = Stopping(rule=rule, caution=2, max_branches=7 if rule == "default" else 2), []
    for order in set(permutations(map(read_answer, replies))):
        used = next(n for n in range(8) if stopping.should_stop(order[:n]))
        ends.append((used, winner(order[:used]) != winner(order)))
    [replayed] = replay_votes(file, [stopping], repeats=5000, schedule="waves").to_dict("records")
    assert (replayed["mean_branches"], replayed["changed"]) == pytest.approx(np.mean(ends, 0), rel=0.05)
