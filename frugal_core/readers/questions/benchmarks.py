"""The benchmarks that can be asked for by name, and their training splits."""

import re
from pathlib import Path
from typing import NamedTuple

from frugal_core.common.errors import FrugalError
from frugal_core.common.paths import downloads
from frugal_core.readers.remote import Hub


class Split(NamedTuple):
    """One split of a benchmark: its data set on the Hub, and its files there."""

    source: Hub
    files: tuple[str, ...]


def _math(split: str) -> Split:
    subjects = "algebra counting_and_probability geometry intermediate_algebra number_theory prealgebra precalculus"
    files = tuple(f"{subject}/{split}-00000-of-00001.parquet" for subject in subjects.split())
    return Split(Hub("EleutherAI/hendrycks_math"), files)


BENCHMARKS = {
    "gsm8k": Split(Hub("openai/gsm8k"), ("main/test-00000-of-00001.parquet",)),
    "math500": Split(Hub("HuggingFaceH4/MATH-500"), ("test.jsonl",)),
    "math5000": _math("test"),
    "aime2024": Split(Hub("HuggingFaceH4/aime_2024"), ("data/train-00000-of-00001.parquet",)),
    "aime2025": Split(Hub("math-ai/aime25"), ("test.jsonl",)),
    "gsm8k-train": Split(Hub("openai/gsm8k"), ("main/train-00000-of-00001.parquet",)),
    "math-train": _math("train"),
}
TRAINING = {"gsm8k": "gsm8k-train", "math500": "math-train", "math5000": "math-train"}


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def benchmark_named(source: str | Path) -> str | None:
    """The benchmark that `source` names, if any. A file of that name comes first.

    So does a folder called `math`, a name that otherwise means the whole of MATH.
    """
    path, name = Path(source).expanduser(), _plain(str(source))
    if path.is_file():
        return None
    if name == "math" and not path.exists():
        return "math5000"
    return next((known for known in BENCHMARKS if _plain(known) == name), None)


def download_benchmark(name: str) -> Path:
    """Download a benchmark, and return its file or the folder of its files."""
    (source, files), place = BENCHMARKS[name], downloads() / "questions" / name
    if len(files) == 1:
        place = place.with_suffix(Path(files[0]).suffix)
    for file in files:
        if not source.fetch(file, place if len(files) == 1 else place / file.replace("/", "-")):
            raise FrugalError(f"{source.name} has no {file}. Download {name} yourself and give its file.")
    return place
