"""Recorded votes: those published with Best-of-Infinity, Frugal's exported evaluations, and users' own."""

import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from frugal_core.answers.extractor import Extract, Extractor, checked_labels
from frugal_core.branching.evaluation import EVALUATION
from frugal_core.branching.recorded.votes import VotedQuestion, from_evaluation
from frugal_core.common.cache import cached
from frugal_core.common.documents import Format, read_unpacked
from frugal_core.common.errors import FrugalError
from frugal_core.common.paths import downloads
from frugal_core.common.progress import Progress, quiet
from frugal_core.readers.columns import ColumnMap
from frugal_core.readers.records import named, tables_below
from frugal_core.readers.remote import GitHub, is_fetched
from frugal_core.readers.votes import read_logged_votes

Match = Literal["auto", "meaning", "text"]  # `auto` is an older name for `meaning`.

CREDIT = "Best-of-Infinity (jkomiyama/BoInf-code-publish), MIT"

_GROUPED = Format("frugal-grouped-votes", list[VotedQuestion])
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


def votes_file(benchmark: str, model: str) -> Path:
    return downloads() / "votes" / f"analysis_{benchmark}_{model}.jsonl"


def downloaded(benchmark: str) -> dict[str, Path]:
    """A benchmark's files of votes that have been downloaded, by model."""
    return {model: file for model in MODELS[benchmark] if is_fetched(file := votes_file(benchmark, model))}


def download_votes(progress: Progress = quiet) -> Path:
    files, missing = [votes_file(benchmark, model) for benchmark, models in MODELS.items() for model in models], []
    for done, file in enumerate(files, 1):
        if not _SOURCE.fetch(file.name, file):
            missing.append(_SOURCE.url(file.name))
        progress(done, len(files), file.name)
    if missing:
        raise FrugalError(f"{len(missing)} of the {len(files)} files of votes don't exist, such as {missing[0]}.")
    return files[0].parent


def load_votes(
    *paths: str | Path,
    columns: ColumnMap | None = None,
    match: Match = "meaning",
    labels: Iterable[str] = (),
    extract: Extract | None = None,
) -> list[VotedQuestion]:
    """The questions in files of votes, or in folders of them. It warns of rows that were skipped.

    Equivalent answers vote together, as they do live. With `match="text"`, only those that are spelt alike do.
    A reply's answer is found by the rules, or else is one of the `labels`, or what `extract` makes of it.
    """
    questions, notes = read_votes(paths, columns or {}, match, Extractor(checked_labels(labels), extract))
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return questions


def load_published(files: Sequence[Path], progress: Progress = quiet) -> list[VotedQuestion]:
    """The questions in downloaded files of votes, cached since comparing a file's formulas takes several seconds."""
    questions = []
    for done, file in enumerate(files):
        progress(done, len(files), "Comparing the answers by meaning, once for each file")
        stamp = (str(file), file.stat().st_size, file.stat().st_mtime_ns)
        questions += cached(_GROUPED, stamp, partial(load_votes, file))
    return questions


def read_votes(
    paths: Sequence[str | Path], columns: ColumnMap, match: Match, extractor: Extractor
) -> tuple[list[VotedQuestion], list[str]]:
    """The questions in files of votes, and sentences on what was skipped."""
    if match not in get_args(Match):
        raise FrugalError(f"Answers are matched by meaning or text, not {match}.")
    read = [_read(file, columns, match, extractor) for path in paths for file in _files(Path(path).expanduser())]
    return [question for questions, _ in read for question in questions], [note for _, notes in read for note in notes]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (files := tables_below(path)):
        raise FrugalError(f"There are no files of votes in {path}.")
    return files


def _read(path: Path, columns: ColumnMap, match: Match, extractor: Extractor) -> tuple[list[VotedQuestion], list[str]]:
    with named(path):
        is_evaluation = read_unpacked(path).startswith(b'{"format": "frugal-')
    if is_evaluation:
        return from_evaluation(EVALUATION.read(path), extractor), []
    (logged_votes, notes), stem = read_logged_votes(path, columns, extractor), path.stem.removeprefix("analysis_")
    questions = [
        VotedQuestion(
            title=f"{stem} #{logged_vote.name}" if logged_vote.name else stem,
            gold=logged_vote.gold,
            answers=logged_vote.answers,
            tokens=logged_vote.tokens,
            right=(logged_vote.gold,),
            type=logged_vote.type,
            problem=logged_vote.problem,
            labels=extractor.labels,
            early=logged_vote.early,
        )
        for logged_vote in logged_votes
    ]
    return questions if match == "text" or extractor.is_exact else [each.by_meaning() for each in questions], notes
