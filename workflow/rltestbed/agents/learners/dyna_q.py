from typing import Any

import numpy as np

from rltestbed.agents.algorithm import END, Memory, Problem
from rltestbed.agents.learner import Learner, Transition
from rltestbed.core.random import Random
from rltestbed.core.records import Records
from rltestbed.core.settings import Natural

NEW = -1


class DynaQ(Learner):
    """Q-learning that also replays each pair's last outcome (Sutton and Barto, section 8.2)."""

    name = "dyna_q"
    title = "Dyna-Q"
    assumes_determinism = True
    planning_steps: Natural

    def per_action(self, initial_value: float) -> dict[str, float]:
        return {"updates": 0.0}

    def memory(self, problem: Problem) -> dict[str, Any]:
        """The model has a row for each state, in the order of their first visits, and in it the actions tried."""
        outcome = {"state": 0, "action": 0, "next_state": 0, "reward": 0.0}
        model = {"model": Records(object, outcome, problem.states * problem.actions), "rows": 0}
        places = {"row_of": np.full(problem.states, NEW), "place_of": np.full((problem.states, problem.actions), NEW)}
        return model | places | {"tried": np.zeros(problem.states)}

    def learn(self, agent: Any, memory: Memory, last: Transition, rng: Random) -> None:
        place = remember(memory, last)  # the real step comes first
        for _ in range(self.planning_steps):
            outcome, place = memory.model[place], drawn_place(memory, rng)
            replay(agent, memory, outcome)
        replay(agent, memory, memory.model[place])

    def updates_per_step(self, problem: Problem) -> float:
        return 1 + self.planning_steps


def replay(agent: Any, memory: Memory, outcome: Any) -> None:
    later = memory.states[max(outcome.next_state, 0)].best()
    target = outcome.reward + (0.0 if outcome.next_state == END else memory.problem.discount * later)
    agent.update(memory, outcome.state, outcome.action, target, outcome.reward)


def drawn_place(memory: Memory, rng: Random) -> int:
    u = rng.random() * memory.rows  # its whole part picks a state, and its fraction an action
    row = int(u)
    return row * memory.problem.actions + int((u - row) * memory.tried[row])


def remember(memory: Memory, last: Transition) -> int:
    state, action = last.state, last.action
    if memory.place_of[state, action] == NEW:
        if memory.row_of[state] == NEW:
            memory.row_of[state] = memory.rows
            memory.rows += 1
        row = memory.row_of[state]
        memory.place_of[state, action] = place = row * memory.problem.actions + int(memory.tried[row])
        memory.model[place].state, memory.model[place].action = state, action
        memory.tried[row] += 1
    outcome = memory.model[memory.place_of[state, action]]
    outcome.next_state, outcome.reward = END if last.ended else last.next_state, last.reward
    return memory.place_of[state, action]
