"""Fingerprints of experiments as a study file defines them. Taking them runs none of the user's code."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rltestbed.config.study import Source
from rltestbed.core.digests import digest, file_digest

WORDS = {"title", "description", "part"}  # keys of an experiment that reach no table and no figure
SHARED = "seeds", "runs_per_seed", "plugins"  # keys of the study that reach every experiment
FILE_NAME = re.compile(
    r"(.+\.(?:py|csv|tsv|txt|npz))(:[\w.]+)?", re.IGNORECASE
)  # as in clicks.csv, or my_sarsa.py:train


def definitions(source: Source) -> dict[str, str]:
    """By experiment: its keys that reach its tables, and the files that they name. Overrides are left out."""
    experiments, found = source.data.get("experiments"), {}
    if not source.file or not isinstance(experiments, dict):
        return {}
    for name, entry in experiments.items():
        own = {k: v for k, v in entry.items() if k not in {*WORDS, "figures"}} if isinstance(entry, dict) else {}
        keys = {key: source.data.get(key) for key in SHARED if key == "plugins" or key not in own} | own
        found[name] = digest(keys, sorted(_file_digests(keys, source.file.parent)))
    return found


def _file_digests(value: object, folder: Path) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _file_digests(item, folder)
    elif isinstance(value, str) and (name := FILE_NAME.fullmatch(value)):
        with suppress(OSError, RuntimeError):  # text may only look like a path
            yield value, file_digest(folder / Path(name[1]).expanduser())
