"""Questions with answers: the standard benchmarks, or a user's own file."""

from frugal_core.readers.questions.benchmarks import BENCHMARKS, download_benchmark
from frugal_core.readers.questions.loading import QuestionFile, load_questions, read_questions

__all__ = ["BENCHMARKS", "QuestionFile", "download_benchmark", "load_questions", "read_questions"]
