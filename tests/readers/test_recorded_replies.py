import json

import pytest

from frugal_core.common.errors import FrugalError
from frugal_core.readers.columns import locate, mapped
from frugal_core.readers.recorded_replies import RecordedReply, replies_in
from frugal_core.readers.records import read_records

WHOLE = "<think>\nThree sixes.\n</think>\n\n18"
TEXT = {"type": "text", "text": "18"}
MESSAGE = {"role": "assistant", "reasoning_content": "Three sixes.", "content": "18"}
SAID = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "18"}]}


@pytest.mark.parametrize(
    "value",
    [
        WHOLE,
        [[WHOLE]],
        MESSAGE,
        json.dumps(MESSAGE),
        repr([MESSAGE]),
        {"role": "assistant", "reasoning": "Three sixes.", "content": "18"},
        {"message": {"role": "assistant", "thinking": "Three sixes.", "content": "18"}},
        {"response": "18", "thinking": "Three sixes.", "done": True},
        [{"type": "thinking", "thinking": "Three sixes.", "signature": "x"}, TEXT],
        [{"type": "thinking", "thinking": [{"type": "text", "text": "Three sixes."}]}, TEXT],
        [{"type": "reasoning", "reasoning": "Three sixes.", "redacted": False}, TEXT],
        {**MESSAGE, "reasoning_details": [{"type": "reasoning.text", "text": "Three sixes."}]},
        [{"role": "user", "content": "How many?"}, MESSAGE],
        [{"from": "human", "value": "How many?"}, {"from": "gpt", "value": WHOLE}],
        {"response": {"body": {"choices": [{"message": MESSAGE}]}}, "error": None},
        {"result": {"type": "succeeded", "message": MESSAGE}},
        {"prompt": "How many?", "outputs": [{"text": WHOLE}]},
        {
            "reasoning": {"effort": "low"},
            "text": {"format": {"type": "text"}},
            "output": [{"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Three sixes."}]}, SAID],
        },
    ],
)
def test_every_shape_gives_the_same_reply(value):
    assert replies_in(value) == [RecordedReply(WHOLE)]


def test_lengths_and_ends_are_each_replys_own():
    outputs = [{"text": "a", "token_ids": [1, 2], "finish_reason": "stop"}, {"text": "b", "finish_reason": "length"}]
    assert replies_in({"outputs": outputs}) == [RecordedReply("a", 2), RecordedReply("b", None, True)]
    choice, usage = {"message": {"role": "assistant", "content": "a"}}, {"completion_tokens": 7}
    assert replies_in({"choices": [choice], "usage": usage}) == [RecordedReply("a", 7)]
    assert replies_in({"choices": [choice] * 2, "usage": usage}) == [RecordedReply("a")] * 2


def test_thinking_that_was_cut_off_stays_open():
    choice = {"message": {**MESSAGE, "content": None}, "finish_reason": "length"}
    assert replies_in([choice]) == [RecordedReply("<think>\nThree sixes.", cut_off=True)]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([{"type": "redacted_thinking", "data": "x"}, TEXT], "redacted"),
        ([{"type": "thinking", "thinking": "", "signature": "x"}, TEXT], "redacted"),
        ([{"type": "reasoning", "reasoning": "x", "redacted": True}, TEXT], "redacted"),
        ([{"type": "reasoning", "summary": [{"type": "summary_text", "text": "I count."}]}, SAID], "summarised"),
        ({**MESSAGE, "reasoning_details": [{"type": "reasoning.summary", "summary": "I count."}]}, "summarised"),
        ({"candidates": [{"content": {"parts": [{"text": "I count.", "thought": True}, TEXT]}}]}, "summarised"),
        ({"choices": [{"text": "18"}], "usage": {"completion_tokens_details": {"reasoning_tokens": 9}}}, "hidden"),
    ],
)
def test_withheld_reasoning_leaves_a_reply_but_no_trace(value, cause):
    (reply,) = replies_in(value)
    assert reply.text.endswith("18")
    with pytest.raises(FrugalError, match=f"reasoning is {cause}.*can't be resampled"):
        reply.as_trace()


@pytest.mark.parametrize("text", ['{"answer": 18}', '["a", "b"]', "[1, 2]", '{"text": "hello"}'])
def test_a_reply_written_in_json_is_its_text(text):
    assert replies_in(text) == [RecordedReply(text)]


@pytest.mark.parametrize(
    "value", [None, "", [], {"response": None, "error": {"code": "x"}}, {"body": {"error": {"message": "Too long"}}}]
)
def test_an_empty_cell_or_a_failed_request_has_no_reply(value):
    assert replies_in(value) == []


@pytest.mark.parametrize(
    ("value", "cause"),
    [([[["-1.5", "False"]]], "log-likelihoods"), ({"score": 1}, "expected a reply"), ([{"type": "image"}], "image")],
)
def test_what_is_no_reply_is_refused(value, cause):
    with pytest.raises(FrugalError, match=cause):
        replies_in(value)


def cells(path, name):
    columns = mapped({"text": ()}, {"text": name})
    return [each.values[locate(each.headings, columns)["text"]] for each in read_records(path, columns, ["text"])]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("a.b[0].c", 1), ("A.b.1.c", 2), ("a.b.-1.c", 2), ("a.b.c", [1, 2]), ("a.b[1]", {"c": 2})],
)
def test_a_nested_name_reaches_into_a_cell(tmp_path, name, expected):
    cell = json.dumps({"b": [{"c": 1}, {"c": 2}]})
    (tmp_path / "rows.jsonl").write_text(f'{{"a": null}}\n{{"a": {cell}}}')
    (tmp_path / "rows.csv").write_text('id,a\n1,\n2,"{}"'.format(cell.replace('"', '""')))
    assert cells(tmp_path / "rows.jsonl", name) == cells(tmp_path / "rows.csv", name) == [None, expected]
