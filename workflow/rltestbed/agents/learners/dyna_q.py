from typing import Any

import numpy as np

from rltestbed.agents.algorithm import END, Memory, Problem
from rltestbed.agents.learner import Learner, Transition
from rltestbed.core.random import Random
from rltestbed.core.settings import Natural


class DynaQ(Learner):
    """Q-learning that also replays each pair's last outcome (Sutton and Barto, section 8.2)."""

    name = "dyna_q"
    title = "Dyna-Q"
    assumes_determinism = True
    planning_steps: Natural

    def per_action(self, initial_value: float) -> dict[str, float]:
        return {"updates": 0.0}

    def memory(self, problem: Problem) -> dict[str, Any]:
        pairs = problem.states, problem.actions
        model = {"model_reward": np.zeros(pairs), "model_next": np.zeros(pairs, np.int32)}
        states = {"visited": np.zeros(problem.states, np.int32), "visited_count": 0}
        return model | states | {"tried": np.zeros(pairs, np.int32), "tried_count": np.zeros(problem.states, np.int32)}

    def learn(self, agent: Any, memory: Memory, last: Transition, rng: Random) -> None:
        state, action = last.state, last.action
        remember(memory, state, action, last.reward, END if last.ended else last.next_state)
        for planned in range(1 + self.planning_steps):  # first the real step
            if planned:
                state = memory.visited[rng.integers(memory.visited_count)]
                action = memory.tried[state, rng.integers(memory.tried_count[state])]
            reward, next_state = memory.model_reward[state, action], memory.model_next[state, action]
            target = (
                reward if next_state == END else reward + memory.problem.discount * memory.states[next_state].best()
            )
            agent.update(memory, state, action, target, reward)

    def updates_per_step(self, problem: Problem) -> float:
        return 1 + self.planning_steps


def remember(memory: Memory, state: int, action: int, reward: float, next_state: int) -> None:
    memory.model_reward[state, action], memory.model_next[state, action] = reward, next_state
    if memory.states[state].updates[action] == 0:
        if memory.tried_count[state] == 0:
            memory.visited[memory.visited_count] = state
            memory.visited_count += 1
        memory.tried[state, memory.tried_count[state]] = action
        memory.tried_count[state] += 1
