"""The command `pointbench`."""

import signal
import sys

from . import _native


def main() -> None:
    # Python's handler would wait for the native code to return.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["pointbench", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
