import json

import pandas as pd
import pytest

from frugal_core import FrugalError, Method, Model, Sampling, solve, trace
from frugal_core.readers.questions import read_questions
from frugal_core.readers.questions.conversations import whole_conversation
from frugal_core.readers.questions.examples import draw_examples
from tests.support.cases import FILES
from tests.support.chat import ChatServer
from tests.support.servers import CompletionServer

ASKED = "A shelf holds 3 crates of 6 jars. How many jars?"
USER = {"role": "user", "content": ASKED}
SENTENCES = ["There are three crates.", "Each holds six jars.", "Three sixes are 18.", "The answer is 18."]
REDACTED = {"role": "assistant", "content": [{"type": "redacted_thinking"}, {"type": "text", "text": "18"}]}


def traced(frugal, *arguments):
    """Every rollout answers 18."""
    with CompletionServer(lambda *_: " So be it.\n</think>\n\nThe answer is 18.") as server:
        flags = ["--endpoint", server.url, "--model", "m", "--tokenizer", "none", "--no-check", "--json"]
        return frugal("trace", *arguments, "--strategy", "paper", "--rollouts", 2, *flags)


def sentences(chunks):
    return [chunk["text"].replace("<think>", "").replace("</think>", "").strip() for chunk in chunks]


def saved(tmp_path, *rows):
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "rows.jsonl"


def traces_in(file, **columns):
    return read_questions(file, columns, need_answers=False, as_traces=True)


