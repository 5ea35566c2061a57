"""Records eight branches for each of the first GSM8K questions, into the folder given. The same command resumes.

Beside the evaluation it keeps each prompt's hidden state and each token's log-probability, for `prefill_trial`.
"""

import json
import os
import sys
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import reference
from frugal_core import Method, Model, Prices, Sampling
from frugal_core.backends.local.rows import Row
from frugal_core.backends.local.text import Codec
from frugal_core.backends.protocol import Completion
from frugal_core.branching.evaluation import EVALUATION
from frugal_core.branching.evaluator import run_evaluation
from frugal_core.branching.probes import state_of
from frugal_core.branching.solver import Solver
from frugal_core.readers.questions import load_questions
from frugal_core.rollouts.gateway import Account, Gateway

MODEL = Model(model="HuggingFaceTB/SmolLM2-360M-Instruct", endpoint="local", dtype="float32", batch=96)
# One worked example keeps a small model's replies short.
SOLVER = Solver(Method(mode="static", max_branches=8, shots=1), Sampling(max_tokens=256))
QUESTIONS, _AT_ONCE = 200, 40  # So few that their prefills stay in memory.


def main(folder: Path) -> None:
    os.environ["FRUGAL_HOME"] = str(folder)
    questions = load_questions(reference() / "questions/gsm8k_test.jsonl")
    client = Gateway(Prices(), Account("gsm8k")).connect(MODEL)
    complete = Codec.completion

    def noting(codec: Codec, row: Row) -> Completion | None:
        if completion := complete(codec, row):
            with (folder / "logprobs.jsonl").open("a") as file:
                print(json.dumps({"seed": row.request.seed, "logprobs": row.logprobs}), file=file)
        return completion

    with patch.object(Codec, "completion", noting):
        for limit in range(_AT_ONCE, QUESTIONS + 1, _AT_ONCE):
            evaluation = run_evaluation("gsm8k", questions, SOLVER, client, limit)
            for question in questions[:limit]:
                state_of(SOLVER.prompt(question, client.template).text, client)
            EVALUATION.write(folder / "evaluation.json.gz", evaluation)
            print(evaluation.summary(), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
