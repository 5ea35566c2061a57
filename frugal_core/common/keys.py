"""Names under which results are stored. A released key must never change, or what it names is bought again."""

import hashlib
import json
from collections.abc import Collection
from typing import Any

from frugal_core.common.settings import Settings


def key_of(*parts: object) -> str:
    """A short, stable name for whatever `parts` determine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def keyed_settings(settings: Settings, original: Collection[str]) -> dict[str, Any]:
    """The settings that go into a key: the `original` ones, and any added since that differ from their default.

    So a new setting is in the key as soon as it is used, and until then leaves the key alone.
    """
    changed = settings.model_dump(mode="json", exclude_defaults=True)
    return settings.model_dump(mode="json", include={*original}) | changed
