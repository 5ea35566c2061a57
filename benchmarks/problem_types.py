"""The type that a question's words suggest, and whether settings by type pay, on MATH-500."""

from dataclasses import replace
from statistics import fmean

from benchmarks.common import reference
from frugal_core import calibrate, load_votes
from frugal_core.branching.problem_types import classify, type_of
from frugal_core.readers.questions import load_questions
from frugal_core.reporting.calibration_sentences import calibration_sentence


def main() -> None:
    questions = load_questions(reference() / "questions/math500.jsonl")
    subjects = [type_of(question.text, question.conditions) for question in questions]
    right = fmean(classify(question.text) == subject for question, subject in zip(questions, subjects, strict=True))
    print(f"The words give the subject of {right:.1%}.")
    votes = [
        replace(voted, type=subject)
        for file in sorted((reference() / "votes").glob("*_math500_*"))
        for voted, subject in zip(load_votes(file), subjects, strict=True)  # They are in the same order.
    ]
    for points in (0.1, 0.3):
        for by_type in (False, True):
            print(f"{points}, by type {by_type}:", calibration_sentence(calibrate(votes, points, by_type=by_type)))


if __name__ == "__main__":
    main()
