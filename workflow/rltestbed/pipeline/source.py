"""Finds the study that a command line asks for."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from rltestbed.config.study import Source
from rltestbed.core.errors import StudyError

TEXT_KEYS = "title", "description", "output", "configfile"


def read_source(files: Iterable[Path], overrides: dict, default: Path = Path("config.yaml")) -> Source:
    overrides = dict(overrides)
    files = [Path(str(overrides.pop("configfile")))] if "configfile" in overrides else list(files)
    if len(files) > 1:
        raise StudyError("give one --configfile, as a study is never merged with another")
    file = files[0] if files else Path("config.yaml") if Path("config.yaml").exists() else default
    return Source.read(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file, overrides)


def overrides_of(entries: Iterable[str]) -> dict[str, Any]:
    """The entries of --config as they were typed. Snakemake's own reading would turn `2027.10` into `2027.1`."""
    overrides: dict[str, Any] = {}
    for entry in entries:
        key, equals, text = entry.partition("=")
        if not equals:
            raise StudyError(f"--config takes KEY=VALUE, not '{entry}'")
        if isinstance(overrides.get(key), dict):
            raise StudyError(f"--config {key} is given twice. Put both in one mapping.")
        overrides[key] = _value(key, text)
    return overrides


def _value(key: str, text: str) -> Any:
    if key not in TEXT_KEYS or text.startswith(("'", '"')):  # a profile quotes text that looks like a number
        with suppress(yaml.YAMLError):
            return yaml.load(text, yaml.BaseLoader)
    return text or None
