"""Results as they may be passed on. The user's servers and folders are nobody else's business."""

from dataclasses import replace

from frugal_core.anchors.studies.study import Plan, Row, Study
from frugal_core.backends.model import Model
from frugal_core.branching.evaluation import Evaluation
from frugal_core.branching.solution import Solution
from frugal_core.common.privacy import without_folders, without_places
from frugal_core.traces.trace import Trace


def shareable_trace(trace: Trace) -> Trace:
    chunks = tuple(replace(chunk, taggers=tuple(map(without_folders, chunk.taggers))) for chunk in trace.all_chunks)
    return replace(trace, model=trace.model_name, all_chunks=chunks)


def shareable_study(study: Study) -> Study:
    return Study(study.name, tuple(map(_row, study.rows)))


def shareable_evaluation(evaluation: Evaluation) -> Evaluation:
    return replace(evaluation, solutions=tuple(map(_solution, evaluation.solutions)))


def _row(row: Row) -> Row:
    return replace(row, plan=_plan(row.plan), error=without_places(row.error), files=())


def _plan(plan: Plan) -> Plan:
    return replace(
        plan,
        model=_model(plan.model),
        judge=_model(plan.judge) if plan.judge else None,
        preset=replace(plan.preset, strategy=plan.preset.name),
    )


def _model(model: Model) -> Model:
    model = model.but(vllm_args=without_places(model.vllm_args))
    return model.but(endpoint="", model=without_folders(model.model), tokenizer=without_folders(model.tokenizer))


def _solution(solution: Solution) -> Solution:
    branches = tuple(
        replace(branch, text=without_places(branch.text)) if branch.finish == "error" else branch
        for branch in solution.branches
    )
    return replace(solution, model=without_folders(solution.model), branches=branches, connection=None, stored_under=())
