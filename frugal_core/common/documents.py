"""Frugal's own files: JSON, gzipped where the name says so, headed by a format name and a version."""

import gzip
import json
import zlib
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from frugal_core.common import limits
from frugal_core.common.errors import FrugalError, describe
from frugal_core.common.paths import write_whole

T = TypeVar("T")


def read_json(path: Path) -> Any:
    """The JSON in a file. Errors name the cause, and leave naming the file to the caller."""
    try:
        content = limits.read_bytes(path)
        if path.suffix == ".gz":
            content = gzip.GzipFile(fileobj=BytesIO(content)).read(limits.FILE_BYTES + 1)
            limits.check(len(content), limits.FILE_BYTES, "unpacked bytes in one file")
        return json.loads(content)
    except (ValueError, EOFError, RecursionError, zlib.error, gzip.BadGzipFile) as error:
        raise FrugalError(f"not valid JSON, perhaps cut short ({error})") from error
    except OSError as error:
        raise FrugalError(error.strerror) from error


@dataclass(frozen=True)
class Format(Generic[T]):
    name: str
    version: int
    content: type[T]

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.content)

    def dumps(self, value: T) -> bytes:
        # Defaults are written out, so that a later change of default can't alter what was saved.
        content = self._adapter.dump_python(value, mode="json")
        return json.dumps({"format": self.name, "version": self.version, "content": content}).encode()

    def write(self, path: Path, value: T) -> None:
        content = self.dumps(value)
        write_whole(path, gzip.compress(content, 6, mtime=0) if path.suffix == ".gz" else content)

    def read(self, path: Path) -> T:
        try:
            document = read_json(path)
            if not isinstance(document, dict) or document.get("format") != self.name:
                raise FrugalError(f"not a {self.name} file")
            if document.get("version") != self.version:
                raise FrugalError(f"version {document.get('version')} of {self.name} needs a newer Frugal")
            return self._adapter.validate_python(document.get("content"))
        except (FrugalError, ValidationError) as error:
            raise FrugalError(f"{path}: {describe(error)}") from error
