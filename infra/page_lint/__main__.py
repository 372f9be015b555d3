"""Checks the pages' scripts, as one step of `./run lint`: `python -m page_lint [--fix]`."""

import argparse
import logging
import sys

from page_lint.checks import STATIC, find_faults, unchecked_scripts
from trapnest.errors import TrapnestError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m page_lint", description=__doc__)
    parser.add_argument("--fix", action="store_true", help="let Biome format the scripts and make its safe fixes")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        faults = find_faults(STATIC, unchecked_scripts(), fix=arguments.fix)
    except TrapnestError as error:
        sys.exit(str(error))
    if faults:
        sys.exit("\n".join(faults))
    print("The pages' scripts pass Biome and tsc.")


if __name__ == "__main__":
    main()
