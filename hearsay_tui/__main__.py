"""The entry point. It imports little, so that `score` can start its worker before anything else."""

import sys
from contextlib import ExitStack


def main() -> None:
    with ExitStack() as stack:
        if sys.argv[1:2] == ["score"]:
            from hearsay_engine.workers.pool import head_start

            stack.enter_context(head_start())
        from hearsay_tui import cli

        cli.main()


if __name__ == "__main__":
    main()
