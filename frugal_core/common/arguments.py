"""A clear error for an argument of the wrong type, in place of one from deep inside."""

import inspect
from collections.abc import Callable
from functools import wraps
from types import NoneType, UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin

from frugal_core.common.errors import FrugalError

P = ParamSpec("P")
T = TypeVar("T")


def _classes(annotation: Any) -> tuple[type, ...]:
    """The classes that an annotation allows, if one is Frugal's own. Numbers and texts are left to their users."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    classes = tuple(get_origin(member) or member for member in members)
    is_checked = all(map(inspect.isclass, classes)) and any(c.__module__.startswith("frugal_core") for c in classes)
    return classes if is_checked else ()


def checks_types(function: Callable[P, T]) -> Callable[P, T]:
    signature = inspect.signature(function)
    allowed = {name: classes for name, each in signature.parameters.items() if (classes := _classes(each.annotation))}

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        for name, value in (dict(zip(signature.parameters, args, strict=False)) | kwargs).items():
            if name in allowed and not isinstance(value, allowed[name]):
                wanted = " or ".join(each.__name__ for each in allowed[name] if each is not NoneType)
                raise FrugalError(f"The argument {name} must be of the type {wanted}, not {type(value).__name__}.")
        return function(*args, **kwargs)

    return checked
