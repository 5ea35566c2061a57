"""`solve`, `eval`, `replay` and `grade`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from frugal_core import api
from frugal_core.backends.model import Model
from frugal_core.backends.protocol import Sampling
from frugal_core.branching.evaluation import EVALUATION, Evaluation
from frugal_core.branching.evaluator import Failure, Incomplete
from frugal_core.branching.method import Method
from frugal_core.branching.recorded.replay import replay_votes
from frugal_core.branching.stopping import RULES
from frugal_core.cli.flags import with_flags
from frugal_core.cli.terminal import Json, announce_download, print_json, print_table, progress_bar, tell
from frugal_core.common.formatting import count, percent, shorten
from frugal_core.datasets.questions import BENCHMARKS, load_questions
from frugal_core.datasets.readers.tabular import named, read_rows
from frugal_core.datasets.votes import load_votes
from frugal_core.reporting.branching_sentences import answer_sentence, evaluation_sentence


@with_flags
def solve(
    question: Annotated[str, typer.Argument()],
    *,
    gold: Annotated[str | None, typer.Option(help="The right answer, to check against.")] = None,
    json: Json = False,
    model: Model,
    method: Method,
    sampling: Sampling,
) -> None:
    """Answer one question by a vote of reasoning paths."""
    announce_download(model)
    solution = api.solve(question, model, method=method, sampling=sampling, gold=gold)
    if json:
        headline = {"answer": solution.answer, "confidence": solution.vote.confidence, "tied": solution.vote.tied}
        more = {"correct": solution.correct, "difficulty": solution.difficulty, "tokens": solution.tokens}
        print_json(headline | more | solution.dump())
        return
    rows = (
        (n, b.answer or "abstains", b.rule, b.tokens, shorten(b.text, 70)) for n, b in enumerate(solution.branches, 1)
    )
    print_table(("branch", "answer", "found by", "tokens", "text"), rows, text=(1, 2, 4))
    print(answer_sentence(solution), solution.reason)


@with_flags
def evaluate(
    questions: Annotated[str, typer.Argument(metavar="NAME_OR_FILE", help=f"{', '.join(BENCHMARKS)}, or a table.")],
    *,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N questions.")] = None,
    export: Annotated[Path | None, typer.Option(help="Also write the evaluation to a .json or .json.gz file.")] = None,
    json: Json = False,
    model: Model,
    method: Method,
    sampling: Sampling,
) -> None:
    """Run a benchmark. The same command resumes it."""
    load_questions(questions)  # A wrong file should fail before a model is fetched.
    announce_download(model)
    try:
        with progress_bar("Questions") as progress:
            evaluation = api.evaluate(
                questions, model, method=method, sampling=sampling, limit=limit, progress=progress
            )
    except Incomplete as error:
        for failure in error.failures:
            tell(f"Skipped question {failure.number}, {shorten(failure.question, 60)}: {failure.error}")
        _report(error.answered, error.failures, export, json)
        raise
    _report(evaluation, (), export, json)


def _report(evaluation: Evaluation, failures: Sequence[Failure], export: Path | None, json: bool) -> None:
    if export:
        EVALUATION.write(export, evaluation)
    if json:
        print_json(evaluation.summary() | {"failed": [failure._asdict() for failure in failures]})
    else:
        print(evaluation_sentence(evaluation))


def replay(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Published votes or exported evaluations.")],
    rule: Annotated[list[str] | None, typer.Option(help=f"{', '.join(RULES)}; repeat for more.")] = None,
    max_branches: int = 40,
    repeats: Annotated[int | None, typer.Option(help="Random orders a question.", show_default="10 to 200")] = None,
    seed: int = 0,
    json: Json = False,
) -> None:
    """Replay stopping rules on recorded votes, all on the same orders."""
    questions = load_votes(*files)
    results = replay_votes(questions, rule or RULES, max_branches=max_branches, repeats=repeats, seed=seed).to_dict(
        "records"
    )
    if json:
        print_json({"questions": len(questions), "results": results})
        return
    print(count(len(questions), "question"))
    rows = (
        (r["rule"], percent(r["accuracy"], 2), f"{r['mean_branches']:.2f}", f"{r['mean_tokens']:,.0f}") for r in results
    )
    print_table(("rule", "accuracy", "branches", "tokens"), rows)


def grade(
    file: Annotated[Path, typer.Argument(help="A table with the columns text and gold.")], json: Json = False
) -> None:
    """Extract each text's answer and compare it with the gold one."""
    with named(file):
        rows = list(read_rows(file, {"text": ("text",), "gold": ("gold",)}, ("text", "gold")))
        if blank := [row for row in rows if "gold" not in row.cells]:
            raise blank[0].error("the gold answer is empty.")
    for row in rows:
        result = api.grade(row.cells.get("text", ""), row.cells["gold"])
        if json:
            print_json({"answer": result.answer, "correct": result.correct})
        else:
            print(f"{row.place}: {'right' if result.correct else 'wrong'}, {result.answer or 'none'} ({result.rule})")
