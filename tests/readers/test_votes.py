import csv
import gzip
import json
import random
import warnings

import pytest

from frugal_core import FrugalError, load_votes, replay_votes
from tests.support.cases import FILES

VOTES = FILES / "votes"


def static(frugal, *arguments):
    return frugal("replay", *arguments, "--rule", "static", "--json").json()["results"][0]


@pytest.mark.parametrize(
    ("name", "accuracy", "branches", "tokens"),
    [
        ("floats.jsonl", 1, 3, 285),
        ("spacing.jsonl", 1, 4, 157.5),
        ("probes.json", 1, 3, 3454),
        ("per_question", None, 3, 285),
    ],
)
def test_other_peoples_layouts(frugal, name, accuracy, branches, tokens):
    expected = {"rule": "static", "accuracy": accuracy, "mean_branches": branches, "mean_tokens": tokens}
    assert static(frugal, VOTES / name).items() >= expected.items()


def test_accuracy_is_over_the_questions_that_have_a_gold(frugal):
    result = frugal("replay", VOTES / "floats.jsonl", VOTES / "per_question", "--json")
    assert (result.json()["graded"], result.json()["results"][0]["accuracy"]) == (1, 1)
    assert "leaves out 2 questions" in result.err


def test_a_row_for_each_branch(frugal, tmp_path):
    (file := tmp_path / "a.csv").write_text("item;said;gold\na;0,5;1/2\nb;3;4\na;.5;\na;2;\nb;nan;\n")
    assert static(frugal, file, "--column", "question=item", "--column", "answer=said")["accuracy"] == 0.5
    assert static(frugal, file, "--column", "answer=said")["accuracy"] == 0.5
    assert "gold answer differs" in frugal("replay", file, "--column", "answer=said", "--column", "question=").err


def test_answer_is_the_gold_beside_a_list_of_votes(tmp_path):
    (file := tmp_path / "a.jsonl").write_text(json.dumps({"answer": 7, "preds": ["7.0", None, 8], "tokens": [1, 2, 3]}))
    [question] = load_votes(file)
    assert (question.answers, question.tokens, question.right) == (("7.0", "", "8"), (1, 2, 3), ("7.0",))
    file.write_text(json.dumps({"answer": 7, "preds": [7], "tokens": [1, 2]}))
    with pytest.raises(FrugalError, match="line 1: it has 1 answers, but 2 counts"):
        load_votes(file)


def test_the_order_of_files_changes_nothing(reference):
    files = [*sorted((reference / "votes").glob("*aime2025*"))[:3], VOTES / "spacing.jsonl"]
    assert replay_votes(load_votes(*files), repeats=5).equals(replay_votes(load_votes(*files[::-1]), repeats=5))


def test_published_files_are_compared_by_meaning_like_any_other(reference, frugal):
    file = reference / "votes/analysis_math500_Qwen3-30B-A3B-Thinking-2507.jsonl"
    by_meaning, by_text = static(frugal, file), static(frugal, file, "--match", "text")
    assert by_meaning["accuracy"] > by_text["accuracy"] + 0.005
    assert static(frugal, file, "--match", "auto") == by_meaning


def saved(tmp_path, records, suffix=".jsonl"):
    file = tmp_path / f"votes{suffix}"
    if suffix == ".csv":
        with file.open("w", newline="") as opened:
            writer = csv.DictWriter(opened, records[0])
            writer.writeheader()
            writer.writerows(records)
    else:
        file.write_text("\n".join(map(json.dumps, records)))
    return file


def votes(file, **columns):
    return [(question.gold, *question.answers) for question in load_votes(file, columns=columns)]


def test_votes_keyed_by_task():
    assert votes(VOTES / "votes-by-task.jsonl") == [("", "18", "18", "16"), ("", "15", "14", "15")]


@pytest.mark.parametrize("flags", [(), ("--column", "answer=output", "--column", "gold=answer")])
def test_whole_replies_vote_by_their_answers(frugal, flags):
    assert static(frugal, VOTES / "replies-as-votes.jsonl", *flags)["accuracy"] == 0.5


