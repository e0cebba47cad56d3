"""An MDP with a horizon, as an ordinary one whose states include the stage."""

from functools import lru_cache

import numpy as np

from rltestbed.core.limits import check_limit
from rltestbed.environments.table import END, Table


@lru_cache(maxsize=8)
def reached(table: Table, horizon: int) -> np.ndarray:
    """Whether each state can be reached at each stage."""
    check_limit("states × most actions in a state", horizon * table.offered.size)
    source, goes_on = table.state_of_pair[table.pair_of_outcome], table.to != END
    found = np.zeros((horizon, len(table.states)), bool)
    found[0] = table.start > 0
    for stage in range(1, horizon):
        found[stage, table.to[goes_on & found[stage - 1, source]]] = True
    return found


@lru_cache(maxsize=8)
def staged(table: Table, horizon: int) -> Table:
    """The reachable states, stage by stage. Every step of the last stage ends the episode."""
    found = reached(table, horizon)
    stage, state = np.nonzero(found)
    _, pair = np.nonzero(found[:, table.state_of_pair])
    stage_of_outcome, outcome = np.nonzero(found[:, table.state_of_pair[table.pair_of_outcome]])
    number = np.full((horizon + 1, len(table.states) + 1), END)  # past the last stage, and at END, it stays END
    number[stage, state] = np.arange(len(state))
    return Table(
        states=[f"{table.states[s]} @ {h}" for h, s in zip(stage, state, strict=True)],
        actions=[table.actions[each] for each in pair],
        start=np.where(stage == 0, table.start[state], 0.0),
        first_pair=np.concatenate([[0], np.cumsum(table.action_counts[state])]),
        first_outcome=np.concatenate([[0], np.cumsum(np.diff(table.first_outcome)[pair])]),
        to=number[stage_of_outcome + 1, table.to[outcome]],
        probability=table.probability[outcome],
        reward=table.reward[outcome],
        noise=table.noise[outcome],
    )
