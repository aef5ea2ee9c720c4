"""The `lamina` command."""

import os
import signal
import sys

from ._native import run_command


def main() -> int:
    # Python's own handlers would act only once the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return run_command([b"lamina", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
