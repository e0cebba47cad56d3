"""Exact values, Q-values and policy of an MDP, with no agent."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from rltestbed.api.arguments import plain
from rltestbed.api.given_policy import policy_by_pair
from rltestbed.config.components import known_components
from rltestbed.core.errors import StudyError, under
from rltestbed.core.limits import check_limit
from rltestbed.core.plugins import blaming_plugins
from rltestbed.core.settings import Component, Count, Probability, Settings
from rltestbed.environments.building import in_natural_order, name_of
from rltestbed.environments.environment import Environment, Mdp, environment_of
from rltestbed.environments.table import Table
from rltestbed.exact.model import model_of
from rltestbed.exact.solutions import Solved, Stages, for_ever


class _Options(Settings):
    discount: Probability | None = None
    horizon: Count | None = None


def solve(
    environment: dict[str, Any] | Mdp,
    discount: float | None = None,
    horizon: int | None = None,
    policy: Any = None,
    *,
    plugins: str | PathLike | type | Iterable = (),
) -> "Solution":
    """The exact solution of an MDP, given as in a config or as an `Mdp`. It needs no start, and covers every state.

    With `horizon`, episodes end after that many steps, and `discount` defaults to 1.
    With `policy`, the values are that policy's: "uniform", or a table of actions or of their chances, by state.
    """
    options = _Options.parse(plain({"discount": discount, "horizon": horizon}))
    with blaming_plugins():
        with under("environment"):
            known = known_components(plugins)
            mdp = _mdp_of(environment, known)
            table = mdp.whole_table
        if options.discount is None and not options.horizon:
            raise StudyError("'discount' is required, or a 'horizon'")
        states, actions = _names(mdp)
    discount, model = 1.0 if options.discount is None else options.discount, model_of(table)
    with under("policy"):
        given = None if policy is None else policy_by_pair(policy, model, states, actions)
    stages = Stages(model, discount, given, options.horizon) if options.horizon else None
    try:
        solved = stages.at(0) if stages else for_ever(model, discount, given)
    except StudyError:
        if given is not None or discount < 1 or not table.start.any():
            raise
        solved = for_ever(model_of(table := mdp.table), discount, None)  # the fault may lie where no start leads
    return Solution(mdp, discount, options.horizon, 0, given is None, table, states, actions, solved, stages)


def _mdp_of(entry: Any, known: list[type[Component]]) -> Mdp:
    if isinstance(entry, dict):
        entry = environment_of(plain(entry, is_problem=True), known)
    if isinstance(entry, Mdp):
        return entry
    if isinstance(entry, Environment):
        raise StudyError("this is a bandit, and only an MDP has values to solve for")
    raise StudyError("must be an Mdp or a mapping, such as {'kind': 'gymnasium', 'id': 'FrozenLake-v1'}")


def _names(mdp: Mdp) -> tuple[list[str], list[str]]:
    """States, terminal ones included, and actions. Numbers and cells are sorted, and the rest stay as listed."""
    table, listed = mdp.whole_table, list(mdp.listing())
    states = list(dict.fromkeys([*(state for state, _ in listed), *table.states, *map(name_of, mdp.terminal_states())]))
    actions = list(dict.fromkeys([*(action for _, action in listed), *table.actions]))

    def in_order(names: list[str]) -> list[str]:
        are_numbers = all(name.replace(",", "").isdecimal() for name in names)
        return [names[i] for i in in_natural_order(names)] if are_numbers else names

    return in_order(states), in_order(actions)


def _listed(chances: dict[str, float]) -> str:
    """Chances are shown where they differ."""
    even = len(set(chances.values())) <= 1
    return ", ".join(action if even else f"{action} ({chance:.3g})" for action, chance in chances.items())


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """`values` by state, and `q` and `policy` by state and action. With a horizon, they are those of `stage`."""

    environment: Mdp
    discount: float
    horizon: int | None
    stage: int
    optimal: bool
    _table: Table
    _states: list[str]
    _actions: list[str]
    _solved: Solved
    _stages: Stages | None

    @cached_property
    def values(self) -> pd.Series:
        """A terminal state is worth 0."""
        solved = pd.Series(self._solved.v + 0.0, self._table.states).reindex(self.environment.whole_table.states)
        return solved.reindex(self._states, fill_value=0.0).rename("value").rename_axis("state")

    @cached_property
    def q(self) -> pd.DataFrame:
        """NaN where a state does not offer an action."""
        return self._by_state_and_action(self._solved.q, np.nan)

    @cached_property
    def policy(self) -> pd.DataFrame:
        """The chance of each action. Actions that tie for best share it."""
        return self._by_state_and_action(self._solved.policy, 0.0)

    @property
    def start_value(self) -> float | None:
        start = self._table.start
        return float(start[start > 0] @ self._solved.v[start > 0]) if start.any() else None

    def at(self, stage: int) -> "Solution":
        """The solution after this many steps of the horizon."""
        if not self._stages or stage not in range(self.horizon or 0):
            raise StudyError(f"a stage is from 0 to {self.horizon - 1}" if self.horizon else "there is no horizon")
        return replace(self, stage=stage, _solved=self._stages.at(stage))

    def plot(self, **options: Any) -> Any:
        """The values and the policy, on the grid if there is one. Takes `ax`, `width` and `height`."""
        from rltestbed.analysis.grids import solution_cells
        from rltestbed.figures.solutions import plot_solution

        cells = solution_cells(self.environment, self._table, self._solved.v, self._solved.policy)
        return plot_solution(self.values, self.policy, cells, **options)

    def summary(self) -> pd.DataFrame:
        """Each state's value, and the actions that the policy takes there."""
        taken: dict[str, dict[str, float]] = {}
        for (state, action), chance in zip(self._table.pair_names, self._solved.policy.tolist(), strict=True):
            if chance > 0:
                taken.setdefault(state, {})[action] = chance
        actions = [_listed(taken.get(state, {})) for state in self._states]
        return self.values.to_frame().assign(**{"best actions" if self.optimal else "actions": actions})

    def heading(self) -> str:
        parts = ["Optimal values" if self.optimal else "The policy's values", f"discount {self.discount:g}"]
        parts += [f"stage {self.stage} of a horizon of {self.horizon}"] if self.horizon else []
        start = "" if self.start_value is None or self.stage else f" From the start: {self.start_value:.7g}."
        left_out = " States that no start leads to are left out, as some have no finite value."
        return f"{', '.join(parts)}.{start}{left_out if self.values.hasnans else ''}"

    def __repr__(self) -> str:
        return f"{self.heading()}\n{self.summary()!r}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.heading())}</p>{self.summary().to_html(max_rows=40)}"

    def _by_state_and_action(self, by_pair: np.ndarray, elsewhere: float) -> pd.DataFrame:
        table = self._table
        states, actions = pd.Index(self._states, name="state"), pd.Index(self._actions, name="action")
        check_limit("values in a solution", len(table.states) * len(actions))
        cells = np.full((len(table.states), len(actions)), elsewhere)
        cells[table.state_of_pair, actions.get_indexer(table.actions)] = by_pair + 0.0
        return pd.DataFrame(cells, table.states, actions).reindex(states[states.isin(table.states)])
