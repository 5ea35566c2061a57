from dataclasses import dataclass
from json import loads
from pathlib import Path
from typing import Annotated

import typer

from frugal_core.anchors.chunk_table import chunk_table
from frugal_core.anchors.live.estimate import ASSUMED_SPEED, Prices, estimate
from frugal_core.anchors.live.experiment import TraceInput, prepare
from frugal_core.anchors.live.runs import LiveRun, measured_speed, run_live
from frugal_core.anchors.target import Target
from frugal_core.backends.model import Model
from frugal_core.backends.protocol import Sampling
from frugal_core.cli import strategy_options as options
from frugal_core.cli.flags import with_flags
from frugal_core.cli.terminal import Json, announce_download, print_json, print_table, progress_bar, tell
from frugal_core.common.errors import FrugalError
from frugal_core.common.formatting import count, duration, percent, shorten
from frugal_core.datasets.export import export_folder
from frugal_core.datasets.questions import load_questions
from frugal_core.datasets.readers import compact
from frugal_core.datasets.readers.tabular import named
from frugal_core.reporting import table_files
from frugal_core.reporting.anchor_sentences import provenance, run_sentence
from frugal_core.reporting.tables import anchor_table
from frugal_core.rollouts.store import Store
from frugal_core.scoring.outcome import Outcome
from frugal_core.traces.prompts import INSTRUCTION
from frugal_core.traces.question import Question


@dataclass(frozen=True)
class TraceOptions:
    """What to trace, and what counts as success."""

    file: Annotated[
        Path | None, typer.Option(help="A batch: a table with question, and optionally answer and trace.")
    ] = None
    text: Annotated[Path | None, typer.Option(help="A file with the trace. Without it, the model writes one.")] = None
    gold: Annotated[str, typer.Option(help="Success is this answer. By default, the trace's own.")] = ""
    pattern: Annotated[str, typer.Option(help="Success is a match of this regular expression.")] = ""
    rubric: Annotated[str, typer.Option(help="Success is a judge's yes to this question.")] = ""
    judge: Annotated[str, typer.Option(help="The judge. By default, the model itself.")] = ""
    instruction: Annotated[str, typer.Option(help="Follows the question in the prompt.")] = INSTRUCTION
    rollouts: Annotated[int, typer.Option(min=1, help="Rollouts a chunk in brute force.")] = 100
    forced: Annotated[bool, typer.Option("--forced", help="Also measure forced-answer importance.")] = False

    def drafts(self, question: str | None) -> list[tuple[TraceInput, Outcome]]:
        if (question is None) == (self.file is None) or (self.file and (self.text or self.gold)):
            raise FrugalError("Give either a QUESTION, perhaps with --gold and --text, or --file.")
        if sum(map(bool, (self.gold, self.pattern, self.rubric))) > 1:
            raise FrugalError("Give only one of --gold, --pattern and --rubric.")
        with named(self.text or Path()):
            text = self.text.read_text("utf-8-sig") if self.text else ""
        questions = (
            load_questions(self.file, need_answers=False) if self.file else [Question(question or "", self.gold, text)]
        )
        return [(TraceInput(q.text, q.trace, self.instruction), self._outcome(q.gold)) for q in questions]

    def _outcome(self, gold: str | None) -> Outcome:
        if self.pattern or self.rubric:
            return Outcome(kind="pattern" if self.pattern else "judge", pattern=self.pattern, rubric=self.rubric)
        return Outcome(kind="gold", gold=gold) if gold else Outcome()


@with_flags
def trace(
    question: Annotated[str | None, typer.Argument()] = None,
    *,
    study: TraceOptions,
    plan: options.StrategyOptions,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the chunks and the estimate, and draw no rollout.")
    ] = False,
    export: Annotated[
        Path | None, typer.Option(help="Write each run below this folder, in the Thought Anchors layout.")
    ] = None,
    compact_: Annotated[
        bool, typer.Option("--compact", help="Export one small file a trace, without the rollouts' text.")
    ] = False,
    json: Json = False,
    prices: Prices,
    model: Model,
    sampling: Sampling,
) -> None:
    """Find the anchors of a new trace with a live model. The target is shift. The same command resumes."""
    drafts, (strategy, target, budget) = study.drafts(question), plan.single(Target(kind="shift"))
    judge_model = model.but(model=study.judge, tokenizer="") if study.judge else model
    for needed in {model, judge_model}:
        announce_download(needed)
    store, backend, judge = Store(), model.open(), judge_model.open()
    results, skipped = list[dict[str, object]](), 0
    for draft, outcome in drafts:
        try:
            subject = prepare(backend, draft, outcome, sampling, study.rollouts, store, judge)
        except FrugalError as error:
            if not study.file:
                raise
            tell(f"Skipped {shorten(draft.question, 60)}: {error}")
            skipped += 1
            continue
        speed = measured_speed(store, backend.name)
        costs = estimate(draft.question, subject.chunks, subject.cap, strategy, target, budget, speed, prices).to_dict(
            "records"
        )
        tell("\n".join(f"{number:4} {shorten(chunk, 110)}" for number, chunk in enumerate(subject.chunks)))
        for row in costs:
            time = duration(row["seconds"]) + ("" if speed else f" at an assumed {ASSUMED_SPEED:.0f} tokens/s")
            money = f", costing {row['money']:.2f}" * bool(row["money"])
            tell(f"Estimate for {row['plan']}: {row['rollouts']:,} rollouts, {row['tokens']:,} tokens, {time}{money}")
        if dry_run:
            results.append({"question": draft.question, "chunks": subject.chunks, "estimate": costs})
            continue
        with progress_bar("Rollouts") as progress:
            result = run_live(
                subject, backend, store, strategy, target, budget, judge=judge, forced=study.forced, progress=progress
            )
        if export and compact_:
            compact.TRACE.write(export / (subject.id + compact.SUFFIX), result.trace)
        elif export:
            tell(f"Exported to {export_folder(subject, store, export)}")
        results.append(_summary(result))
        if not json:
            _print(result)
    if json:
        print_json({"traces": results} if study.file else results[0])
    if skipped:
        raise FrugalError(f"{skipped} of {count(len(drafts), 'question')} had to be skipped.")


def _summary(result: LiveRun) -> dict[str, object]:
    run = result.run
    return {
        "id": result.subject.id,
        "question": result.trace.question,
        "base": run.base,
        "strategy": run.strategy,
        "target": run.target.kind,
        "ending": run.ending,
        "rounds": len(run.rounds),
        "samples": run.samples,
        "tokens": run.tokens,
        "unusable": int(run.unusable.sum()),
        "generated": result.generated,
        "seconds": result.seconds,
        "anchors": loads(table_files.to_json(anchor_table(result.trace, run).query("shift"))),
        "chunks": loads(table_files.to_json(chunk_table(result.trace, run))),
    }


def _print(result: LiveRun) -> None:
    rows = (
        (
            r["chunk"],
            percent(r["before"], 0),
            percent(r["after"], 0),
            "yes" if r["shift"] else "no",
            percent(r["probability"], 0),
            shorten(r["sentence"], 80),
        )
        for r in anchor_table(result.trace, result.run, 5).to_dict("records")
    )
    print(f"{result.trace.title}. {run_sentence(result.trace, result.run, None)}")
    print_table(("chunk", "before", "after", "shift", "probability", "sentence"), rows, text=(5,))
    print(
        f"{result.run.ending.capitalize()}; {result.generated:,} rollouts were new, in {duration(result.seconds)}.",
        provenance([result.trace]),
    )
