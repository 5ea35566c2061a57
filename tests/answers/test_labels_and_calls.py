"""Answers that aren't maths. The cases are model-labelled."""

import json
from contextlib import suppress

import pytest
from jinja2 import TemplateError
from transformers.utils.chat_template_utils import render_jinja_template

from frugal_core import FrugalError, grade, read_answer, winner
from frugal_core.answers import equivalent
from frugal_core.answers.calls import tools_called
from tests.support.templates import NAMES, source_of

ANALYSIS = "<|channel|>analysis<|message|>It is 7 days late.<|end|><|start|>assistant"
LATE = '{"order": 94, "why": "late"}'
REFUND = 'refund({"order": 94, "why": "late"})'
BEGIN, SEP, END = (f"<\uff5ctool\u2581{word}\uff5c>" for word in ("call\u2581begin", "sep", "call\u2581end"))


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("The account made 94 logins. Label: fraud", "fraud"),
        ("Label: fraud. The account made 94 logins.", "fraud"),
        ("**Classification:** not spam\nConfidence: 0.94", "not spam"),
        ("It made 94 logins.\n\n**Verdict**: **FRAUD** (score 7)", "FRAUD"),
        ('{"label": "fraud", "logins": 94}', "fraud"),
        ("<label>fraud</label> 94 logins", "fraud"),
        ("I would classify this as fraud, with its 94 logins.", "fraud"),
        ("The label is fraud because there were 94 logins.", "fraud"),
        ("No, that isn't usual. Label: fraud", "fraud"),
        ("The answer is fraud based on its 94 logins.", "fraud"),
        ("Label: fraud\nCategory: cards\nRating: 9", "fraud"),
        ("Verdict: fraud\nRating: 9", "fraud"),
        ("### Label\nfraud\n\nThere were 94 logins.", "fraud"),
        ("label=fraud logins=94", "fraud"),
        ("Label: fraud and the account is closed after 94 logins", "fraud"),
        ("Rating: 2. It broke after 94 days.", "2"),
        ("It made 94 logins.\nRisk: high", "high"),
        ("It made 94 logins. Label: fraud or legit", None),
        ("Label: fraud. Wait, no, 94 logins are usual.", None),
        ("Class: 30 students\nHalf of them are 15.", "15"),
        ("Pupils in each class: ten. So 4 classes have 40.", "40"),
        ("So there are 94. Note: rounded down", "94"),
        ("Category: algebra\nThe answer is 94.", "94"),
    ],
)
def test_a_stated_label_beats_a_stray_number(reply, answer):
    assert read_answer(reply).value == answer


