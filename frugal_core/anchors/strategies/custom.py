"""A user's own strategy, from one Python file. docs/tuning.md has an example."""

import importlib.util
import inspect
import sys
import traceback
from pathlib import Path

from frugal_core.anchors.strategies.base import Strategy
from frugal_core.common.errors import FrugalError


def from_file(path: Path) -> type[Strategy]:
    """Run the file, and return the one `Strategy` that it defines. Without a `name`, it takes the file's."""
    spec = importlib.util.spec_from_file_location(f"frugal_user_{path.stem}", path)
    if not path.is_file() or not spec:
        raise FrugalError(f"{path} is not a Python file.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:  # Compiled afresh: cached bytecode can miss an edit made within the same second.
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except Exception as error:
        raise failure(error, path) from error
    found = [
        value
        for value in vars(module).values()
        if inspect.isclass(value)
        and issubclass(value, Strategy)
        and value.__module__ == spec.name
        and not inspect.isabstract(value)
    ]
    if len(found) != 1:
        raise FrugalError(f"{path} must define one subclass of Strategy with a sample method; it has {len(found)}.")
    if "name" not in vars(found[0]):
        found[0].name = path.stem
    found[0].file = path
    return found[0]


def failure(error: Exception, path: Path) -> FrugalError:
    """An error in a user's strategy, with the line of their file that it came from."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    return FrugalError(f"{path}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}")
