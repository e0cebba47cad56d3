from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from rltestbed.core.errors import StudyError, suggest
from rltestbed.core.settings import Name, Settings, one_or_many
from rltestbed.environments.environment import Mdp
from rltestbed.environments.table import Outcome, check_outcomes


class WrittenOutcome(Settings):
    model_config = ConfigDict(allow_inf_nan=True)  # refused later, by state and action
    to: Name
    probability: float = 1.0
    reward: float = 0.0
    noise: float = 0.0


def _certain(start: Any) -> Any:
    return start if isinstance(start, dict | list) else {start: 1.0}


Outcomes = Annotated[list[WrittenOutcome], BeforeValidator(one_or_many, json_schema_input_type=Any)]
Actions = Annotated[dict[Name, Outcomes], BeforeValidator(lambda actions: actions or {})]


class WrittenMdp(Mdp):
    """An MDP written out in the config."""

    name = "mdp"
    transitions: dict[Name, Actions]
    start: Annotated[dict[Name, float], BeforeValidator(_certain, json_schema_input_type=Any)]
    terminal: Annotated[list[Name], BeforeValidator(one_or_many, json_schema_input_type=Any)] = Field([])

    @model_validator(mode="after")
    def _check_states(self) -> Self:
        for state in self.terminal:
            if self.transitions.get(state):
                raise StudyError(f"state '{state}' is terminal, so it cannot have transitions")
        for state in self.start:
            if state in self.endings:
                raise StudyError(f"start: state '{state}' is terminal")
            self._check_known(state, "start")
        for state in self.transitions:
            for action, outcomes in self.actions(state).items():
                check_outcomes(state, action, outcomes)
                for outcome in outcomes:
                    self._check_known(outcome.to, f"state '{state}', action '{action}'")
        return self

    def _check_known(self, state: object, where: str) -> None:
        if state is not None and state not in self.transitions:
            hint = suggest(state, [*self.transitions, *self.terminal])
            raise StudyError(f"{where}: state '{state}' has no transitions and is not terminal. {hint}")

    @cached_property
    def endings(self) -> set[str]:
        return set(self.terminal)

    def starts(self) -> dict[Any, float]:
        return self.start

    def actions(self, state: Any) -> dict[object, list[Outcome]]:
        return {
            action: [Outcome(None if o.to in self.endings else o.to, o.probability, o.reward, o.noise) for o in row]
            for action, row in self.transitions[state].items()
        }

    def listing(self) -> Iterator[tuple[str, str]]:
        return ((state, action) for state, actions in self.transitions.items() for action in actions)

    def describe(self) -> str:
        return "An MDP written in the config"
