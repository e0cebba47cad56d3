"""A whole study: the config file, with any overrides from the command line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from rltestbed.config.build import build_experiment
from rltestbed.config.components import known_components
from rltestbed.config.experiment import Experiment
from rltestbed.config.keys import Seeds, check_names
from rltestbed.config.looks import shared_looks
from rltestbed.config.reader import line_of, read_yaml
from rltestbed.core.errors import StudyError, suggest, under
from rltestbed.core.files import study_in
from rltestbed.core.limits import check_limit
from rltestbed.core.settings import Count, Name, Settings, one_or_many


def _comma_separated(value: Any) -> Any:
    return value if isinstance(value, list) else [name.strip() for name in str(value).split(",") if name.strip()]


class StudyKeys(Settings):
    title: Name = "Study report"
    description: Name = ""
    output: Annotated[Name, Field(min_length=1)] | None = None
    seeds: Seeds = Field([0, 1, 2, 3])
    runs_per_seed: Count = 500
    plugins: Annotated[list[Name], BeforeValidator(one_or_many, json_schema_input_type=str | list[str])] = Field([])
    only: Annotated[list[Name], BeforeValidator(_comma_separated, json_schema_input_type=str | list[str])] = Field([])
    parts: dict[Name, Name | None] = Field({})
    experiments: dict[Name, Any] = Field(min_length=1)


@dataclass(frozen=True)
class Source:
    """A study as it was written. Unlike a `Study`, it can be sent to another process."""

    data: dict
    overrides: dict
    file: Path | None = None

    @classmethod
    def read(cls, file: Path, overrides: dict | None = None) -> "Source":
        return cls(read_yaml(file), overrides or {}, file)

    @contextmanager
    def located(self) -> Iterator[None]:
        """Add the file and line to an error from this block."""
        try:
            yield
        except StudyError as error:
            if error.keys[:1] and error.keys[0] in self.overrides:
                raise StudyError(f"--config {error}") from None
            if not self.file:
                raise
            line = line_of(self.data, error.keys)
            raise StudyError(f"{self.file}{f', line {line}' if line else ''}: {error}") from None


@dataclass(frozen=True, eq=False)
class Study:
    source: Source
    title: str
    description: str
    output: Path
    partial: bool  # whether `only` narrows it
    experiments: dict[str, Experiment]
    parts: dict[str, str]  # the description of each part of the report, by its heading
    all_experiments: dict[str, Experiment]  # with those that `only` leaves out


def build_study(source: Source) -> Study:
    folder = source.file.parent if source.file else Path()
    with source.located(), study_in(folder):
        data = _merged(source.data, source.overrides)
        data, classes = _without_classes({key: value for key, value in data.items() if not _holds_anchors(key)})
        keys = StudyKeys.parse(data)
        with under("plugins"):
            known = known_components([*(folder / Path(plugin).expanduser() for plugin in keys.plugins), *classes])
        with under("experiments"):
            check_names(keys.experiments)
            for name in keys.experiments:
                if name.casefold() in ("summary.csv", "summary.partial.csv"):
                    raise StudyError("this is the name of the study's own summary table", name)
        for name in keys.only:
            if name not in keys.experiments:
                raise StudyError(f"there is no experiment '{name}'. {suggest(name, keys.experiments)}", "only")
        experiments = {}
        for name, entry in keys.experiments.items():
            with under("experiments", name):
                experiments[name] = build_experiment(name, entry, keys.seeds, keys.runs_per_seed, known, folder)
        used = [each.keys.part for each in experiments.values() if each.keys.part]
        for part in keys.parts:
            if part not in used:
                raise StudyError(f"no experiment has this as its part. {suggest(part, used)}", "parts", part)
        for experiment, looks in zip(experiments.values(), shared_looks(experiments.values()), strict=True):
            experiment.looks.update(looks)
        chosen = {name: each for name, each in experiments.items() if name in keys.only or not keys.only}
        check_limit("jobs", sum(each.job_count for each in chosen.values()))
        output, parts = _output(keys.output, source.file), {part: text or "" for part, text in keys.parts.items()}
        return Study(source, keys.title, keys.description, output, bool(keys.only), chosen, parts, experiments)


def _without_classes(data: dict) -> tuple[dict, list[type]]:
    """From Python, a plug-in may be a class rather than a file."""
    if not isinstance(plugins := data.get("plugins"), list):
        return data, []
    classes = [plugin for plugin in plugins if isinstance(plugin, type)]
    return data | {"plugins": [plugin for plugin in plugins if not isinstance(plugin, type)]}, classes


def _holds_anchors(key: object) -> bool:
    """As in Compose files, a top-level `x-...` is a place to define YAML anchors."""
    return str(key).startswith("x-")


def _merged(base: Any, overrides: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return overrides
    return {**base, **{key: _merged(base.get(key), value) for key, value in overrides.items()}}


def _output(given: str | None, file: Path | None) -> Path:
    """By default each study file has a folder of its own."""
    if given is None:
        given = "results" if file is None or file.stem == "config" else f"results-{file.stem}"
    if set(given) & set("{}"):
        raise StudyError("Snakemake cannot use a path that has { or }", "output")
    output = Path(os.path.expandvars(given)).expanduser()
    if blocking := next((path for path in [output, *output.parents] if path.is_file()), None):
        raise StudyError(f"{blocking} is a file, not a folder", "output")
    return output
