"""Saved runs."""

from frugal_core.rollouts.store.database import SavedRun, Store, default_path, key_of

__all__ = ["SavedRun", "Store", "default_path", "key_of"]
