"""Tells a run that asks for the whole study, in the usual way, from one whose options only Snakemake can read."""

import argparse
import os


def plain_options(arguments: list[str], *also_plain: str) -> argparse.Namespace | None:
    """Its `cores` and `config`, or None. `also_plain` names more options that take one value."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    cores = os.cpu_count() or 1
    parser.add_argument("--cores", "-c", default=cores, type=lambda text: cores if text == "all" else int(text))
    parser.add_argument("--config", "-C", nargs="*", default=[])
    for option in also_plain:
        parser.add_argument(option)
    try:
        options, others = parser.parse_known_args(arguments)
    except argparse.ArgumentError:
        return None
    return None if others or os.environ.get("SNAKEMAKE_PROFILE") else options
