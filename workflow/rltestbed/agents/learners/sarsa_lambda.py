from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from rltestbed.agents.algorithm import Memory, Problem
from rltestbed.agents.learner import Learner, Transition
from rltestbed.core.random import Random
from rltestbed.core.settings import Probability, canonical

UNLISTED = -1


class SarsaLambda(Learner):
    """Each error updates all recent pairs (Sutton and Barto, section 12.7). Dutch traces make it true online SARSA(λ).

    A trace includes its pair's step size. Only the pairs whose traces can still matter are listed.
    """

    name = "sarsa_lambda"
    title = "SARSA(λ)"
    on_policy = True
    draws_next_action = True
    one_step = False
    lambda_: Probability = Field(alias="lambda")
    traces: Annotated[Literal["replacing", "accumulating", "dutch"], BeforeValidator(canonical)] = "replacing"

    @property
    def accumulating(self) -> bool:
        return self.traces == "accumulating"

    @property
    def dutch(self) -> bool:
        return self.traces == "dutch"

    def memory(self, problem: Problem) -> dict[str, Any]:
        size = min(problem.states * problem.actions, problem.longest_episode)
        listed = {"listed": 0, "traced_states": np.zeros(size, np.int64), "traced_actions": np.zeros(size, np.int64)}
        places = np.full((problem.states, problem.actions), UNLISTED, np.int32)
        scale = max(problem.highest_reward, -problem.lowest_reward) or 1.0
        return listed | {"traces": np.zeros(size), "places": places, "q_old": 0.0, "reward_scale": scale}

    def learn(self, agent: Any, memory: Memory, last: Transition, rng: Random) -> None:
        here, discount = memory.states[last.state], memory.problem.discount
        q = here.q[last.action]
        q_next = 0.0 if last.ended else memory.states[last.next_state].q[last.next_action]
        error = last.reward + discount * q_next - q
        drift = q - memory.q_old if self.dutch and memory.listed else 0.0  # since it was the next pair
        alpha, place = agent.estimator.rate(here.n[last.action]), place_of(memory, last.state, last.action)
        kept = 1 - alpha if self.dutch else 1.0 if self.accumulating else 0.0
        memory.traces[place] = kept * memory.traces[place] + alpha
        if error or drift:
            for i in range(memory.listed):
                state, action = memory.traced_states[i], memory.traced_actions[i]
                old = memory.states[state].q[action]
                change = (error + drift) * memory.traces[i] - (alpha * drift if i == place else 0.0)
                memory.states[state].q[action] = old + change
                agent.changed(memory, state, action, old, last.reward)
        memory.q_old = q_next
        fade(memory, 0.0 if last.ended or last.cut_off else discount * self.lambda_)

    def updates_per_step(self, problem: Problem) -> float:
        return 1 + min(problem.states * problem.actions, problem.longest_episode, 5000) / 20


def place_of(memory: Memory, state: int, action: int) -> int:
    """The pair's place in the list, to which it is added if need be."""
    if memory.places[state, action] == UNLISTED:
        i = memory.listed
        memory.traced_states[i], memory.traced_actions[i], memory.traces[i] = state, action, 0.0
        memory.places[state, action], memory.listed = i, i + 1
    return memory.places[state, action]


def fade(memory: Memory, factor: float) -> None:
    """Multiply every trace, and unlist those too small to change their estimates in floating point."""
    smallest = 1.0
    for i in range(memory.listed):
        memory.traces[i] *= factor
        smallest = min(smallest, memory.traces[i])
    if smallest > 1e-17:
        return
    for i in range(memory.listed - 1, -1, -1):
        state, action = memory.traced_states[i], memory.traced_actions[i]
        if memory.traces[i] < 1e-290 + 1e-17 * min(abs(memory.states[state].q[action]) / memory.reward_scale, 1.0):
            memory.listed = end = memory.listed - 1
            memory.traced_states[i], memory.traced_actions[i] = memory.traced_states[end], memory.traced_actions[end]
            memory.traces[i] = memory.traces[end]
            memory.places[memory.traced_states[i], memory.traced_actions[i]] = i
            memory.places[state, action] = UNLISTED
