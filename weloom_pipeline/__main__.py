"""Where the `weloom` command, or `python -m weloom_pipeline`, starts."""

import os
import sys


def start() -> None:
    if sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # SQLite, DuckDB and even loading them take every path as UTF-8 whatever the locale, so Python must too.
        again = [sys.executable, "-P", "-m", "weloom_pipeline", *sys.argv[1:]]
        os.execve(sys.executable, again, os.environ | {"PYTHONUTF8": "1"})
    from weloom_pipeline.cli.app import main

    main()


if __name__ == "__main__":
    start()
