"""Which rows of a table are one problem, under several conditions or models.

Screening keeps or drops a problem whole, findings pair its conditions, and intervals are taken over problems.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from frugal_core.backends.scenario import BARE, Scenario

# The letters of the headings that name a row's problem, whereas `id` may name only the row.
_PROBLEM_COLUMNS = ("problemid", "questionid", "pairid", "itemid", "qid")
_SENTENCE_END = re.compile(r"(?<=[.?!:])\s+|\n")


@dataclass(frozen=True)
class Listed:
    """What a row says of its problem. Any part may be missing."""

    question: str
    scenario: Scenario = BARE
    gold: str = ""
    id: str = ""
    problem: str = ""  # From a column such as `problem_id`.
    conditions: Mapping[str, str] = field(default_factory=dict)
    file: str = ""

    @property
    def name(self) -> str:
        return self.problem or self.id

    @cached_property
    def words(self) -> str:
        """The question, whatever its white space."""
        return " ".join(self.question.split())

    @property
    def conversation(self) -> Hashable:
        """The prompt without the system prompt and the tools, which are what conditions most often vary."""
        return self.words, self.scenario.turns, self.scenario.after

    @cached_property
    def sentences(self) -> frozenset[str]:
        return frozenset(" ".join(each.split()) for each in _SENTENCE_END.split(self.question) if each.strip())


def problem_in(cells: Mapping[str, str]) -> str:
    """The cell that names a row's problem, or "" if it has none."""
    by_letters = {re.sub(r"[\W_]", "", heading.casefold()): cell for heading, cell in cells.items()}
    return next((by_letters[column] for column in _PROBLEM_COLUMNS if column in by_letters), "")


def conflict(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
    """Whether two rows' conditions give some column different values."""
    return any(second.get(column, value) != value for column, value in first.items())


def problems_of(rows: Sequence[Listed]) -> list[str]:
    """The name of each row's problem: the id or else the question of its first row, numbered if that is taken."""
    problems = _Problems(rows)
    for places in _sharing(rows, lambda row: row.name and (row.file, row.name)):
        problems.join(places)
    for places in _sharing(rows, lambda row: row.words and (row.words, row.scenario)):
        problems.join(places)
    for shared_ids in _ids_by_files(rows):
        if all(map(problems.could_be_one, shared_ids)):  # Otherwise each of these files numbers its own rows.
            for places in shared_ids:
                problems.join(places)
    likely = (
        *_sharing(rows, lambda row: row.words and row.conversation),
        *_sharing(rows, lambda row: row.words),
        *_with_sentences_added(rows),
    )
    for places in likely:
        if problems.could_be_one(places):
            problems.join(places)
    return problems.names()


def _sharing(rows: Sequence[Listed], key: Callable[[Listed], Hashable]) -> list[list[int]]:
    """The places of the rows that share each key. An empty key is shared with none."""
    places = defaultdict[Hashable, list[int]](list)
    for place, row in enumerate(rows):
        if value := key(row):
            places[value].append(place)
    return [each for each in places.values() if len(each) > 1]


def _ids_by_files(rows: Sequence[Listed]) -> list[list[list[int]]]:
    """For each set of files that share ids, the places of the rows with each of those ids."""
    by_files = defaultdict[frozenset[str], list[list[int]]](list)
    for places in _sharing(rows, lambda row: row.name):
        by_files[frozenset(rows[place].file for place in places)].append(places)
    return list(by_files.values())


def _with_sentences_added(rows: Sequence[Listed]) -> Iterator[list[int]]:
    """Each question's place, with those of the questions that add sentences to it, as a cue does."""
    holders = defaultdict[str, list[int]](list)
    for place, row in enumerate(rows):
        for sentence in row.sentences:
            holders[sentence].append(place)
    for sentences, place in {row.sentences: place for place, row in enumerate(rows) if row.sentences}.items():
        candidates = min((holders[sentence] for sentence in sentences), key=len)
        if longer := [other for other in candidates if sentences < rows[other].sentences]:
            yield [place, *longer]


def _are_different(first: Listed, second: Listed) -> bool:
    """Whether the table itself says that two rows are different problems."""
    if first.gold and second.gold and first.gold != second.gold:
        return True
    if first.problem and second.problem and first.problem != second.problem and first.file == second.file:
        return True
    if first.conditions != second.conditions:
        return False
    # No condition accounts for whatever else differs between them.
    if first.name and first.name == second.name:
        return not (first.sentences <= second.sentences or second.sentences <= first.sentences)
    return bool(first.name and second.name) or first.conversation != second.conversation


class _Problems:
    """The rows in sets, each a problem so far. A set is known by the place of its first row."""

    def __init__(self, rows: Sequence[Listed]) -> None:
        self._rows = rows
        self._first = list(range(len(rows)))
        self._members = {place: [place] for place in self._first}

    def _sets_of(self, places: Iterable[int]) -> list[int]:
        return sorted({self._first[place] for place in places})

    def could_be_one(self, places: Iterable[int]) -> bool:
        earlier = list[Listed]()
        for first in self._sets_of(places):
            members = [self._rows[place] for place in self._members[first]]
            if any(_are_different(row, other) for row in members for other in earlier):
                return False
            earlier += members
        return True

    def join(self, places: Iterable[int]) -> None:
        first, *others = self._sets_of(places)
        for place in (place for other in others for place in self._members.pop(other)):
            self._first[place] = first
            self._members[first].append(place)

    def names(self) -> list[str]:
        names, uses = dict[int, str](), Counter[str]()
        for first in self._members:
            name = self._rows[first].name or self._rows[first].question
            uses[name] += 1
            names[first] = name if uses[name] == 1 else f"{name} ({uses[name]})"
        return [names[first] for first in self._first]