REPLIES = ["Three sixes are 18. The answer is 18.", "<think>3 × 6</think>There are 18 jars.", "It is \\boxed{16}"]
CHOICES = [{"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"} for reply in REPLIES]
ASKED = {"role": "user", "content": "How many jars?"}
SHAPES = {
    "a list of replies": [{"question": "Jars?", "answer": "18", "responses": REPLIES}],
    "replies under a heading for answers": [{"gold": 18, "predictions": REPLIES}],
    "a reply a row": [{"question": "Jars?", "gold": 18, "answer": reply} for reply in REPLIES],
    "answers beside their gold": [{"qid": 1, "answer": 18, "predicted_answer": n} for n in (18, 18, 16)],
    "answers beside their replies": [{"gold": 18, "answer": n, "output": "So it is 5."} for n in (18, 18, 16)],
    "answers inside objects": [{"gold": 18, "samples": [{"text": "So it is 5.", "answer": n} for n in (18, 18, 16)]}],
    "lm-evaluation-harness": [
        {"doc_id": 0, "target": "3*6=18\n#### 18", "resps": [REPLIES], "filtered_resps": ["18"], "filter": name}
        for name in ("score-first", "maj@3")
    ],
    "a batch with n choices": [{"custom_id": "a", "gold": 18, "response": {"body": {"choices": CHOICES}}}],
    "a batch with a request a branch": [
        {"custom_id": f"q1-sample-{n}", "gold": 18, "response": {"body": {"choices": [choice]}}}
        for n, choice in enumerate(CHOICES)
    ],
    "a chat reply": [{"id": "chatcmpl-1", "gold": 18, "choices": CHOICES, "usage": {"completion_tokens": 30}}],
    "vLLM": [
        {"prompt": "Jars?", "gold": 18, "outputs": [{"text": reply, "finish_reason": "stop"} for reply in REPLIES]}
    ],
    "conversations": [{"gold": 18, "messages": [ASKED, choice["message"]]} for choice in CHOICES],
}


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_votes(tmp_path, shape, suffix):
    assert votes(saved(tmp_path, SHAPES[shape], suffix)) == [("18", "18", "18", "16")]


def test_nested_names(tmp_path):
    file = saved(tmp_path, [{"doc": {"key": "18"}, "run": {"said": CHOICES}}])
    assert votes(file, gold="doc.key", answer="run.said") == [("18", "18", "18", "16")]


def test_a_cut_off_reply_abstains_unless_it_states_its_answer(tmp_path):
    texts = {"So we have 18": "stop", "First we take 3 crates and": "length", "The answer is 18. To check,": "length"}
    outputs = [{"text": text, "finish_reason": why, "token_ids": [0] * len(text)} for text, why in texts.items()]
    rows = [
        {"output": text, "finish_reason": why, "usage": {"completion_tokens": len(text)}} for text, why in texts.items()
    ]
    for records in ([{"prompt": "Jars?", "outputs": outputs}], rows):
        with pytest.warns(UserWarning, match="1 of 3 replies were cut off or give no answer"):
            [question] = load_votes(saved(tmp_path, records))
        assert (question.answers, question.tokens) == (("18", "", "18"), tuple(map(len, texts)))


def test_thinking_that_was_cut_off_states_no_answer(tmp_path):
    rows = [{"output": "Six threes.</think>18", "finish_reason": "stop"}]
    rows += [{"output": "Maybe the answer is 16. But wait,", "finish_reason": "length"}]
    with pytest.warns(UserWarning, match="1 of 2 replies"):
        assert votes(saved(tmp_path, rows)) == [("", "18", "")]


@pytest.mark.parametrize("heading", ["answer", "output"])
@pytest.mark.parametrize("answer", ["x^2 + 1", "New York", "[1, 2]", "acorn birch cedar", "It rained for 3 days."])
def test_a_bare_answer_stands_as_it_is(tmp_path, heading, answer):
    assert votes(saved(tmp_path, [{"gold": answer, heading: answer}] * 2)) == [(answer, answer, answer)]


def test_a_reply_names_a_choice_of_its_question(tmp_path):
    record = {"question": "Capital?\nA. Rome\nB. Paris", "gold": "Paris", "responses": ["The answer is Paris.", "B"]}
    assert votes(saved(tmp_path, [record])) == [("B", "B", "B")]


def test_the_gold_is_not_voted_beside_an_unknown_column(tmp_path):
    file = saved(tmp_path, [{"question": "Jars?", "answer": 18, "guess": n} for n in (18, 16, 16)])
    with pytest.raises(FrugalError, match="--column 'answer=guess'"):
        load_votes(file)
    assert votes(file, answer="guess") == [("18", "18", "16", "16")]


def test_a_slip_in_the_gold_does_not_make_it_the_vote(tmp_path):
    file = saved(tmp_path, [{"answer": gold, "output": "So it is 16."} for gold in ("18", "18", "#REF!")])
    with pytest.raises(FrugalError, match="--column 'answer=output'"):
        load_votes(file)


def test_a_european_spreadsheet(tmp_path):
    rows = "question;gold;answer;tokens\ncafé;2,5;2,5;1.290\ncafe\u0301;NaN;3;1 290\n"
    (file := tmp_path / "a.csv").write_text(rows, "utf-8")
    [question] = load_votes(file)
    assert (question.answers, question.tokens, question.right) == (("2.5", "3"), (1290, 1290), ("2.5",))


@pytest.mark.parametrize(("between", "count"), [(",", "1.20E+02"), (",", "1.200000000000000000e+02"), (";", "1,2E+2")])
def test_tokens_in_scientific_notation(tmp_path, between, count):
    rows = f"question|gold|answer|tokens\nq|7|7|{count}\nq|7|7|5\nq|7|8|1.205E+02\n"
    (file := tmp_path / "a.csv").write_text(rows.replace("|", between))
    with pytest.warns(UserWarning, match="line 4: .*not a whole number"):
        assert [question.tokens for question in load_votes(file)] == [(120, 5)]


