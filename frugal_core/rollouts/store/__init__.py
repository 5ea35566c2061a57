"""Everything that was paid for, and the runs made of it, in one SQLite file."""

from frugal_core.rollouts.store.rollouts import Verdict
from frugal_core.rollouts.store.runs import Part, SavedRun
from frugal_core.rollouts.store.store import Store, default_path, open_store

__all__ = ["Part", "SavedRun", "Store", "Verdict", "default_path", "open_store"]
