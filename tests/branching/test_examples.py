"""The whole of MATH, and worked examples from a training split or a file."""

import io

import pandas as pd

from frugal_core import Method, Model, evaluate, preview
from frugal_core.readers.questions import BENCHMARKS
from tests.support.models import Scripted, serving_as

OFFLINE = Model(endpoint="http://127.0.0.1:1/v1", model="m", tokenizer="none")


def mount_math(files, split, name):
    for number, file in enumerate(BENCHMARKS[name].files):
        row = {"problem": f"A {split} problem {number}?", "level": "Level 2", "type": file.split("/")[0]}
        pd.DataFrame([row | {"solution": rf"So $\boxed{{{number}}}$."}]).to_parquet(content := io.BytesIO())
        files.content[f"/datasets/EleutherAI/hendrycks_math/resolve/main/{file}"] = content.getvalue()


def test_all_of_math_with_examples_from_its_training_split(files):
    mount_math(files, "test", "math5000")
    mount_math(files, "train", "math-train")
    with serving_as(m=(model := Scripted(lambda *_: "The answer is 3."))):
        evaluation = evaluate("math", "m", method=Method(shots=5), examples="train")
    assert [solution.type for solution in evaluation.solutions if solution.correct] == ["intermediate_algebra"]
    assert len(evaluation.solutions) == 7
    assert {(r.prompt.count("A train problem"), r.prompt.count("A test problem")) for r in model.requests} == {(5, 1)}


def test_gsm8ks_examples_are_worked_as_replies_should_be(reference):
    questions, examples = reference / "questions/gsm8k_test.jsonl", reference / "questions/gsm8k_train_first50.jsonl"
    prompt = preview(questions, OFFLINE, method=Method(shots=8), examples=examples).prompt
    assert (prompt.count("\nThe answer is "), "<<" in prompt, "####" in prompt, prompt.count(" = ") > 5) == (
        8,
        False,
        False,
        True,
    )


def test_examples_are_never_questions_under_test_and_make_another_evaluation(frugal, tmp_path):
    (quiz := tmp_path / "quiz.csv").write_text("question,answer\nOne?,1\nTwo?,2\n")
    (own := tmp_path / "own.csv").write_text("question,answer,solution\ntwo? ,2,Leak.\nThree?,3,Count up.\n")
    flags = ["--endpoint", OFFLINE.endpoint, "--model", "m", "--tokenizer", "none", "--dry-run"]
    assert "A: Count up.\nThe answer is 3." in frugal("eval", quiz, "--examples", own, "--shots", 1, *flags).out
    assert "1 questions with an answer" in frugal("eval", quiz, "--examples", own, "--shots", 2, *flags).err
    assert "with --shots" in frugal("eval", quiz, "--examples", own, *flags).err
    assert "only 4 worked examples" in frugal("eval", quiz, "--shots", 5, *flags).err
    assert "have a training split" in frugal("eval", quiz, "--examples", "train", "--shots", 1, *flags).err
    with serving_as(m=Scripted(lambda prompt, _: f"The answer is {1 if 'Count up' in prompt else 9}.")):
        assert [evaluate(quiz, "m", method=Method(shots=1), examples=e).accuracy for e in (None, own)] == [0, 0.5]