def test_questions_under_an_unknown_heading_are_not_taken_for_one(tmp_path):
    file = saved(tmp_path, [{"Aufgabe": name, "answer": n} for name, n in zip("aabb", "1233", strict=True)])
    with pytest.raises(FrugalError, match="--column 'question=Aufgabe'"):
        load_votes(file)
    assert (len(votes(file, question="Aufgabe")), len(votes(file, question=""))) == (2, 1)
    assert len(votes(saved(tmp_path, [{"id": n, "answer": n % 2} for n in range(4)]))) == 1


FERRY = 'question,gold,answer,tokens\nferry,7,7,"1,200"\nferry,7.0,8,5\n'


@pytest.mark.parametrize(
    ("row", "cause"),
    [("Total,,,9", "look like a question"), (",7,7,1", "question is empty"), ("ferry,7,7,many", "not a whole number")],
)
def test_one_bad_row_is_skipped_and_named(frugal, tmp_path, row, cause):
    (file := tmp_path / "a.csv").write_text(f"{FERRY}{row}\n")
    with pytest.warns(UserWarning, match=f"a.csv: line 4: .*{cause}.* skipped"):
        assert [question.tokens for question in load_votes(file)] == [(1200, 5)]
    assert "line 4" in frugal("replay", file).err


def test_a_failed_request_is_no_branch(tmp_path):
    failed = {"custom_id": "b", "response": None, "error": {"code": "expired"}}
    with pytest.warns(UserWarning, match="line 4: its request failed"):
        assert len(load_votes(saved(tmp_path, [*SHAPES["a batch with a request a branch"], failed]))) == 1


@pytest.mark.parametrize(
    ("rows", "cause"), [("Ferry.,7,7,1", "looks like"), (",7,7,1\n,7,7,1", "Fill it in"), ("ferry,9,7,1", "differs")]
)
def test_rows_whose_question_is_in_doubt_are_refused(tmp_path, rows, cause):
    (file := tmp_path / "a.csv").write_text(f"{FERRY}{rows}\n")
    with pytest.raises(FrugalError, match=f"line 4: .*{cause}"):
        load_votes(file)


def test_too_many_rows_or_branches_are_refused(tmp_path):
    (file := tmp_path / "a.csv").write_text("answer\n" + "1\n" * 1_000_001)
    with pytest.raises(FrugalError, match="limit of 1,000,000"):
        load_votes(file)
    with pytest.raises(FrugalError, match="limit of 5,000,000"):
        load_votes(saved(tmp_path, [{"answers": [1] * 5_000_001}]))


def test_gzipped_votes_are_no_evaluation(tmp_path):
    (file := tmp_path / "a.json.gz").write_bytes(gzip.compress((VOTES / "probes.json").read_bytes()))
    assert votes(file) == votes(VOTES / "probes.json")


ODD_VALUES = [
    None,
    "",
    [],
    {},
    [[]],
    [None],
    {"text": None},
    True,
    -1,
    1e400,
    10**30,
    "\ud800",
    "\0",
    "[",
    [1, [2], {}],
]


def with_odd_value(value, rng):
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.2:
        return rng.choice(ODD_VALUES)
    changed, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    changed[key] = with_odd_value(value[key], rng)
    return changed


def with_odd_bytes(content, rng):
    start = rng.randrange(len(content))
    inserted = rng.choice([b"", b'"', b"\n", b",", b"]", b"\xff", b"\0", content[:start]])
    return content[:start] + inserted + content[start + rng.choice([0, 1, 9, len(content)]) :]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_damaged_file_is_replayed_or_refused_by_name(tmp_path, shape):
    rng, replayed = random.Random(shape), 0
    for attempt in range(40):
        if attempt % 2:
            file = saved(tmp_path, [with_odd_value(record, rng) for record in SHAPES[shape]])
        else:
            file = saved(tmp_path, SHAPES[shape], rng.choice([".csv", ".jsonl"]))
            file.write_bytes(with_odd_bytes(file.read_bytes(), rng))
        try:
            with warnings.catch_warnings(action="ignore"):
                questions = load_votes(file, match="text")
        except FrugalError as error:
            assert file.name in str(error)
        else:
            replayed += len(replay_votes(questions, ["static"], repeats=1))
    assert 0 < replayed < 40


def test_a_column_of_topics_may_be_the_questions(tmp_path):
    (file := tmp_path / "votes.csv").write_text("topic,answer\ntides,1\ntides,2\nmoons,3\nmoons,3\n")
    with pytest.raises(FrugalError, match="question=topic"):
        load_votes(file)


@pytest.mark.parametrize(
    ("gold", "read"), [("6 * 3 = 18 #### 18", "18"), ("So the answer is 18.", "18"), (["18"], "18"), ("#N/A", "")]
)
def test_a_gold_answer_is_read_as_in_a_question_file(tmp_path, gold, read):
    (file := tmp_path / "votes.jsonl").write_text(json.dumps({"gold": gold, "answers": ["18", "17"]}))
    assert load_votes(file)[0].gold == read
