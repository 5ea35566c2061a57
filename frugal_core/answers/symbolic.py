"""math-verify in a process of its own.

Its timeouts need the main thread, and nothing inside a process can interrupt `9^{9^{9^9}}`. So the worker, which is
this file run as a script, has a watchdog that ends it, and the next comparison starts another.
"""

import atexit
import faulthandler
import json
import sys
import threading
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen

SECONDS = 2.0


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Popen[str] | None = None
        atexit.register(self._end)

    def compare(self, first: str, second: str) -> bool:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                # In a group of its own, or Ctrl-C would end a comparison, and "different" would be stored.
                self._process = Popen(
                    [sys.executable, "-P", __file__],
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=DEVNULL,
                    text=True,
                    process_group=0,
                )
                assert self._process.stdout
                if not self._process.stdout.readline():
                    raise RuntimeError("math-verify could not be started. Is it installed?")
            assert self._process.stdin and self._process.stdout
            print(json.dumps([first, second]), file=self._process.stdin, flush=True)
            if not (reply := self._process.stdout.readline()):
                self._end()
            return reply == "True\n"

    def _end(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


_WORKER = _Worker()


def symbolically_equal(first: str, second: str) -> bool:
    """False also where the comparison takes longer than `SECONDS`."""
    return _WORKER.compare(first, second)


def _equal(first: str, second: str) -> bool:
    from math_verify import parse, verify

    a, b = (
        parse(f"$\\boxed{{{text}}}$", fallback_mode="no_fallback", parsing_timeout=None) for text in (first, second)
    )
    if not (verify(a, b, timeout_seconds=None) or verify(b, a, timeout_seconds=None)):
        return False
    with suppress(TypeError, AttributeError):  # math-verify rounds tiny numbers to zero, so check their ratio too.
        x, y = a[0].evalf(30), b[0].evalf(30)
        if x.is_number and y.is_number and max(abs(x), abs(y)) < 1e-3:
            return bool(abs(x - y) <= 1e-5 * max(abs(x), abs(y)))
    return True


def _serve() -> None:
    _equal("x+1", "1+x")  # Pays for the imports before any clock runs.
    print("ready", flush=True)
    for line in sys.stdin:
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        equal = _equal(*json.loads(line))
        faulthandler.cancel_dump_traceback_later()
        print(equal, flush=True)


if __name__ == "__main__":
    _serve()