def choices(*texts):
    return [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"} for text in texts]


@pytest.mark.parametrize("name", ["reasoning-field.json", "thinking-blocks.json"])
def test_the_reasoning_of_a_message_is_studied(frugal, name):
    assert sentences(traced(frugal, "--messages", FILES / name).json()["chunks"]) == SENTENCES


def test_a_recorded_reply_is_the_trace_and_no_gold(frugal):
    file = FILES / "recorded-replies.jsonl"
    (question,) = traces_in(file).questions
    assert question.gold is None
    (result,) = traced(frugal, "--file", file).json()["traces"]
    assert sentences(result["chunks"]) == ["There are three crates.", "Three sixes are 16.", "The answer is 16."]


def test_a_reply_is_a_solution_only_when_the_user_says_so():
    file = FILES / "recorded-replies.jsonl"
    with pytest.raises(FrugalError, match=r"recorded reply, but no gold.*--column solution=messages\.-1"):
        read_questions(file)
    assert [question.gold for question in read_questions(file, {"solution": "messages.-1"}).questions] == ["16"]
    ((_, shown),) = draw_examples(file, 1, tested=[], benchmark="")
    assert shown.endswith("The answer is 16.")


@pytest.mark.parametrize("columns", [[], ["--column", "question=doc.question", "--column", "trace=resps"]])
def test_one_reply_under_two_filters_is_one_trace(frugal, columns):
    result = traced(frugal, "--file", FILES / "replies-in-a-list.jsonl", *columns).json()
    assert [sentences(each["chunks"]) for each in result["traces"]] == [SENTENCES]
    assert result["preview"]["gold"] == "18"


@pytest.mark.parametrize(
    "fields",
    [
        {"generations": ["One.", "Two."]},
        {"trace": ["One.", "Two."]},
        {"choices": choices("One.", "Two.")},
        {"response": {"status_code": 200, "body": {"choices": choices("One.", "Two.")}}, "error": None},
        {"outputs": [{"text": text, "token_ids": [1, 2]} for text in ("One.", "Two.")]},
    ],
)
def test_each_of_a_rows_replies_is_a_trace_but_the_row_is_one_question(tmp_path, fields):
    row = {"prompt": ASKED, "answer": 18, **fields}
    pd.DataFrame([row]).to_csv(tmp_path / "rows.csv", index=False)
    pd.DataFrame([row]).to_parquet(tmp_path / "rows.parquet")
    for file in (saved(tmp_path, row), tmp_path / "rows.csv", tmp_path / "rows.parquet"):
        found = [(each.text, each.gold, each.trace) for each in traces_in(file).questions]
        assert found == [(ASKED, "18", "One."), (ASKED, "18", "Two.")]
        assert [(each.text, each.gold) for each in read_questions(file).questions] == [(ASKED, "18")]


def test_a_log_is_studied_behind_its_own_conversation(tmp_path):
    messages = [{"role": "system", "content": "Be brief."}, USER, {"role": "assistant", "content": "16"}]
    file = saved(tmp_path, {"input": ASKED, "target": "18", "messages": messages})
    (question,) = traces_in(file).questions
    assert (question.scenario.system, question.trace, question.gold) == ("Be brief.", "16", "18")
    assert [each.trace for each in traces_in(file, question="messages", trace="").questions] == [""]


def test_reasoning_in_a_column_of_its_own_goes_in_front_but_a_setting_is_a_condition(tmp_path):
    rows = [{"question": ASKED, "trace": "18", "thinking": cell} for cell in (None, "Three sixes.", "off")]
    none, thought, off = traces_in(saved(tmp_path, *rows)).questions
    assert [none.trace, thought.trace, off.trace] == ["18", "<think>\nThree sixes.\n</think>\n\n18", "18"]
    assert off.conditions == {"thinking": "off"}


def test_a_failed_request_and_redacted_reasoning_are_skipped_with_the_cause(tmp_path):
    responses = [None, {"status_code": 400, "body": {"error": {"message": "Too long"}}}, REDACTED, *choices("18")]
    rows = [{"question": ASKED, "response": each, "error": None if each else {"code": "expired"}} for each in responses]
    file = traces_in(saved(tmp_path, *rows))
    assert [question.trace for question in file.questions] == ["18"]
    assert file.notes == [
        "Skipped line 1, line 2: the request failed, or its reply is empty.",
        "Skipped line 3: the reply's reasoning is redacted, so it can't be resampled.",
    ]


def test_redacted_reasoning_is_refused_however_it_is_given(frugal, tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps([USER, REDACTED]))
    (tmp_path / "reply.json").write_text(json.dumps(REDACTED))
    rows = saved(tmp_path, {"messages": [USER, REDACTED], "answer": 18})
    for given in (["--messages", tmp_path / "chat.json"], [ASKED, "--text", tmp_path / "reply.json"], ["--file", rows]):
        result = traced(frugal, *given)
        assert result.code == 1 and "reasoning is redacted, so it can't be resampled" in result.err
    for question, text in (([USER, REDACTED], ""), (ASKED, REDACTED)):
        with pytest.raises(FrugalError, match="reasoning is redacted"):
            trace(question, "m", text=text)
    assert len(read_questions(rows).questions) == 1


def test_a_prompt_that_has_been_through_a_template_is_refused(tmp_path):
    row = {"prompt": f"<|im_start|>user\n{ASKED}<|im_end|>\n", "outputs": [{"text": "18", "finish_reason": "stop"}]}
    with pytest.raises(FrugalError, match=r"line 1: the question begins with <\|im_start\|>"):
        traces_in(saved(tmp_path, row))


def test_a_request_with_its_response_is_a_conversation():
    assert whole_conversation({"messages": [USER], "response": {"choices": choices("18")}}).trace() == "18"
    with pytest.raises(FrugalError, match=r"2 replies.*trace --file"):
        whole_conversation({"messages": [USER], "choices": choices("18", "16")}).trace()


def test_only_thinking_since_the_question_stays_in_the_prompt():
    said = {"role": "assistant", "reasoning_content": "Hm.", "content": "Hello."}
    result = {"role": "tool", "content": "18"}
    scenario = whole_conversation([USER, said, USER, {**said, "tool_calls": [{"name": "count"}]}, result]).scenario
    assert (scenario.before[1].content, scenario.after[0].content) == ("Hello.", "<think>\nHm.\n</think>\n\nHello.")


def test_a_live_server_may_give_its_content_as_blocks():
    body = json.dumps({"choices": json.loads((FILES / "server-content-list.json").read_text())}).encode()
    with ChatServer(fault=lambda _: (200, body)) as server:
        model = Model(model="m", endpoint=f"{server.url}/v1", api="chat")
        method = Method(mode="static", max_branches=2)
        solution = solve(ASKED, model, method=method, sampling=Sampling(max_tokens=100), check=False)
    assert solution.answer == "18"
    assert {branch.text for branch in solution.branches} == {
        f"<think>\n{' '.join(SENTENCES[:3])}\n</think>\n\n{SENTENCES[3]}"
    }
