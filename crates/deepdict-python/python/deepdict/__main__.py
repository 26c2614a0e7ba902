"""The `deepdict` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command on the process's arguments, and return its exit code."""
    # Python's handler would only set a flag, which the command never looks at.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["deepdict", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
