"""The process of a vLLM server, and its log."""

import re
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

from frugal_core.backends.vllm import guard
from frugal_core.common.errors import Unavailable
from frugal_core.common.formatting import shorten

_LAST_LINES, _READ_BYTES = 12, 200_000
# Colours, and what vLLM puts before every line: its process, level, time and place in the source.
_DECORATION = re.compile(r"\x1b\[[\d;]*m|\(\S+ pid=\d+\) |[A-Z]+ [\d-]+ [\d:]+ \[\S+\] ")
_EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception): ")


class Process:
    """A running vLLM server. It is stopped when nothing refers to it any more, and when Python ends."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        with tempfile.NamedTemporaryFile(prefix="frugal-vllm-", suffix=".log", delete=False) as log:
            self._log = Path(log.name)
            self._guard = subprocess.Popen(
                [sys.executable, "-I", guard.__file__, *command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,  # Ctrl-C in a notebook ends a cell, and the engine stays loaded.
            )
        self.stop = weakref.finalize(self, _stop, self._guard, self._log)

    @property
    def is_alive(self) -> bool:
        return self._guard.poll() is None

    def lines(self) -> list[str]:
        """The end of its log."""
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - _READ_BYTES))
            text = _DECORATION.sub("", log.read().decode(errors="replace"))
        return [line.rstrip() for line in text.splitlines() if any(map(str.isalnum, line))]

    def check(self) -> None:
        """Raise if it has ended."""
        if self.is_alive:
            return
        lines = self.lines()
        earlier, last = lines[:-_LAST_LINES], lines[-_LAST_LINES:]
        # A worker's error is the cause, and lies far above the errors of the processes that waited for it.
        cause = next(([line, "…"] for line in earlier if _EXCEPTION.match(line)), [])
        shown = "".join(f"  {shorten(line, 400)}\n" for line in [*cause, *last])
        raise Unavailable(
            f"vLLM ended with status {self._guard.returncode}. Its log ends:\n{shown}"
            f"The whole log is {self._log}. --engine transformers runs the model without vLLM."
        )


def _stop(process: subprocess.Popen[bytes], log: Path) -> None:
    if process.poll() is None:  # The log of one that ended by itself is kept, since its error names it.
        process.terminate()
        log.unlink(missing_ok=True)
    process.communicate()
