import math
from functools import cached_property
from os import PathLike
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from rltestbed.core.errors import StudyError, under
from rltestbed.core.limits import check_limit
from rltestbed.core.random import Random
from rltestbed.core.settings import Name, one_or_many
from rltestbed.environments.environment import Bandit, Walk, settings_may_hide_methods
from rltestbed.environments.kinds.bernoulli_bandit import bernoulli_rate

with settings_may_hide_methods():

    class DataBandit(Bandit):
        """A pull draws one of the values that were observed for its arm, or replays them in order."""

        name = "data_bandit"
        means: list[float] = Field([], exclude=True)
        data: Any = Field(exclude=True)
        arms: Annotated[list[Name], BeforeValidator(one_or_many, json_schema_input_type=str | list[str])] = Field([])
        arm: Name | None = None
        reward: Name | None = None  # type: ignore[assignment]
        replay: bool = False

        @model_validator(mode="before")
        @classmethod
        def _means_come_from_the_data(cls, keys: Any) -> Any:
            if isinstance(keys, dict) and (given := {"means", "changes"} & set(keys)):
                raise StudyError("does not apply, as the means are those of the data", min(given))
            return keys

        @model_validator(mode="after")
        def _load_now(self) -> Self:
            if (self.arm is None) != (self.reward is None):
                raise StudyError("'arm' and 'reward' go together: they name two columns of a log")
            if self.replay and self.arm:
                raise StudyError("needs a column for each arm, as a log does not say what the others paid", "replay")
            check_limit("arms", len(self._observed))  # files are found only while the study is being read
            return self

        @cached_property
        def _observed(self) -> dict[str, np.ndarray]:
            from rltestbed.environments.observations import read_columns, read_log  # it imports PyArrow

            with under("data"):
                if self.arm and self.reward:
                    observed = read_log(self.data, self.arm, self.reward, self.arms)
                else:
                    observed = read_columns(self.data, self.arms, complete=self.replay)
            return {arm: values if self.replay else np.sort(values) for arm, values in observed.items()}

        @cached_property
        def values(self) -> np.ndarray:
            return np.concatenate(list(self._observed.values())) + 0.0  # -0.0 becomes 0.0

        @cached_property
        def first_value(self) -> np.ndarray:
            return np.cumsum([0, *map(len, self._observed.values())], dtype=np.int64)

        def arrays(self) -> dict[str, np.ndarray]:
            return {"values": self.values, "first_value": self.first_value}

        def pull(self, arm: int, mean: float, t: int, rng: Random) -> float:
            first, end = self.first_value[arm], self.first_value[arm + 1]
            return self.values[first + (t - 1 if self.replay else rng.integers(end - first))]

        @cached_property
        def _means(self) -> list[float]:
            return [math.fsum(values) / len(values) for values in self._observed.values()]

        def opening(self) -> Walk:
            return Walk(1, self._means, 0.0, 0.0)

        def arm_names(self) -> list[str]:
            return list(self._observed)

        def pulls_are_independent(self) -> bool:
            return not self.replay

        def pays_binary(self) -> bool:
            return bool(((self.values == 0) | (self.values == 1)).all())

        def reward_range(self) -> tuple[float, float]:
            return float(self.values.min()), float(self.values.max())

        def check_length(self, steps: int) -> None:
            if self.replay and steps > (rows := self.first_value[1]):
                raise StudyError(f"there are only {rows:,} rows to replay, for {steps:,} steps", "replay")

        def lai_robbins_rate(self) -> float | None:
            return bernoulli_rate(self._means) if self.pays_binary() and not self.replay else None

        def recorded(self) -> dict[str, Any]:
            return super().recorded() | {"data": self._source(), "data_digest": self.identity()}

        def describe(self) -> str:
            verb = "replayed row by row" if self.replay else "drawn"
            caveat = ". Regret is by each arm's mean over all its rows, played or not" if self.replay else ""
            return f"rewards {verb} from the {len(self.values):,} values in {self._source()}{caveat}"

        def _source(self) -> str:
            return str(self.data) if isinstance(self.data, str | PathLike) else "a table"
