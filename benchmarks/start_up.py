"""How long `frugal --help` takes, beside the latest release."""

import subprocess
import sys
from functools import partial

from benchmarks.common import RELEASE, release, seconds
from frugal_core.common.paths import APP


def main() -> None:
    with release() as earlier:
        show_help = partial(subprocess.check_output, [sys.executable, "-m", "frugal_core", "--help"])
        now, before = (seconds(partial(show_help, cwd=source), repeats=5) for source in (APP, earlier))
    print(f"{now:.2f} s, which is {now / before:.2f} of {RELEASE}'s {before:.2f} s")


if __name__ == "__main__":
    main()
