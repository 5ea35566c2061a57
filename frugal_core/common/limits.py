"""Sizes past which input is refused. docs/data.md lists them."""

from pathlib import Path

from frugal_core.common.errors import FrugalError

FILE_BYTES = 200 * 2**20
CHUNKS = 10_000
ROLLOUTS_PER_CHUNK = 2_000
BRANCHES = 256
TEXT_CHARACTERS = 1_000_000


def check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise FrugalError(f"{count:,} {what} is over the limit of {limit:,}.")


def read_bytes(path: Path) -> bytes:
    """The content of a user's file, unless it is too large."""
    check(path.stat().st_size, FILE_BYTES, "bytes in one file")
    return path.read_bytes()