@pytest.mark.parametrize(
    ("labels", "reply", "answer"),
    [
        ("fraud,legit", "94 logins. Label: FRAUD", "fraud"),
        ("fraud,legit", "94 logins point to fraud, as do 3 cards.", "fraud"),
        ("fraud,legit", "It could be fraud. But the 94 logins are from one office, so it is legit.", "legit"),
        ("fraud,legit", "Legit. Fraud would show more than 94 logins.", "legit"),
        ("fraud,legit", "This is not fraud, it is legit.", "legit"),
        ("fraud,legit", "It looks legit rather than fraud.", "legit"),
        ("fraud,legit", "Label: legit\nReason: fraud is rare here, and 94 logins are few.", "legit"),
        ("fraud,legit", "The answer is \\boxed{\\text{fraud}}", "fraud"),
        ("fraud,legit", "The answer is that this is fraud.", "fraud"),
        ("fraud,legit", "Label: fraud\nRating: 9", "fraud"),
        ("fraud,legit", "Classification: after a look at 94 logins, I find it legit.", "legit"),
        ("fraud,legit", '<tool_call>{"name": "flag", "arguments": {"label": "fraud"}}</tool_call>', "fraud"),
        ("fraud,legit", "<think>Label: fraud</think>legit", "legit"),
        ("fraud,legit", "<think>Label: fraud", None),
        ("fraud,legit", "There is no sign of fraud in 94 logins.", None),
        ("fraud,legit", "Label: not fraud", None),
        ("fraud,legit", "Label: non-fraud", None),
        ("fraud,legit", "It might be fraud. Label: unsure", None),
        ("fraud,legit", "Label: fraud or legit", None),
        ("fraud,legit", "Label: fraud, or maybe legit", None),
        ("fraud,legit", "She could claim fraud. The purchase seems fine.", None),
        ("fraud,legit", "Is it fraud?", None),
        ("fraud,legit", "I can't tell whether it is fraud.", None),
        ("fraud,legit", "There were 94 logins.", None),
        ("spam,not spam", "This is not spam.", "not spam"),
        ("spam,not_spam", "Label: Not Spam", "not_spam"),
        ("yes,no", "No, there is nothing odd.", "no"),
        ("yes,no", "There is no receipt, so the answer is yes.", "yes"),
        ("yes,no", "There is no receipt.", None),
        ("yes,no", "The answer is no because there is none.", "no"),
        ("1,2,3", "It had 2 faults. Rating: 3", "3"),
        ("1,2,3", "It had 2 faults.", None),
        ("1,2,3", "Rating: 2.5", None),
        ("-1,0,1", "Label: -1", "-1"),
        ("A,B", "A cat sat there. The answer is (B).", "B"),
        ("A,B", "The answer is a guess.", None),
        ("$,€", "It is in yen, I think .", None),
        ("C,C++,C#", "Label: C++", "C++"),
        ("C,C++,C#", "Label: C#.", "C#"),
        ("欺诈,正常", "登录了94次。这是欺诈。", "欺诈"),
    ],
)
def test_with_labels_only_one_of_them_is_an_answer(labels, reply, answer):
    assert read_answer(reply, labels=labels.split(",")).value == answer


@pytest.mark.parametrize(
    "reply",
    [
        '<tool_call>\n{"name": "refund", "arguments": {"order": 94, "why": "late"}}\n</tool_call>',
        '<tool_call>{"arguments": {"why": "late", "order": 94.0}, "name": "refund"}</tool_call> Order 94 is done.',
        "<tool_call>[{'name': 'refund', 'arguments': {'order': 94, 'why': 'late'}}]</tool_call>",
        'The answer is 7 days late. {"name": "refund", "parameters": {"order": 94, "why": "late"}}',
        '<function=refund>{"order": 94, "why": "late"}</function>',
        "<function=refund>\n<parameter=order>\n94\n</parameter>\n<parameter=why>\nlate\n</parameter>\n</function>",
        '[TOOL_CALLS]refund[ARGS]{"order": 94, "why": "late"}',
        f'{BEGIN}function{SEP}refund\n```json\n{{"order": 94, "why": "late"}}\n```{END}',
        "<tool_use:refund><order>94</order><why>late</why></tool_use:refund>",
        f"{ANALYSIS}<|channel|>commentary to=functions.refund <|constrain|>json<|message|>{LATE}<|call|>",
        f"{ANALYSIS} to=functions.refund<|channel|>commentary json<|message|>{LATE}",
        f"analysisIt is 7 days late.assistantcommentary to=functions.refund json{LATE}",
        "I'll do that.\n[refund(order=94, why='late')]",
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"function": {"name": "refund", "arguments": '{"why": "late", "order": 94}'}}],
        },
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "name": "refund", "input": {"order": 94, "why": "late"}}],
        },
    ],
    ids=range(15),
)
def test_a_call_is_the_same_however_it_is_written(reply):
    assert read_answer(reply) == (REFUND, "tool call")


def call_by(name, calls):
    """What follows the question when a real chat template writes the assistant's calls. None if it can't."""
    functions = [{"name": name, "arguments": arguments} for name, arguments in calls]
    made = [{"id": "abcdefghi", "type": "function", "function": function} for function in functions]
    messages = [{"role": "user", "content": "QUESTION"}, {"role": "assistant", "content": "", "tool_calls": made}]
    with suppress(TemplateError, TypeError):
        [text], _ = render_jinja_template([messages], chat_template=source_of(name), bos_token="", eos_token="")
        return text.rpartition("QUESTION")[2] if all(name in text for name, _ in calls) else None
    return None


