"""Recorded votes: those published with Best-of-Infinity, and Frugal's own exported evaluations."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from frugal_core.branching.evaluation import EVALUATION
from frugal_core.branching.recorded.votes import VotedQuestion, from_evaluation
from frugal_core.common import limits
from frugal_core.common.errors import FrugalError, describe
from frugal_core.common.progress import Progress, quiet
from frugal_core.datasets.downloads.published import downloads
from frugal_core.datasets.downloads.sources import GitHub
from frugal_core.datasets.readers.tabular import json_records, named

CREDIT = "Best-of-Infinity (jkomiyama/BoInf-code-publish), MIT"

_SOURCE = GitHub("jkomiyama/BoInf-code-publish", "fbcb0970b0e235e9e5d8d7f5f1a6c81fe96d259c", "boinf/jsonl")
_EVERYWHERE = (
    "EXAONE-Deep-32B",
    "NVIDIA-Nemotron-Nano-9B-v2",
    "Phi-4-reasoning",
    "Qwen3-30B-A3B-Thinking-2507",
    "gpt-oss-20b",
)
_AIME = (*_EVERYWHERE, "AM-Thinking-v1", "Datarus-R1-14B-preview", "Qwen3-4B")
MODELS = {"math500": _EVERYWHERE, "aime2024": _AIME, "aime2025": _AIME}


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    problem_num: str | None = None
    gold_answer: str
    all_answers: list[tuple[str | None, int | Literal[""] | None]] = Field(min_length=1)


def votes_file(benchmark: str, model: str) -> Path:
    return downloads() / "votes" / f"analysis_{benchmark}_{model}.jsonl"


def download_votes(progress: Progress = quiet) -> Path:
    files = [votes_file(benchmark, model) for benchmark, models in MODELS.items() for model in models]
    for done, file in enumerate(files, 1):
        if not _SOURCE.fetch(file.name, file):
            raise FrugalError(f"{_SOURCE.url(file.name)} doesn't exist.")
        progress(done, len(files), file.name)
    return files[0].parent


def load_votes(*paths: str | Path) -> list[VotedQuestion]:
    """The questions in files of votes, or folders of them. Published answers are compared as strings."""
    return [question for path in paths for question in _read(Path(path).expanduser())]


def _read(path: Path) -> list[VotedQuestion]:
    if path.is_dir() and (files := sorted(path.glob("*.jsonl"))):
        return load_votes(*files)
    if path.suffix == ".gz" or limits.read_bytes(path).startswith(b'{"format": "frugal-'):
        return from_evaluation(EVALUATION.read(path))
    questions = list[VotedQuestion]()
    with named(path):
        for place, content in json_records(path.read_text("utf-8-sig")):
            try:
                record = _Record.model_validate(content)
            except ValidationError as error:
                raise FrugalError(f"{place}: not a record of votes ({describe(error)}).") from error
            answers = tuple(answer or "" for answer, _ in record.all_answers)
            tokens = tuple(count or 0 for _, count in record.all_answers)
            title = f"{path.stem.removeprefix('analysis_')} #{record.problem_num or len(questions)}"
            questions.append(VotedQuestion(title, record.gold_answer, answers, tokens, (record.gold_answer,)))
        if not questions:
            raise FrugalError("there are no votes in it.")
    return questions
