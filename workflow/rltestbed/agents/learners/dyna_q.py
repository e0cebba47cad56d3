from typing import Any

from rltestbed.agents.algorithm import END, Memory, Problem
from rltestbed.agents.last_outcomes import NEW, draw_pairs, no_outcomes, recalled, remember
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
        return {"outcome_place": NEW, "updates": 0.0}

    def memory(self, problem: Problem) -> dict[str, Any]:
        return no_outcomes(problem, self.planning_steps)

    def learn(self, agent: Any, memory: Memory, last: Transition, rng: Random) -> None:
        state, action, reward, next_state = last.state, last.action, last.reward, END if last.ended else last.next_state
        remember(memory, state, action, reward, next_state)
        draw_pairs(memory, rng)
        for i in range(self.planning_steps):  # the real step comes first, and each lookup overlaps the update before it
            planned = recalled(memory, i)
            update(agent, memory, state, action, reward, next_state)
            state, action, reward, next_state = planned
        update(agent, memory, state, action, reward, next_state)

    def updates_per_step(self, problem: Problem) -> float:
        return 1 + self.planning_steps


def update(agent: Any, memory: Memory, state: int, action: int, reward: float, next_state: int) -> None:
    later = memory.states[max(next_state, 0)].best()
    target = reward + (0.0 if next_state == END else memory.problem.discount * later)
    agent.update(memory, state, action, target, reward)
