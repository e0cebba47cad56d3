from functools import cached_property
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, Field

from rltestbed.core.errors import StudyError
from rltestbed.core.settings import Plain
from rltestbed.environments.environment import Mdp
from rltestbed.environments.table import Outcome

NOT_IN_THE_TABLE = ("fickle_passenger",)  # these act in `step` alone


def _typed(value: Any) -> Any:
    """Options have no declared types, so unquoted text is read as YAML would read it."""
    if isinstance(value, dict):
        return {str(key): _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if not isinstance(value, Plain):
        return value
    read = yaml.safe_load(value)
    try:
        return float(read) if isinstance(read, str) else read  # YAML 1.1 takes 1e-3 for text
    except ValueError:
        return read


class GymnasiumTable(Mdp):
    """Any Gymnasium environment that exposes its transition table."""

    name = "gymnasium"
    id: str
    options: Annotated[dict[str, Any], BeforeValidator(_typed)] = Field({})

    @cached_property
    def source(self) -> tuple[dict, list[float], int | None]:
        """The environment's transition table, start distribution and episode limit."""
        try:
            import gymnasium
        except ImportError:
            raise StudyError("this needs Gymnasium. Install it with: pip install gymnasium==1.4.0") from None
        try:
            made = gymnasium.make(self.id, **self.options)
        except Exception as error:
            raise StudyError(f"Gymnasium could not make '{self.id}': {error}") from None
        inner: Any = made.unwrapped
        for option in NOT_IN_THE_TABLE:
            if getattr(inner, option, False):
                raise StudyError(f"{option} is not part of the transition table of '{self.id}'")
        if not (hasattr(inner, "P") and hasattr(inner, "initial_state_distrib")):
            raise StudyError(f"'{self.id}' does not expose a transition table (P and initial_state_distrib)")
        return inner.P, list(inner.initial_state_distrib), made.spec.max_episode_steps if made.spec else None

    def starts(self) -> dict[object, float]:
        return dict(enumerate(self.source[1]))

    def actions(self, state: Any) -> dict[object, list[Outcome]]:
        return {
            int(action): [Outcome(None if ends else int(to), chance, reward) for chance, to, reward, ends in row]
            for action, row in self.source[0][state].items()
        }

    def episode_limit(self) -> int:
        return self.source[2] or super().episode_limit()

    def describe(self) -> str:
        options = ", ".join(f"{key} = {value}" for key, value in sorted(self.options.items()))
        return f"Gymnasium's {self.id}" + (f" ({options})" if options else "")
