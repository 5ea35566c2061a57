"""What a candidate's code may not do, since it could then see rollouts that it hasn't drawn.

The winner is later run beside the recordings, so it must be clean even where cheating gained it nothing in the search.
"""

import ast

from frugal_core.common.errors import FrugalError

LIBRARIES = (
    "numpy",
    "scipy",
    "math",
    "statistics",
    "itertools",
    "functools",
    "collections",
    "heapq",
    "typing",
    "pydantic",
)
_FROM_FRUGAL = {"Probe", "Strategy"}
_BACK_DOORS = {"open", "eval", "exec", "compile", "getattr", "setattr", "vars", "globals", "locals", "attrgetter"}
_BOOKS = {"rounds", "conclude"}  # The first holds the sampler's own functions; the second would replace the verdicts.


def _is_private(node: ast.Attribute) -> bool:
    is_own = isinstance(node.value, ast.Name) and node.value.id == "self" and not node.attr.startswith("__")
    return node.attr.startswith("_") and not is_own


def _offence(node: ast.AST) -> str | None:
    match node:
        case ast.Import(names=names):
            return next((f"imports {each.name}" for each in names if each.name.split(".")[0] not in LIBRARIES), None)
        case ast.ImportFrom(module="frugal_core", names=names):
            return next((f"imports {each.name}" for each in names if each.name not in _FROM_FRUGAL), None)
        case ast.ImportFrom(module=module) if (module or "").split(".")[0] not in LIBRARIES:
            return f"imports {module}"
        case ast.Attribute(attr=name) if _is_private(node) or name in _BOOKS:
            return f"reads {name}"
        case ast.Name(id=name) if name in _BACK_DOORS or name.startswith("__"):
            return f"uses {name}"
        case ast.FunctionDef(name="conclude"):
            return "defines conclude"
    return None


def screen(code: str) -> None:
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError) as error:
        raise FrugalError(f"It isn't valid Python: {error}") from error
    for node in ast.walk(tree):
        if offence := _offence(node):
            raise FrugalError(f"Refused: line {vars(node)['lineno']} {offence}, which a candidate may not.")
