"""The `rltestbed` command. Each module here adds its own commands, and imports what they need only when they run."""

import argparse
import sys

from rltestbed.cli import check, init, run, solve
from rltestbed.core.errors import StudyError


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="rltestbed", description="Run studies of exploration in bandits and MDPs.")
    commands = parser.add_subparsers(dest="command", required=True)
    for module in init, run, check, solve:
        module.add_commands(commands)
    options, rest = parser.parse_known_args(arguments)
    if "rest" in options:  # a command asks for the arguments that argparse left, by set_defaults(rest=[])
        options.rest = rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        options.handle(options)
    except (StudyError, OSError) as error:
        sys.exit(f"Error: {error}")
