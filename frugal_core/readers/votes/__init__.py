"""Other people's recorded votes: a record for each question with all its branches, or a row for each branch."""

from frugal_core.readers.votes.layout import COLUMNS
from frugal_core.readers.votes.reading import Ballot, read_ballots

__all__ = ["COLUMNS", "Ballot", "read_ballots"]
