"""Which problems of a study screening keeps. The rows of a problem are kept or left out together.

A rule for each row would leave out just the rows on which a condition works, since it settles the outcome there.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from frugal_core.common.errors import FrugalError, OutOfMoney
from frugal_core.live.design import Design
from frugal_core.live.selection import Replies
from frugal_core.studies.saved import Row, SavedStudy, problems_of_rows
from frugal_core.traces.problems import Listed, problems_of

NOT_OPEN = "the outcome is not open"
NOT_LISTED = "its problem has no row under the condition that is screened"
_MOST_NAMED = 8

Decision = str | FrugalError  # Why a problem is left out, or "" if it is kept, or why that can't be decided yet.


def check_condition(design: Design, added: Sequence[Mapping[str, str]], study: SavedStudy | None) -> None:
    """Refuse a condition to screen on that is neither in the study nor among those of the rows to be added."""
    conditions = [*added, *(row.conditions for row in (study.rows if study else ()))]
    if design.screen_on and not any(map(design.screens, conditions)):
        known = Counter(f"{column}={value}" for each in conditions for column, value in each.items())
        commonest = ", ".join(condition for condition, _ in known.most_common(_MOST_NAMED))
        advice = f"The commonest conditions are {commonest}." if known else "Conditions are a file's other columns."
        raise FrugalError(f"No row has {design.screen_on} to screen on. {advice}")


def decisions(rows: Sequence[Row], screened: Sequence[Replies | FrugalError], others: Sequence[Row]) -> list[Decision]:
    """Screening's decision on each row, by its replies. The rows share a spec; `others` are the rest of their study."""
    design, problems = rows[0].spec.design, problems_of_rows([*rows, *others])
    if not design.screen:
        return [""] * len(rows)
    own = defaultdict[str, list[Replies | FrugalError]](list)
    for problem, replies in zip(problems, screened, strict=False):
        own[problem].append(replies)
    decided = {problem: _decision(design, replies) for problem, replies in own.items()}
    # Another file or model may have had the problem first. Its rows can't be run from here, so these follow them.
    earlier = [pair for pair in zip(problems[len(rows) :], others, strict=True) if _sets_precedent(pair[1], design)]
    decided |= {problem: NOT_OPEN for problem, _ in earlier}
    decided |= {problem: "" for problem, row in earlier if row.lacking != NOT_OPEN}
    return [decided[problem] for problem in problems[: len(rows)]]


def _decision(design: Design, screened: Sequence[Replies | FrugalError]) -> Decision:
    rates = [each.rate for each in screened if isinstance(each, Replies) and each.rate is not None]
    if rates and design.is_open(rates):  # A rate that is still missing couldn't close it.
        return ""
    if error := next((each for each in screened if isinstance(each, FrugalError)), None):
        return error if isinstance(error, OutOfMoney) else FrugalError(f"Its problem couldn't be screened. {error}")
    return NOT_OPEN if rates else NOT_LISTED


def _sets_precedent(row: Row, design: Design) -> bool:
    """Whether screening has decided on the row, by this design or on the very condition that this one screens."""
    theirs = row.spec.design
    if not (theirs.screen and (row.runs or row.finished)) or row.lacking == NOT_LISTED:
        return False
    is_screened_condition = bool(design.screen_on) and design.screens(row.conditions)
    return is_screened_condition or theirs.but(bases=design.bases) == design


def split_problems(rows: Sequence[Row]) -> int:
    """How many problems have a row that screening left out and a row that has a trace."""
    listed = list(zip(problems_of_rows(rows), rows, strict=True))
    left_out = {problem for problem, row in listed if row.lacking == NOT_OPEN}
    return len(left_out & {problem for problem, row in listed if row.runs})


def conditions_to_screen_on(rows: Sequence[Listed]) -> list[str]:
    """As COLUMN=VALUE, the conditions that several problems share and that differ within some problem."""
    values = defaultdict[tuple[str, str], set[str]](set)
    for problem, row in zip(problems_of(rows), rows, strict=True):
        for column, value in row.conditions.items():
            values[problem, column].add(value)
    varying = {column for (_, column), found in values.items() if len(found) > 1}
    uses = Counter(f"{column}={value}" for (_, column), found in values.items() if column in varying for value in found)
    fewest = min(2, max(uses.values(), default=0))
    return sorted(condition for condition, problems in uses.items() if problems >= fewest)
