"""What a forked process, such as a worker of `multiprocessing`, must not take over from its parent."""

import os
import sys
from collections.abc import Callable


def around_fork(*, before: Callable[[], object], after: Callable[[], object]) -> None:
    """Have `before` called before every fork, and `after` after it in both processes."""
    if sys.platform != "win32":
        os.register_at_fork(before=before, after_in_parent=after, after_in_child=after)


def in_forked_child(forget: Callable[[], object]) -> None:
    """Have `forget` called in every forked child, which lacks its parent's threads but shares its pipes and sockets."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=forget)
