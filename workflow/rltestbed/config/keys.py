"""The keys of an experiment, as they are written."""

import re
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from rltestbed.config.claims import Claim
from rltestbed.config.figures import FigureKeys
from rltestbed.core.errors import StudyError, suggest
from rltestbed.core.limits import check_limit
from rltestbed.core.settings import Count, Name, Natural, Positive, Probability, Settings, canonical, one_or_many


class _SeedCount(Settings):
    seeds: Count


def _seed_list(value: Any) -> Any:
    if type(value) is str and "," in value:  # from the command line. In a file, 1,000 could mean a thousand
        return value.split(",")
    if isinstance(value, list | tuple | range):
        return value
    try:
        count = _SeedCount.parse({"seeds": value}).seeds
    except StudyError as error:
        raise StudyError(error.message) from None
    check_limit("jobs", count)
    return list(range(count))


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is listed twice, which would count its runs twice")
    return sorted(seeds)


def _tuning_metric(value: Any) -> Any:
    return {"true": "", "yes": "", "on": "", "false": None, "no": None, "off": None}.get(canonical(value), value)


Seeds = Annotated[
    list[Annotated[Natural, Field(lt=2**32)]],
    Field(min_length=1),
    BeforeValidator(_seed_list, json_schema_input_type=int | list[int]),
    AfterValidator(_distinct),
]


class ExperimentKeys(Settings):
    title: Name | None = None
    description: Name | None = None
    part: Name | None = None
    environment: dict[Name, Any]
    agents: dict[Name, Any] = Field(min_length=1)
    steps: Count | None = None
    episodes: Count | None = None
    horizon: Count | None = None
    discount: Probability | None = None
    max_episode_steps: Annotated[Count, Field(lt=2**62)] | None = None
    seeds: Seeds | None = None
    runs_per_seed: Count | None = None
    final_fraction: float = Field(0.1, gt=0, le=1)
    record_runs: Natural = 0
    tolerance: Positive | None = None
    metric: Name | None = None
    tune: Annotated[str | None, BeforeValidator(_tuning_metric, json_schema_input_type=str | bool | dict)] = None
    vary: dict[Name, Any] = Field({})
    claims: list[Claim] = Field([])
    figures: Annotated[list[FigureKeys], BeforeValidator(one_or_many)] | None = None
    appendix: Name | None = None
    compiled: bool = True


def check_names(names: Collection[str]) -> None:
    """These become folders, on systems that may not tell upper case from lower."""
    seen: dict[str, str] = {}
    for name in names:
        if not re.fullmatch(r"\w([\w.+ -]*[\w+-])?", name) or len(name.encode()) > 100:
            allowed = "up to 100 letters, digits, spaces and _ . + -, and starts with a letter or digit"
            raise StudyError(f"a name has {allowed}. Put other text in a label or title.", name)
        if seen.setdefault(name.casefold(), name) != name:
            raise StudyError(f"differs from '{seen[name.casefold()]}' only by case", name)


def check_choice(word: str, choices: Collection[str], *keys: object) -> None:
    if word not in choices:
        raise StudyError(f"'{word}' is not known here. {suggest(word, dict.fromkeys(choices))}", *keys)
