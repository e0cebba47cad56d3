"""Fingerprints installed libraries."""

import sys
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

from rltestbed.core.digests import digest, file_digest
from rltestbed.core.files import PACKAGE


def library_version(name: str) -> str:
    """The version behind a top-level import. Python's own modules have none, so that its version does not count."""
    if name in sys.stdlib_module_names or name == PACKAGE.name:
        return ""
    installed = next(iter(metadata.distributions(name=name)), None)
    for each in [installed] if installed else map(metadata.distribution, _distributions().get(name, [])):
        if not each.read_text("direct_url.json"):  # what is installed from a folder often keeps its version
            return each.version
    spec = PathFinder.find_spec(name)
    if not spec:
        return "missing"
    folders = spec.submodule_search_locations
    files = [file for folder in folders for file in Path(folder).rglob("*.py")] if folders else [Path(str(spec.origin))]
    return digest([file_digest(file) for file in sorted(files)])


_distributions = cache(metadata.packages_distributions)
