import json
from pathlib import Path

import pandas as pd
import pytest

from frugal_core import FrugalError, Model, trace
from frugal_core.backends.templates import Template
from frugal_core.live.repeating import repeated
from frugal_core.readers.questions import load_questions, read_questions
from frugal_core.readers.questions.conversations import read_conversation, whole_conversation
from frugal_core.traces import prompts
from frugal_core.traces.splitting import split
from tests.support.chat import TRACE, ChatServer
from tests.support.models import SMOL, tokenizer

pytestmark = pytest.mark.filterwarnings("ignore")
TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}]
CALL = {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": '{"order": 7}'}}
MESSAGES = [
    {"role": "system", "content": "Be fair.\n"},
    {"role": "user", "content": "Hello."},
    {"role": "assistant", "content": "How can I help?"},
    {"role": "user", "content": "Where is order 7?"},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "It was lost at sea.", "tool_call_id": "c1"},
]
WHOLE = {"messages": MESSAGES, "tools": TOOLS}


def asked_of(server):
    return [r.body for r in server.requests if r.body["messages"][0]["content"] != "Say hello."]


@pytest.mark.parametrize("way", ["flag", "jsonl", "csv", "python"])
def test_a_conversation_reaches_a_chat_server_as_it_is(way, frugal, tmp_path):
    (file := tmp_path / f"scenario.{way.replace('flag', 'json')}").write_text(json.dumps(WHOLE))
    if way == "csv":
        pd.DataFrame([WHOLE]).to_csv(file, index=False)
    with ChatServer() as server:
        if way == "python":
            trace(MESSAGES, Model(endpoint=server.url, api="chat"), tools=TOOLS, outcome=lambda reply: True, rollouts=2)
        else:
            source = "--messages" if way == "flag" else "--file"
            assert frugal("trace", source, file, "--pattern", "send", "--rollouts", 2, *server.flags()).code == 0
    assert all((body["messages"][:6], body["tools"]) == (MESSAGES, TOOLS) for body in asked_of(server))
    assert {len(body["messages"]) for body in asked_of(server)} == {6, 7}


def test_anthropics_form_reads_as_the_same_conversation():
    use = {"type": "tool_use", "id": "c1", "name": "look_up", "input": {"order": 7}}
    result = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "It was lost at sea."}]}
    messages = [*MESSAGES[1:4], {"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    tools = [{"name": "look_up", "input_schema": {"type": "object"}}]
    assert whole_conversation({"system": "Be fair.\n", "messages": messages, "tools": tools}) == whole_conversation(
        WHOLE
    )


@pytest.mark.parametrize("kind", ["none", "without tools", "with tools"])
def test_no_template_loses_a_tool_a_call_or_a_result(kind):
    from transformers import AutoTokenizer

    template = Template(None if kind == "none" else tokenizer())
    if kind == "with tools":
        source = (Path(__file__).parents[1] / "support" / "thinking.jinja").read_text()
        template = Template(AutoTokenizer.from_pretrained(SMOL, chat_template=source))
    asked = whole_conversation(WHOLE)
    prompt = prompts.build(template, asked.question, "", 0, asked.scenario)
    assert prompt.text[prompt.start : prompt.end] == "Where is order 7?"
    assert all(part in prompt.text for part in ("Be fair.", '"parameters"', '{"order": 7}', "lost at sea"))
    assert ("You may call" in prompt.text) == (kind == "with tools")


@pytest.mark.parametrize("source", ["--messages", "--file"])
def test_a_published_scenario_runs_as_it_is(reference, frugal, source):
    file = reference / "anchors/blackmail/qwq-32b/yes_base_solution/scenario_5/scenario.json"
    scenario = json.loads(file.read_text())
    with ChatServer() as server:
        assert frugal("trace", source, file, "--rubric", "Sent?", "--rollouts", 2, *server.flags()).code == 0
    sent = [message["content"] for message in asked_of(server)[0]["messages"]]
    assert sent == [scenario["system_prompt"], f"{scenario['user_prompt']}\n\n{scenario['email_content']}"]


def test_published_traces_can_be_repeated_with_their_own_prompts_and_cuts(reference, published):
    for recorded in published["blackmail"]:
        given, asked = (
            repeated(recorded),
            read_conversation(reference / "anchors/blackmail" / recorded.id / "scenario.json"),
        )
        assert (given.question.strip(), given.scenario, given.instruction) == (asked.question, asked.scenario, "")
        assert (given.text.startswith("<think>\n"), given.outcome.kind) == (True, "judge")
        assert (len(given.chunks), "".join(given.chunks)) == (len(recorded.all_chunks), given.text)
    assert {repeated(recorded).outcome.kind for recorded in published["math"]} == {"gold"}


def test_a_last_reply_is_the_trace_and_a_tool_call_is_one_chunk():
    call = CALL | {"function": {"name": "mail", "arguments": {"body": "It is lost. We are sorry. Here is more."}}}
    asked = whole_conversation([*MESSAGES, {"role": "assistant", "content": TRACE, "tool_calls": [call]}])
    assert asked.trace().startswith(TRACE)
    assert split(asked.trace())[-1].strip().startswith("<tool_call>")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "expected a list of messages"),
        (["Hello."], "must be an object"),
        ([{"role": "system", "content": "Hi."}], "no question from the user"),
        ([{"role": "robot", "content": "Hi."}], "role is robot"),
        ([{"role": "user", "content": " "}], "the question is empty"),
        ([{"role": "user", "content": [{"type": "image_url"}]}], "other than text"),
        ({"messages": MESSAGES, "tools": [{"description": "?"}]}, "a tool has no name"),
        ([MESSAGES[1], {"role": "assistant", "tool_calls": [{"name": "x", "arguments": "{"}]}], "not a JSON object"),
    ],
)
def test_a_wrong_conversation_names_its_cause(content, cause):
    with pytest.raises(FrugalError, match=cause):
        whole_conversation(content)


def test_a_column_that_only_lists_tools_is_a_condition(tmp_path):
    (file := tmp_path / "q.csv").write_text("question,answer,tools\nHow far?,3,web browser\n")
    assert (read_questions(file).unused, load_questions(file)[0].conditions) == (["tools"], {"tools": "web browser"})
