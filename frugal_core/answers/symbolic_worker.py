"""The script that `symbolic.py` runs. It answers a request a line, and ends if one takes too long.

It imports nothing of Frugal's, so that it starts quickly.
"""

import gc
import json
import math
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import sympy
from math_verify import ExprExtractionConfig, LatexExtractionConfig, parse, verify
from math_verify.grader import is_equation, is_relation, take_first_relation, take_last_relation

_SLANT = 0.618  # What an imaginary part counts for, in a complex number that is taken as one real one.
_stand_ins: dict[str, float] = {}
# math-verify drops units, but its list of them has the last letters of `2ab` and `a + 2t` too.
_MAY_END_IN_A_UNIT = re.compile(r"(?:[A-Za-z]{3}|[cmk]m|kg|ft|st|rd|th)$")


@lru_cache(maxsize=10_000)
def _parsed(text: str) -> list[Any]:
    tidying = replace(LatexExtractionConfig().normalization_config, units=bool(_MAY_END_IN_A_UNIT.search(text)))
    readers = [LatexExtractionConfig(normalization_config=tidying), ExprExtractionConfig()]
    return list(parse(f"$\\boxed{{{text}}}$", readers, fallback_mode="no_fallback", parsing_timeout=None))


@lru_cache(maxsize=10_000)
def _value(text: str) -> Any:
    """The number that the text is, if it is one. A percentage has two values, so it is left to math-verify."""
    with suppress(TypeError, AttributeError, IndexError):
        if "%" not in text and (value := _parsed(text)[0].evalf(30)).is_number and value.is_finite:
            return value
    return None


def _differ(x: Any, y: Any) -> bool:
    size = max(abs(x), abs(y))
    return bool(abs(x - y) > 1e-5 * (size if size < 1e-3 else max(size, 1)))


def _read(text: str) -> None:
    _parsed(text)
    _value(text)


def _equal(first: str, second: str) -> bool:
    # Proving two numbers different by algebra is slow, and math-verify rounds tiny ones to zero.
    x, y = _value(first), _value(second)
    if x is not None and y is not None and _differ(x, y):
        return False
    a, b = _parsed(first), _parsed(second)
    return bool(verify(a, b, timeout_seconds=None) or verify(b, a, timeout_seconds=None))


def _stand_in(variable: Any) -> Any:
    """A number to stand for a variable: a product over its letters, as to math-verify `ab` may be one name or two."""
    return sympy.Rational(math.prod(_stand_ins.get(letter, 1) for letter in variable.name.lower()))


def _numbers(thing: Any) -> list[float]:
    """The numbers in an expression, a collection or an interval. It raises for anything else."""
    if isinstance(thing, sympy.MatrixExpr):
        thing = thing.doit()
    if isinstance(thing, sympy.MatrixBase):
        return [number for entry in thing for number in _numbers(entry)]
    if isinstance(thing, sympy.FiniteSet | sympy.Tuple):
        return [number for member in thing.args for number in _numbers(member)]
    if isinstance(thing, sympy.Interval):
        return _numbers(thing.start) + _numbers(thing.end)
    if isinstance(thing, sympy.Union) and all(isinstance(part, sympy.Interval) for part in thing.args):
        ends = [end for part in thing.args for end in _numbers(part)]
        return [min(ends), max(ends)]  # The others vanish where intervals overlap.
    if isinstance(thing, sympy.Eq) and thing.lhs.is_Symbol and thing.rhs.is_number:
        return _numbers(thing.rhs)
    if thing.free_symbols and thing.has(sympy.Sum, sympy.Product, sympy.Integral, sympy.Limit):
        raise ValueError("Its variables may be bounds, which can't take just any value.")
    value = complex(thing.evalf(20, subs={symbol: _stand_in(symbol) for symbol in thing.free_symbols}))
    if math.isnan(number := value.real + _SLANT * value.imag):
        raise ValueError("It has no value.")
    return [number]


def _roots(equation: Any) -> list[float]:
    """The real roots in an equation's first variable, with the others fixed. It raises unless that is a polynomial."""
    if equation.lhs.is_Symbol and equation.rhs.is_number:
        return _numbers(equation.rhs)
    unknown, *others = sorted(equation.free_symbols, key=str)
    difference = (equation.lhs - equation.rhs).xreplace({other: _stand_in(other) for other in others}).doit()
    coefficients = sympy.Poly(sympy.numer(sympy.together(difference)), unknown).all_coeffs()
    polynomial = sympy.Poly(
        [sympy.Rational(each if each.is_Rational else each.evalf(30)) for each in coefficients], unknown
    )
    return [float(root) for root in polynomial.sqf_part().nroots() if root.is_real]


def _readings(text: str, stand_ins: dict[str, float]) -> list[list[float]] | None:
    _stand_ins.update(stand_ins)
    if "%" in text:
        return None
    if not _parsed(text):
        return []
    thing = _parsed(text)[0]
    with suppress(Exception):  # SymPy raises errors of every kind for what it can't evaluate.
        if is_equation(thing):  # It equals its last side, and any equation with the same solutions.
            whole = sympy.Eq(take_first_relation(thing).lhs, take_last_relation(thing).rhs, evaluate=False)
            return [_numbers(whole.rhs), _roots(whole)]
        return [_numbers(thing.as_set() if is_relation(thing) else thing)]
    return None


_TASKS: dict[str, Callable[..., object]] = {"read": _read, "equal": _equal, "readings": _readings}


def _serve(cpu_seconds: float) -> None:
    _equal("x+1", "1+x")  # Pays for the imports before any clock runs.
    gc.freeze()  # Or the collector goes through all of SymPy again and again.
    gc.set_threshold(50_000)
    print("ready", flush=True)
    for line in sys.stdin:
        task, *arguments = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)  # Nothing handles its signal, which ends the process.
        result = _TASKS[task](*arguments)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
