"""Other people's recorded votes: a record for each question with all its branches, or a row for each branch."""

from frugal_core.readers.votes.layout import COLUMNS
from frugal_core.readers.votes.reading import LoggedVote, read_logged_votes

__all__ = ["COLUMNS", "LoggedVote", "read_logged_votes"]
