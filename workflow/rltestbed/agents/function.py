"""A plain function as an agent: `train(env, ...)`, with a loop of its own."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from rltestbed.agents.algorithm import Algorithm, Problem
from rltestbed.core.errors import StudyError, suggest

HOW_TO_REPEAT = (
    "Give it a `seed` or an `rng` parameter, and draw from that: np.random.default_rng() with no seed differs each "
    "time. Make its table inside it, as a global one carries over from run to run."
)
FILLED_IN = "episodes", "steps", "discount", "seed", "rng"


class FunctionAgent(Algorithm):
    python: str  # its name, for people
    function: Callable
    learner_name: str | None = None  # what it is meant to be
    arguments: dict[str, Any]

    def call(self, env: Any, episodes: int, steps: int, discount: float, seed: int) -> Any:
        env.action_space.seed(seed)
        known = zip(FILLED_IN, (episodes, steps, discount, seed, np.random.default_rng([seed, 1])), strict=True)
        filled = {name: value for name, value in known if name in self._parameters()}
        return self.function(env, **filled | copy.deepcopy(self.arguments))

    def is_given(self, name: str) -> bool:
        """Whether this parameter is filled in for it."""
        return name in self._parameters() and name not in self.arguments

    def check_arguments(self) -> None:
        parameters = self._parameters()
        named = {
            name: each for name, each in parameters.items() if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        }
        if not inspect.signature(self.function).parameters:
            raise StudyError(f"{self.python} must take the environment as its first argument", "python")
        for key in self.arguments:
            if key not in named and not any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
                raise StudyError(
                    f"{self.python} has no such parameter. {suggest(key, [*named, 'learner', 'label'])}", key
                )
        for name, each in named.items():
            if each.default is each.empty and name not in (*self.arguments, *FILLED_IN):
                raise StudyError(f"'{name}' is required, as {self.python} has no default for it")

    def _parameters(self) -> dict[str, inspect.Parameter]:
        """Those after the environment."""
        return dict(list(inspect.signature(self.function).parameters.items())[1:])

    def settings(self) -> dict[str, Any]:
        return {
            "python": self.python,
            **({"learner": self.learner_name} if self.learner_name else {}),
            **self.arguments,
        }

    def parts(self) -> list[Any]:
        return [self.function]

    def is_checked(self) -> bool:
        return True

    def seconds_per_step(self, problem: Problem) -> float:
        return 1e-4
