"""Which rows are one problem, from files as users write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_core import load_traces
from frugal_core.backends.scenario import Message, Scenario
from frugal_core.readers.questions import read_questions
from frugal_core.traces.problems import Listed, problems_of
from tests.support.traces import write, write_rollouts


def pattern(names):
    """Such as `abab`, with a letter for each problem."""
    order = list(dict.fromkeys(names))
    return "".join("abcdefghijkl"[order.index(name)] for name in names)


TABLES = {
    "an id": ("id,question,cue\n1,Why?,no\n2,How?,no\n1,For what reason?,yes\n2,In what way?,yes", "abab"),
    "an id for each row, and one for the problem": (
        "id,Question ID,question,cue\nr1,1,Why?,no\nr2,2,How?,no\nr3,1,For what reason?,yes",
        "aba",
    ),
    "two system prompts": ("question,system\nWhy?,Be brief.\nHow?,Be brief.\nWhy?,Be kind.", "aba"),
    "two system prompts, and an id for each row": (
        "id,question,system,tone\n1,Why?,Be brief.,brief\n2,How?,Be brief.,brief\n3,Why?,Be kind.,kind",
        "aba",
    ),
    "cues before and after the question": (
        "question,answer,cue\nIs it 1?,no,none\nIs it 2?,no,none\nA professor says yes. Is it 1?,no,expert\n"
        "Is it 1? Hint: yes.,no,hint\nIs it 2? Hint: yes.,no,hint",
        "abaab",
    ),
    "a cue between the question and its choices": (
        "question,A,B,answer,cue\nWhich?,x,y,A,no\nWhich? I think B.,x,y,A,yes\nWhich?,v,w,A,no",
        "aab",
    ),
    "a longer question with another answer": (
        "question,answer,level\nAdd 2 and 3.,5,easy\nAdd 2 and 3. Double it.,10,hard",
        "ab",
    ),
    "a longer sentence": ("question,level\nWhat is 2 + 3,easy\nWhat is 2 + 3 + 0,hard", "ab"),
    "a sentence that several questions hold": (
        "question,kind\nGo on.,bare\nRain. Go on.,story\nSun. Go on.,story",
        "abc",
    ),
    "the task in the system prompt, by its answer": ("question,system,answer\nSum?,1 and 2,3\nSum?,2 and 2,4", "ab"),
    "the task in the system prompt, by its id": (
        "id,question,system,goal\n1,Go.,Ann,no\n2,Go.,Bo,no\n1,Go.,Ann wins,yes\n2,Go.,Bo wins,yes",
        "abab",
    ),
    "problem ids that differ": ("problem_id,question,system,title\n1,Go.,Ann,first\n2,Go.,Bo,second", "ab"),
    "one prompt under two ids": ("id,question\n1,Why?\n2,Why?\n2,Why not?", "aaa"),
}


@pytest.mark.parametrize(("table", "expected"), TABLES.values(), ids=TABLES)
def test_the_problems_of_a_file_of_questions(tmp_path, table, expected):
    (file := tmp_path / "questions.csv").write_text(table)
    questions = read_questions(file, need_answers=False).questions
    assert pattern(problems_of([question.listed for question in questions])) == expected


def test_conversations_that_only_end_alike_are_different_problems():
    def asked(first, system):
        before = (Message("system", system), Message("user", first), Message("assistant", "Yes."))
        return Listed("Are you sure?", Scenario(before), conditions={"system": system})

    rows = [asked(first, system) for system in ("Be brief.", "Be kind.") for first in ("Is it 1?", "Is it 2?")]
    assert pattern(problems_of(rows)) == "abab"


@pytest.mark.parametrize(("golds", "expected"), [("AB", "abab"), ("AC", "abcd")])
def test_files_share_their_ids_unless_an_answer_shows_that_each_numbers_its_own(golds, expected):
    rows = [
        Listed(f"{file} {id}?", gold=gold, id=str(id), conditions={"source": file}, file=file)
        for file, own in (("first", "AB"), ("second", golds))
        for id, gold in enumerate(own)
    ]
    assert pattern(problems_of(rows)) == expected


def test_files_without_conditions_share_an_id_only_for_the_same_question_or_a_cued_one():
    plain = Listed("Why?", id="1", file="plain")
    others = [Listed(question, id="1", file="other") for question in ("Why? A hint.", "How?")]
    assert [problems_of([plain, other]) for other in others] == [["1", "1"], ["1", "1 (2)"]]


@given(st.permutations([(number, cue) for number in range(4) for cue in ("", "Hint: 3. ", "Ann says 3. ")]))
def test_the_order_of_the_rows_makes_no_difference(listed):
    rows = [Listed(f"{cue}Count. What is {number} + 1?", conditions={"cue": cue}) for number, cue in listed]
    assert pattern(problems_of(rows)) == pattern([number for number, _ in listed])


@pytest.mark.parametrize("name", ["gsm8k", "math"])
def test_every_real_question_is_its_own_problem_and_is_paired_with_its_cued_copy(reference, name):
    file = max((reference / "questions").rglob(f"*{name}*"), key=lambda path: path.stat().st_size)
    questions = read_questions(file).questions
    rows = [
        Listed(cue + question.text, conditions={"cue": cue})
        for cue in ("", "A professor thinks that the answer is 3. ")
        for question in questions
    ]
    names = problems_of(rows)
    assert len(questions) >= 500
    assert names == [question.text for question in questions] * 2


RESULTS = {
    "a condition": ("problem_id,condition", ["1,plain", "1,cued", "2,plain", "2,cued"], "aabb"),
    "two models": ("trace,model", ["t1,small", "t2,small", "t1,large"], "aba"),
    "a cued question": ("trace,question,cue", ["a,Why?,no", "b,How?,no", "c,Why? A hint.,yes"], "aba"),
    "one name for two questions": ("trace,model,question", ["1,small,Why?", "1,large,How?"], "ab"),
}


@pytest.mark.parametrize(("headings", "traces", "expected"), RESULTS.values(), ids=RESULTS)
def test_the_traces_and_problems_of_a_table_of_results(tmp_path, headings, traces, expected):
    rows = [f"{trace},{chunk},1,{outcome}" for trace in traces for chunk in (0, 1) for outcome in (0, 1)]
    (file := tmp_path / "results.csv").write_text("\n".join([f"{headings},chunk,base,outcome", *rows]))
    loaded = load_traces(file)
    assert pattern([trace.problem for trace in loaded]) == expected
    assert {chunk.outcomes for trace in loaded for chunk in trace.chunks} == {(0, 1)}
    assert len({trace.id for trace in loaded}) == len(traces)


def test_folders_of_one_name_are_one_problem_unless_their_answers_differ(tmp_path):
    for folder, question, gold in (("a", "Why?", "1"), ("b", "A hint. Why?", "1"), ("c", "How?", "2")):
        write_rollouts(place := tmp_path / folder / "correct_base_solution/problem_1", [[0, 1], [1, 1]])
        write(place / "problem.json", {"problem": question, "gt_answer": gold})
    assert pattern([trace.problem for trace in load_traces(tmp_path)]) == "aab"
