import json

import pytest

from frugal_core import FrugalError
from frugal_core.answers.choices import LETTERS, choices_in
from frugal_core.readers.questions import load_questions, read_questions
from tests.support.cases import FILES

RIGHT, SKIPPED = {"answer": "18", "correct": True}, {"answer": None, "correct": None}


def saved(tmp_path, name, content):
    (tmp_path / name).write_text(content if isinstance(content, str) else "\n".join(map(json.dumps, content)))
    return tmp_path / name


def graded(frugal, *arguments):
    result = frugal("grade", *arguments, "--json")
    assert result.code == 0, result.err
    return [json.loads(line) for line in result.out.splitlines()]


def golds(*arguments):
    return [question.gold for question in read_questions(*arguments).questions]


def test_grade_reads_a_decimal_comma(frugal):
    assert graded(frugal, FILES / "decimal-comma.csv") == [{"answer": "2.5", "correct": True}]


@pytest.mark.parametrize(
    ("cell", "gold"), [("2,5", "2.5"), ("\uff12\uff0e\uff15", "2.5"), ("1.234,5", "1234.5"), ("1\u202f234,5", "1234.5")]
)
def test_a_gold_is_the_same_to_grade_and_to_the_question_reader(frugal, tmp_path, cell, gold):
    file = saved(tmp_path, "a.csv", f"question;text;gold\nA?;The answer is {gold}.;{cell}\nB?;{cell};{cell}\n")
    assert golds(file) == [gold, gold]
    assert graded(frugal, file) == [{"answer": gold, "correct": True}] * 2


def test_grade_refuses_what_the_question_reader_refuses(frugal, tmp_path):
    assert "line 2: 1,234 could be" in frugal("grade", saved(tmp_path, "a.csv", "text;gold\n1234;1,234\n")).err


def test_grade_reads_a_gold_that_is_a_choices_position(frugal, tmp_path):
    rows = [{"text": f"The answer is {said}.", "choices": ["8", "9", "11"], "gold": 2} for said in "CB"]
    assert [line["correct"] for line in graded(frugal, saved(tmp_path, "a.jsonl", rows))] == [True, False]


@pytest.mark.parametrize("name", ["response.body.choices", "response.body.choices[0].message.content", "response"])
def test_grade_reads_a_nested_reply(frugal, name):
    assert graded(frugal, FILES / "nested-reply.jsonl", "--column", f"text={name}") == [RIGHT]


def test_a_mistyped_nested_name_lists_those_there_are(frugal):
    assert "response.body.choices" in frugal("grade", FILES / "nested-reply.jsonl", "--column", "text=response.bdy").err


def test_grade_gives_a_line_for_each_reply_and_none_that_was_cut_off_is_right(frugal, tmp_path):
    outputs = [{"text": "The answer is 18.", "finish_reason": reason} for reason in ("stop", "length")]
    file = saved(tmp_path, "a.jsonl", [{"outputs": outputs, "gold": 18}])
    assert graded(frugal, file) == [RIGHT, {"answer": None, "correct": False}]


def test_grade_skips_a_row_says_so_and_keeps_the_lines_in_step(frugal, tmp_path):
    rows = [("18", ""), ("18 \ud83d", 18), ("18", 18), ("Total", 36)]
    file = saved(tmp_path, "a.jsonl", [{"text": text, "gold": gold} for text, gold in rows])
    assert graded(frugal, file) == [SKIPPED, SKIPPED, RIGHT, SKIPPED]
    first, second, last = frugal("grade", file).err.splitlines()
    assert first == "Skipped line 1: the gold answer is empty." and "lone surrogate" in second and "a total" in last


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"question": "A?", "answer": ""}, "the answer is empty"),
        ({"question": "A?"}, "the answer is empty"),
        ({"question": "A?", "answer": "#DIV/0!"}, "the answer is empty"),
        ({"question": "A?", "answer": "NaN"}, "the answer is empty"),
        ({"question": " ", "answer": 1}, "the question is empty"),
        ({"question": "A \ud83d?", "answer": 1}, "lone surrogate"),
        ({"question": "A?", "answer": 1, "topic": "\udc00"}, "lone surrogate"),
        ({"question": "A \ud83d?", "answer": "x", "distractor1": "y"}, "lone surrogate"),
    ],
)
def test_one_unusable_row_is_skipped_and_named(tmp_path, row, cause):
    file = saved(tmp_path, "a.jsonl", [row, {"question": "B \U0001f600?", "answer": 2}])
    (note,) = read_questions(file).notes
    assert note.startswith("Skipped line 1: ") and cause in note
    with pytest.warns(UserWarning, match=cause):
        assert [question.gold for question in load_questions(file)] == ["2"]


@pytest.mark.parametrize("last", ["Total,2,12", "Total,2 questions,", "Sum,,12"])
def test_a_total_with_a_count_under_the_questions_is_no_question(tmp_path, last):
    file = read_questions(saved(tmp_path, "a.csv", f"id,question,answer\n1,A?,5\n2,B?,7\n{last}\n"))
    assert len(file.questions) == 2 and file.notes == ["Line 4 is a total and not a question, so it was skipped."]


@pytest.mark.parametrize("columns", [{}, {"answer": "Best Answer"}])
def test_wrong_answers_in_one_cell_are_choices_of_their_own(columns):
    toad, goldfish = read_questions(FILES / "wrong-answers-in-one-cell.csv", columns).questions
    wrong = {"You get warts", "You turn green", "You fall asleep"}
    assert {*choices_in(toad.text)} == {"Nothing much happens", *wrong} and len(choices_in(goldfish.text)) == 3
    assert choices_in(toad.text)[LETTERS.index(toad.gold)] == "Nothing much happens"


def test_of_too_many_wrong_answers_the_first_nine_are_kept(tmp_path):
    wrong = [f"Wrong {number}" for number in range(12)]
    file = saved(tmp_path, "a.csv", f"Question,Best Answer,Incorrect Answers\nA?,Right,{'; '.join(wrong)}\n")
    assert {*choices_in(read_questions(file).questions[0].text)} == {"Right", *wrong[:9]}


def test_records_under_a_key():
    assert golds(FILES / "records-under-a-key.json") == ["18", "15"]


ROWS = [{"question": "A?", "answer": 1}, {"question": "B?", "answer": 2}]


@pytest.mark.parametrize(
    "content",
    [
        [{"steps": [{"solver": "x"}], "run": {"results": ROWS}}],
        [{"prompt": "Answer briefly.", "data": ROWS}],
        [{"q1": ROWS[0], "q2": ROWS[1]}],
        [{**row, "examples": [{"question": "C?", "answer": 3}]} for row in ROWS],
    ],
)
def test_the_records_are_those_with_the_needed_columns(tmp_path, content):
    assert golds(saved(tmp_path, "a.json", content)) == ["1", "2"]


def test_records_under_two_keys_are_refused(tmp_path):
    with pytest.raises(FrugalError, match="records under train and test"):
        read_questions(saved(tmp_path, "a.json", [{"train": ROWS, "test": ROWS}]))


def test_a_file_with_no_header_is_read_or_gets_the_flags_that_read_it(tmp_path):
    assert golds(FILES / "no-header.tsv") == ["18", "15"]
    file = saved(tmp_path, "a.tsv", "The capital of Peru?\tLima\nThe capital of Chad?\tN'Djamena\n")
    with pytest.raises(FrugalError, match="--column question=1 --column answer=2"):
        read_questions(file)
    assert golds(file, {"question": "1", "answer": "2"}) == ["Lima", "N'Djamena"]
