"""Whatever is done to a file, its reader gives a result that can be stored, or a message that names the file."""

import gzip
import io
import json
import random

import pandas as pd
import pytest

from frugal_core import FrugalError
from frugal_core.catalogue.replies import read_replies
from frugal_core.readers.questions import read_questions
from frugal_core.readers.questions.conversations import read_conversation, read_tools
from frugal_core.readers.records import named
from tests.support.cases import FILES

TRIES = 40
NAMES = "reasoning-field.json thinking-blocks.json recorded-replies.jsonl replies-in-a-list.jsonl nested-reply.jsonl"
NAMES += " records-under-a-key.json wrong-answers-in-one-cell.csv no-header.tsv decimal-comma.csv"
SAMPLES = {file.name: file.read_bytes() for file in [*map(FILES.joinpath, NAMES.split()), *FILES.glob("questions/*")]}
CALL = {"id": "1", "function": {"name": "count", "arguments": "{}"}}
SAID = {"role": "assistant", "content": "18", "reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]}
TURNS = [{"role": "user", "content": "A?"}, {"role": "assistant", "tool_calls": [CALL]}, {"role": "tool"}]
RESPONSE = {"choices": [{"message": SAID, "finish_reason": "stop"}], "usage": {"completion_tokens": 3}}
SAMPLES["agent.json"] = json.dumps({"messages": TURNS, "tools": [CALL], "response": RESPONSE, "gold": 18}).encode()
SAMPLES["rows.jsonl.gz"] = gzip.compress(SAMPLES["replies-in-a-list.jsonl"], mtime=0)
SAMPLES["rows.parquet"] = pd.read_json(io.BytesIO(SAMPLES["replies-in-a-list.jsonl"]), lines=True).to_parquet()
MARKS = [b'"', b",", b";", b"\n", b"\r", b"\t", b"\0", b"\xff", b"[", b"{", b"\\", b"\\ud83d", b"[" * 2000]
VALUES = [None, True, 0, -1.5, float("nan"), 10**30, "", " ", "\ud83d", "[", "{1: 2}", "[{1}]", "[b'a', 1j]", [], {}]
VALUES += [[None], [[]], [{}], [1, "a"], {"text": None}, {"type": []}, {"role": "assistant"}, {"text": [], "label": 1}]


def damaged_bytes(content, rng):
    start = rng.randrange(len(content))
    end = rng.choice([start, start + 1, start + rng.randrange(30), len(content)])
    return content[:start] + rng.choice([b"", rng.randbytes(1), rng.choice(MARKS)]) + content[end:]


def damaged_value(value, rng):
    """With one part of it, at any depth, left out or of another type."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.15:
        return rng.choice(VALUES)
    copy = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del copy[key]
    else:
        copy[key] = damaged_value(value[key], rng)
    return copy


def versions(name, rng):
    content = SAMPLES[name]
    yield from (damaged_bytes(content, rng) for _ in range(TRIES))
    if name.endswith((".json", ".jsonl")):
        value = json.loads(content if name.endswith(".json") else content.splitlines()[0])
        yield from (json.dumps(damaged_value(value, rng)).encode() for _ in range(2 * TRIES))


def asked(file):
    return [(each.text, each.gold or "") for each in read_questions(file).questions]


def traces(file):
    questions = read_questions(file, need_answers=False, as_traces=True).questions
    return [(each.scenario.transcript(each.text), each.trace, *each.conditions.values()) for each in questions]


def conversation(file):
    read = read_conversation(file)
    with named(file):
        return [(read.scenario.transcript(read.question), read.trace())]


def replies(file):
    return [(reply.text, reply.gold) for reply in read_replies(file, {})]


def nested_replies(file):
    return [(reply.text, reply.gold) for reply in read_replies(file, {"text": "response.body.choices"})]


def tools(file):
    return [read_tools(file)]


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_a_damaged_file_is_read_or_named(tmp_path, name):
    file, refused = tmp_path / name, 0
    for content in versions(name, random.Random(name)):
        file.write_bytes(content)
        for reader in (asked, traces, conversation, replies, nested_replies, tools):
            try:
                text = "".join(part for parts in reader(file) for part in parts)
            except FrugalError as error:
                refused += 1
                assert name in str(error), content
            else:
                assert text.encode(errors="replace").decode() == text, (reader.__name__, content)
    assert refused
