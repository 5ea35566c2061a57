"""A script that runs a command, and ends it with all its descendants once its own standard input closes.

The system closes that pipe however its owner ends, so even a Frugal that is killed leaves no engine holding the GPU.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

GRACE_SECONDS = 10


def guard(command: Sequence[str]) -> int:
    """Run the command until it ends, SIGTERM comes or standard input closes. Returns its status as a shell would."""
    ended = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: ended.set())
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)

    def end_after(wait: Callable[[], object]) -> None:
        wait()
        ended.set()

    for wait in (child.wait, lambda: os.read(0, 1)):
        threading.Thread(target=end_after, args=(wait,), daemon=True).start()
    ended.wait()
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, ending)
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(guard(sys.argv[1:]))
