"""`trace` and `solve` on the default local model with no limit on tokens, beside the release that had one of 512."""

import json
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.common import RELEASE, empty_home, release
from frugal_core.common.paths import APP, SHIPPED
from frugal_core.readers.questions import load_questions


def commands() -> list[list[str]]:
    ferry, questions = load_questions(SHIPPED / "traced.jsonl")[0], load_questions(SHIPPED / "questions.jsonl")
    traced = ["trace", ferry.text, "--gold", ferry.gold or "", "--budget", "48"]
    return [traced, *(["solve", question.text, "--schedule", "race"] for question in (ferry, questions[-1]))]


def measure(source: Path, command: list[str]) -> str:
    with empty_home():
        start = time.perf_counter()
        ran = subprocess.run(
            [sys.executable, "-m", "frugal_core", *command, "--json"], cwd=source, capture_output=True, check=True
        )
    return f"{time.perf_counter() - start:.0f} s for {json.loads(ran.stdout)['tokens']:,} tokens"


def main() -> None:
    with release() as earlier:
        for command in commands():
            before, now = measure(earlier, command), measure(APP, command)
            print(f"{command[0]} “{command[1][:40]}”: {now}; {RELEASE} takes {before}", flush=True)


if __name__ == "__main__":
    main()
