"""Which processes there are."""

import psutil


def is_running(pid):
    """One that has ended, and that nobody has waited for, is not."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
