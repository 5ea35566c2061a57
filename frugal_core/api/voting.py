"""The verbs of the Python API that need no model: replaying and calibrating on a log, and reading one reply."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from frugal_core.answers import Answer
from frugal_core.answers.choices import choices_in
from frugal_core.answers.extractor import Extract, Extractor, checked_labels
from frugal_core.branching.recorded.calibration import Calibrated, check_points, recommend
from frugal_core.branching.recorded.ladder import Ladder
from frugal_core.branching.recorded.replay import replay_rules
from frugal_core.branching.recorded.votes import VotedQuestion
from frugal_core.branching.stopping import RULES, Schedule, Stopping
from frugal_core.catalogue.votes import load_votes
from frugal_core.common.errors import FrugalError
from frugal_core.readers.recorded_replies import replies_in

Votes = Sequence[VotedQuestion] | str | Path  # Or a file or a folder of them.


def _loaded(votes: Votes, labels: Iterable[str], extract: Extract | None) -> Sequence[VotedQuestion]:
    if isinstance(votes, str | Path):
        return load_votes(votes, labels=labels, extract=extract)
    if extract or (labels and any(question.labels != checked_labels(labels) for question in votes)):
        raise FrugalError("These votes have their answers already. Give labels= or extract= to load_votes instead.")
    return votes


def replay_votes(
    questions: Votes,
    rules: Sequence[Stopping | str] = RULES,
    *,
    max_branches: int = 40,
    repeats: int | None = None,
    seed: int = 0,
    schedule: Schedule | None = None,
    labels: Sequence[str] = (),
    extract: Extract | None = None,
) -> pd.DataFrame:
    """A row a rule: accuracy, mean branches and mean tokens. A rule given by name has its default setting.

    A `schedule` holds for all the rules. With one, or where a rule races, there are also `mean_wait` and `changed`.
    """
    chosen = [Stopping(max_branches=max_branches).but(rule=rule) if isinstance(rule, str) else rule for rule in rules]
    chosen = [stopping.but(schedule=schedule or stopping.schedule) for stopping in chosen]
    table = replay_rules(_loaded(questions, labels, extract), chosen, max_branches, repeats, seed)
    if schedule or any(stopping.schedule == "race" for stopping in chosen):
        return table
    return table.drop(columns=["mean_wait", "changed"], errors="ignore")


def calibrate(
    questions: Votes,
    points: float = 0.3,
    *,
    max_branches: int = 40,
    schedule: Schedule = "waves",
    by_type: bool = False,
    seed: int = 0,
    labels: Sequence[str] = (),
    extract: Extract | None = None,
) -> Calibrated:
    """The cheapest settings that change at most `points` in a hundred of the full vote's answers. It needs no gold."""
    check_points(points)
    return recommend(Ladder(_loaded(questions, labels, extract), max_branches, schedule, seed), points, by_type)


def read_answer(
    reply: Any, question: str = "", *, labels: Sequence[str] = (), extract: Extract | None = None
) -> Answer:
    """One reply's answer, read as in a log. The reply is its text, or the message or response that a client returned.

    The `question` is needed only for its choices, if it has any.
    """
    extractor = Extractor(checked_labels(labels), extract)
    replies = replies_in(reply.model_dump() if hasattr(reply, "model_dump") else reply)
    if len(replies) > 1:
        raise FrugalError(f"This response holds {len(replies)} replies. Read each of its choices by itself.")
    if not replies:
        return Answer(None, "empty")
    return extractor.answer(replies[0].text, replies[0].cut_off, choices_in(str(question)))
