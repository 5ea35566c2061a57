import json

import pandas as pd
import pytest

from frugal_core import FrugalError
from frugal_core.readers.questions import load_questions
from frugal_core.traces.question import Question

CLEAN = [Question("Half of 5, please?", "2.5"), Question("Café\nbill?", "7")]
RECORDS = [{"Question": "Half of 5, please?", "Answer": 2.5}, {"Question": "Café\nbill?", "Answer": 7.0}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'question,answer\n"Half of 5, please?",2.5\n"Café\nbill?",7\n'),
        (
            "a.CSV",
            '\ufeffMy quiz;;\r\n\r\n QUESTION ;Gold answer;\r\nHalf of 5, please?;2,5;\r\n;;\r\n"Café\r\nbill?";7\r\n',
        ),
        ("a.tsv", 'id\tanswer\tproblem\n1\t2.5\tHalf of 5, please?\n2\t7\t"Café\nbill?"'),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps({"data": RECORDS})),
        ("a.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS))),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert load_questions(tmp_path / name) == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "question,answer\nOne, two?,3\n", "line 2: more cells than headings"),
        ("a.csv", 'question,answer\nA?,1\n"B?,2\nC?,3\n', "line 3: a quote is unclosed"),
        ("a.csv", "question,answer\nA?,\n", "line 2: the answer is empty"),
        ("a.csv", "question;answer\nA?;1,234\n", "decimal or a thousand"),
        ("a.csv", "question,answer,Answer\nA?,1,2\n", "two columns are called"),
        ("a.csv", "q,a\nA?,1\n", "no header row"),
        ("a.csv", "question,answer\nCafé?,1\n", "not UTF-8"),
        ("a.jsonl", '{"question": "A?", "answer": 1}\n{"question": "B', "cut short"),
        ("a.jsonl", '{"question": "A?", "answer": 1}\n{"answer": 2}', "line 2: expected"),
        ("a.xlsx", "PK", "Save it as CSV"),
        ("a.parquet", "no", "Parquet"),
    ],
)
def test_what_is_ambiguous_or_broken_names_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content.encode("cp1252"))
    with pytest.raises(FrugalError, match=f"{name}.*{cause}"):
        load_questions(tmp_path / name)


def test_the_benchmarks(files, reference):
    def parquet(name):
        return pd.read_json(reference / "questions" / name, lines=True, dtype=False).to_parquet()

    aime = (reference / "questions/aime24.jsonl").read_bytes()
    files.content = {
        "/datasets/openai/gsm8k/resolve/main/main/test-00000-of-00001.parquet": parquet("gsm8k_test.jsonl"),
        "/datasets/HuggingFaceH4/MATH-500/resolve/main/test.jsonl": (
            reference / "questions/math500.jsonl"
        ).read_bytes(),
        "/datasets/HuggingFaceH4/aime_2024/resolve/main/data/train-00000-of-00001.parquet": parquet("aime24.jsonl"),
        "/datasets/math-ai/aime25/resolve/main/test.jsonl": aime,  # The 2024 questions stand in, in the 2025 format.
    }
    loaded = [load_questions(name) for name in ("gsm8k", "MATH-500", "aime2024", "aime2025")]
    assert [len(questions) for questions in loaded] == [1319, 500, 30, 30]
    assert (loaded[0][0].gold, loaded[2][0].gold) == ("18", "204")