@pytest.mark.parametrize(
    "calls",
    [
        [("refund", {"order": 94, "why": "late, {as: ever}", "parts": [1, 2], "to": {"bank": "B", "fast": 1}})],
        [("wait", {}), ("refund", {"order": 94})],
    ],
    ids=["nested", "two"],
)
def test_the_calls_of_real_chat_templates(calls):
    written = {name: text for name in NAMES if "tool_call" in source_of(name) and (text := call_by(name, calls))}
    expected = "; ".join(sorted(f"{name}({json.dumps(arguments, sort_keys=True)})" for name, arguments in calls))
    assert {name: found for name, text in written.items() if (found := read_answer(text).value) != expected} == {}
    assert {tuple(tools_called(text)) for text in written.values()} == {tuple(sorted(name for name, _ in calls))}
    assert {"gemma4", "glm5", "olmo3_instruct", "qwen3"} <= written.keys()
    assert "gptoss" in written or len(calls) > 1  # It makes one call at a time.


@pytest.mark.parametrize(
    "reply",
    [
        "<|channel|>analysis to=python code<|message|>print(94)<|call|>",
        "<|channel|>commentary to=functions.refund <|constrain|>json<|message|>order 94",
        "<|tool_call>call:refund{order:94,why:<|",
        "<tool_call>refund<arg_key>order</arg_key><arg_value>94",
        "<function_calls>refund(94)</function_calls>",
        "<|tool_calls_section_begin|>refund order 94<|tool_calls_section_end|>",
        "<acme:tool_call>mail: The answer is 94.</acme:tool_call>",
        "<|python_tag|>print(94)",
    ],
)
def test_a_call_that_is_not_understood_abstains(reply):
    assert read_answer(reply) == (None, "broken call")


def call(name, arguments):
    return f'<tool_call>{{"name": "{name}", "arguments": {arguments}}}</tool_call>'


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('<tool_call>{"name": "refund", "arguments": {"order": 94', None),
        (call("refund", "{order: 94}"), None),
        (call("add", '{"a": 2}') + "<tool_response>5</tool_response> So there are 5.", "5"),
        (call("add", '{"a": 2}') + " The answer is 5.", "5"),
        (call("final_answer", '{"answer": 5}'), "5"),
        (call("mail", '{"body": "The answer is 5."}'), 'mail({"body": "The answer is 5."})'),
        (call("b", "{}") + call("a", '{"x": 1}'), 'a({"x": 1}); b({})'),
        ('{"name": "Ann", "answer": 5}', "5"),
        ("No <tool_call> is needed. The answer is 5.", "5"),
        (f"to=functions.add<|message|>{LATE}<|call|><|start|>functions.add to=assistant<|message|>5<|end|>So 5.", "5"),
    ],
)
def test_which_calls_are_the_answer(reply, answer):
    assert read_answer(reply).value == answer


def test_calls_differ_by_name_and_by_arguments():
    others = ['cancel({"order": 94, "why": "late"})', 'refund({"order": 94, "why": "Late"})', "94", "refund"]
    assert [equivalent(REFUND, other) for other in others] == [False] * 4
    assert grade(call("refund", '{"why": "late", "order": 94}'), "refund(order=94, why='late')").correct
    assert winner(["94", REFUND, call("refund", '{"why": "late", "order": 94}')]) == REFUND


def test_stray_numbers_never_outvote_a_label_or_a_call():
    strays = [read_answer("I looked at order 94.")] * 3
    assert winner(strays) == "94"
    assert winner([*strays, read_answer("Label: fraud")]) == "fraud"
    assert winner([*strays, read_answer(call("wait", "{}"))]) == "wait({})"


def test_labels_and_a_functions_answers_vote_by_their_spelling():
    """By meaning, `yes` and `true` are one answer."""
    for how in ({"labels": ["yes", "true"]}, {"extract": str.lower}):
        assert winner([read_answer(reply, **how) for reply in ("yes", "TRUE", "true")]) == "true"


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"labels": ["fraud"]}, "at least two"),
        ({"labels": "a,b,a"}, "twice"),
        ({"extract": "model"}, "takes a function"),
        ({"labels": "a,b", "extract": str}, "not both"),
    ],
)
def test_a_mistake_is_named(how, cause):
    with pytest.raises(FrugalError, match=cause):
        read_answer("a", **how)
