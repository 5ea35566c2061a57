"""Runs OpenEvolve on some problems, and scores what it finds on the others."""

import importlib.util
import json
import pickle
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from frugal_core.anchors.evaluation.agreement import Score
from frugal_core.anchors.evaluation.tuning import Goal, split_by_problem
from frugal_core.backends.model import Model
from frugal_core.backends.server.endpoint import key_for
from frugal_core.backends.server.proxies import exempt_if_local
from frugal_core.common.errors import FrugalError
from frugal_core.common.paths import SHIPPED, write_whole
from frugal_core.common.settings import Settings, setting
from frugal_core.evolution.scoring import Scoring
from frugal_core.evolution.screening import LIBRARIES

START = SHIPPED / "start_strategy.py"

_BRIEF = """You improve a strategy that decides where to draw rollouts along a model's reasoning trace. Each of \
its probe.size chunks has an unknown rate of success. Neighbouring rates are close, but for a few jumps.
The strategy looks for {target}. It must keep {goal.measure} against drawing everything at {goal.at_least} or more, \
and then draw as few rollouts as it can. Chunks that it doesn't draw at are interpolated.
probe.top_up(positions, total) brings those chunks up to `total` rollouts each. probe.scored, probe.successes, \
probe.rates (NaN where nothing is drawn) and probe.remaining are numpy arrays with an entry a chunk.
Change only the marked block. Import only from {libraries}. Code that reads files or private attributes is refused."""

_EVALUATOR = """from pathlib import Path

from frugal_core.evolution.search import judge_candidate


def evaluate(program_path):
    return judge_candidate(Path(__file__).parent, Path(program_path))
"""


class Searching(Settings):
    iterations: Annotated[int, setting("Iterations", "How many candidates the model writes.", 1, 100_000)] = 50
    time_limit: Annotated[float, setting("Time limit", "Seconds for one candidate, on all the traces.", 1, 3600)] = 60
    max_tokens: Annotated[int, setting("New tokens", "The longest reply of the model.", 64, 131_072)] = 8192


@dataclass(frozen=True)
class Scored:
    """A strategy's scores on the searched traces and on the held-out ones."""

    searched: Score
    held_out: Score


@dataclass(frozen=True)
class Evolution:
    """The result of a search: the scores of the first strategy and of the best, and what became of the candidates."""

    start: Scored
    best: Scored
    improved: bool  # In the search. The held-out traces have no say.
    candidates: int
    failures: tuple[str, ...]  # Why each broken or refused candidate got no score.
    held_out: tuple[str, ...]


def fitness(score: Score, goal: Goal) -> float:
    """The number that the search maximises. Any candidate that reaches the goal beats all that don't."""
    return 2 - goal.spent(score) if goal.quality(score) >= goal.at_least else goal.quality(score)


def judge_candidate(folder: Path, candidate: Path) -> Any:
    """Score one candidate for OpenEvolve, in its worker. The reason for a failure goes into the model's next prompt."""
    from openevolve.evaluation_result import EvaluationResult

    scoring, goal = pickle.loads((folder / "job.pickle").read_bytes())
    try:
        score, failure = scoring.score(candidate), ""
        metrics = {
            "combined_score": fitness(score, goal),
            goal.measure: goal.quality(score),
            "saved": 1 - goal.spent(score),
        }
    except FrugalError as error:
        metrics, failure = {"combined_score": -1.0}, str(error).replace(str(candidate), "the candidate")
    with (folder / "tried.jsonl").open("a", encoding="utf-8") as tried:
        print(json.dumps({"code": candidate.read_text(encoding="utf-8"), "failure": failure, **metrics}), file=tried)
    return EvaluationResult(metrics, {"error": failure} if failure else {})


def _config(model: Model, searching: Searching, scoring: Scoring, goal: Goal) -> Any:
    from openevolve.config import Config

    # Given no key, its client would send OPENAI_API_KEY to whatever server this is.
    server = {"api_base": model.url, "api_key": key_for(model.url, False) or "none", "retries": model.retries}
    return Config.from_dict(
        {
            "random_seed": goal.seed,
            "log_level": "WARNING",
            "llm": server
            | {"models": [{"name": model.model}], "max_tokens": searching.max_tokens, "timeout": round(model.timeout)},
            "prompt": {
                "system_message": _BRIEF.format(target=scoring.target, goal=goal, libraries=", ".join(LIBRARIES))
            },
            # The candidate's own limit ends it first.
            "evaluator": {"timeout": round(searching.time_limit) + 600, "cascade_evaluation": False, "max_retries": 0},
        }
    )


def _run(start: Path, evaluator: Path, config: Any, iterations: int) -> None:
    from openevolve import run_evolution
    from openevolve.controller import EvolutionFailedError

    with suppress(EvolutionFailedError):  # No candidate came, and it has logged why.
        run_evolution(start, evaluator, config, iterations, output_dir=str(evaluator.with_name("search")))


def _tried(folder: Path) -> Sequence[dict[str, Any]]:
    file = folder / "tried.jsonl"
    return [json.loads(line) for line in file.read_bytes().splitlines()] if file.exists() else []


def evolve(scoring: Scoring, goal: Goal, model: Model, searching: Searching, *, start: Path, out: Path) -> Evolution:
    """Search for a better strategy than `start`, and write the best to `out`, also when the search is stopped."""
    if not importlib.util.find_spec("openevolve"):
        raise FrugalError('This needs OpenEvolve. In Frugal\'s folder, run: pip install ".[evolve]"')
    goal.check(scoring.target)
    searched, held_out = (replace(scoring, traces=tuple(part)) for part in split_by_problem(scoring.traces, goal.seed))
    first, code = Scored(searched.score(start), held_out.score(start)), start.read_text(encoding="utf-8")
    if getattr(first.searched, goal.measure) is None:
        raise FrugalError(f"{goal.measure} is undefined: brute force finds nothing in the traces searched.")
    write_whole(out, code.encode())  # A place that can't be written to fails before anything is spent.
    exempt_if_local(model.url)
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job.pickle").write_bytes(pickle.dumps((searched, goal)))
        (evaluator := folder / "evaluator.py").write_text(_EVALUATOR)
        try:
            _run(start, evaluator, _config(model, searching, scoring, goal), searching.iterations)
        finally:
            candidates = [each for each in _tried(folder) if each["code"] != code]
            better = [each for each in candidates if each["combined_score"] > fitness(first.searched, goal)]
            if better:
                write_whole(out, max(better, key=lambda each: each["combined_score"])["code"].encode())
    if not candidates:
        out.unlink()
        raise FrugalError(f"{model.model} at {model.url} gave no candidate. The log above has the cause.")
    return Evolution(
        start=first,
        best=Scored(searched.score(out), held_out.score(out)) if better else first,
        improved=bool(better),
        candidates=len(candidates),
        failures=tuple(each["failure"] for each in candidates if each["failure"]),
        held_out=tuple(trace.id for trace in held_out.traces),
    )
