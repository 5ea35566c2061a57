"""`solve` and `eval`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from frugal_core import Answerer, Monitor
from frugal_core.answers import Answer
from frugal_core.answers.extractor import without_strays
from frugal_core.api import answering
from frugal_core.backends.model import Model
from frugal_core.backends.money import ModelPrices
from frugal_core.backends.protocol import Sampling
from frugal_core.backends.scenario import Scenario
from frugal_core.branching.comparing import groupings
from frugal_core.branching.evaluation import EVALUATION, Evaluation
from frugal_core.branching.evaluator import Failure, Incomplete
from frugal_core.branching.method import Method
from frugal_core.branching.solution import LIMIT
from frugal_core.branching.solver import Solver
from frugal_core.catalogue.shareable import shareable_evaluation
from frugal_core.cli.columns import QuestionOptions
from frugal_core.cli.evaluations import breakdown_fields, print_breakdown
from frugal_core.cli.flags import with_flags
from frugal_core.cli.terminal import Json, NoCheck, announce_download, finish, print_json, print_table, progress_bar
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import shorten
from frugal_core.common.progress import tell
from frugal_core.readers.questions import BENCHMARKS
from frugal_core.readers.questions.conversations import read_tools
from frugal_core.reporting.branching_sentences import answer_sentence, evaluation_sentence, failure_sentence
from frugal_core.reporting.preview import Preview


@with_flags
def solve(
    question: Annotated[str | None, typer.Argument()] = None,
    *,
    messages: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="A whole conversation, in place of QUESTION.")
    ] = None,
    tools: Annotated[Path | None, typer.Option(metavar="FILE.json", help="Tools that the model may call.")] = None,
    gold: Annotated[str | None, typer.Option(help="The right answer, to check against.")] = None,
    no_check: NoCheck = False,
    json: Json = False,
    prices: ModelPrices,
    model: Model,
    method: Method,
    sampling: Sampling,
) -> None:
    """Answer one question by a vote of reasoning paths."""
    if (asked := messages or question) is None or (messages and question is not None):
        raise FrugalError("Give either a QUESTION or --messages.")
    definitions = Scenario(tools=read_tools(tools)).definitions if tools else []
    announce_download(model)
    solution = answering.solve(
        asked, model, method=method, sampling=sampling, gold=gold, check=not no_check, tools=definitions, prices=prices
    )
    if solution.failures:
        tell(f"Warning: {failure_sentence(solution.failures)}")
    if json:
        headline = {"answer": solution.answer, "confidence": solution.vote.confidence, "tied": solution.vote.tied}
        more = {
            "status": solution.status,
            "correct": solution.correct,
            "difficulty": solution.difficulty,
            "tokens": solution.tokens,
        }
        fields = (
            headline
            | more
            | {"wait": solution.wait, "cancelled": solution.cancelled, "cut_off": solution.cut_off[LIMIT]}
            | solution.dump()
        )
        for dumped, branch in zip(fields["branches"], solution.branches, strict=True):
            dumped["sureness"] = branch.sureness
        print_json(fields)
        return
    answers = without_strays([Answer(branch.answer, branch.rule) for branch in solution.branches])
    rows = (
        (n, answer or ("none" if b.finish in (None, "error") else "abstains"), rule, b.tokens, shorten(b.text, 70))
        for n, (b, (answer, rule)) in enumerate(zip(solution.branches, answers, strict=True), 1)
    )
    print_table(("branch", "answer", "found by", "tokens", "text"), rows, text=(1, 2, 4))
    print(answer_sentence(solution), solution.reason)


@with_flags
def evaluate(
    questions: Annotated[
        str, typer.Argument(metavar="NAME_OR_FILE", help=f"{', '.join(BENCHMARKS)}, a table, or a folder of tables.")
    ],
    *,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N questions.")] = None,
    export: Annotated[Path | None, typer.Option(help="Also write the evaluation to a .json or .json.gz file.")] = None,
    examples: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_FILE", help="Where --shots come from: train, a benchmark's name, or a table."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the first prompt, and ask nothing.")] = False,
    no_check: NoCheck = False,
    json: Json = False,
    reading: QuestionOptions,
    prices: ModelPrices,
    model: Model,
    method: Method,
    sampling: Sampling,
) -> None:
    """Run a benchmark. The same command resumes it."""
    file = reading.read(questions)  # A wrong file fails before a model is fetched.
    solver = answering.with_examples(Solver(method, sampling), questions, file.questions, examples)
    if not dry_run:
        announce_download(model)
    answerer = Answerer(solver, model, file.questions, prices, Monitor(), check=not no_check, is_dry_run=dry_run)
    preview = Preview.of(file, answerer.first_prompt)
    if dry_run and not json:
        print(preview)
        return
    tell(str(preview))
    if dry_run:
        print_json({"preview": asdict(preview)})
        return

    def report(evaluation: Evaluation, failures: Sequence[Failure]) -> None:
        if evaluation.failures:
            tell(f"Warning: {failure_sentence(evaluation.failures)}")
        if export:
            EVALUATION.write(export, shareable_evaluation(evaluation))
        more = {"failed": [failure._asdict() for failure in failures], "preview": asdict(preview)}
        finish(
            evaluation.summary() | more | breakdown_fields(evaluation, groupings(evaluation)), answerer.monitor, json
        )
        if not json:
            print_breakdown(evaluation, groupings(evaluation))
            print(evaluation_sentence(evaluation))

    try:
        with progress_bar("Questions") as progress:
            evaluation = answerer.evaluate(Path(questions).name, progress, limit)
    except Incomplete as error:
        for failure in error.failures:
            tell(f"Skipped question {failure.number}, {shorten(failure.question, 60)}: {failure.error}")
        report(error.answered, error.failures)
        raise
    report(evaluation, ())
