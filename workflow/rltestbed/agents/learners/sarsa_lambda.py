from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from rltestbed.agents.algorithm import END, Memory, Problem
from rltestbed.agents.learner import Learner, Transition
from rltestbed.agents.traces import (
    add_along_traces,
    apply_to_pair,
    apply_to_state,
    fade_traces,
    no_traces,
    note_other_change,
    set_trace,
    show_estimates,
    trace_of,
)
from rltestbed.core.random import Random
from rltestbed.core.settings import Probability, canonical


class SarsaLambda(Learner):
    """Each error updates all recent pairs (Sutton and Barto, section 12.7). Dutch traces make it true online SARSA(λ).

    A trace includes its pair's step size.
    """

    name = "sarsa_lambda"
    title = "SARSA(λ)"
    on_policy = True
    draws_next_action = True
    one_step = False
    puts_off_updates = True
    lambda_: Probability = Field(alias="lambda")
    traces: Annotated[Literal["replacing", "accumulating", "dutch"], BeforeValidator(canonical)] = "replacing"

    @property
    def accumulating(self) -> bool:
        return self.traces == "accumulating"

    @property
    def dutch(self) -> bool:
        return self.traces == "dutch"

    def per_action(self, initial_value: float) -> dict[str, float]:
        return {"trace": 0.0, "trace_mark": 0.0, "shown_q": initial_value}

    def memory(self, problem: Problem) -> dict[str, Any]:
        return no_traces(problem) | {"q_old": 0.0}

    def learn(self, agent: Any, memory: Memory, last: Transition, rng: Random) -> None:
        state, action, discount = last.state, last.action, memory.problem.discount
        apply_to_pair(agent, memory, state, action)
        here = memory.states[state]
        q, alpha = here.q[action], agent.estimator.rate(here.n[action])
        q_next = 0.0 if last.ended else memory.states[last.next_state].q[last.next_action]
        error = last.reward + discount * q_next - q
        if self.dutch and memory.trace_squares:  # allow for how far q has moved since it was the next pair's
            error += q - memory.q_old
            here.q[action] -= alpha * (q - memory.q_old)
            agent.changed(memory, state, action, q, last.reward)
        memory.q_old = q_next
        kept = 1 - alpha if self.dutch else 1.0 if self.accumulating else 0.0
        set_trace(memory, state, action, kept * trace_of(memory, state, action) + alpha)
        add_along_traces(memory, error)
        is_over = last.ended | last.cut_off
        fade_traces(agent, memory, 0.0 if is_over else discount * self.lambda_, END if is_over else last.next_state)

    def catch_up(self, agent: Any, memory: Memory, state: int) -> None:
        apply_to_state(agent, memory, state)

    def after_change(self, memory: Memory, state: int, action: int, change: float) -> None:
        note_other_change(memory, state, action, change)

    def show_table(self, memory: Memory) -> None:
        show_estimates(memory)

    def updates_per_step(self, problem: Problem) -> float:
        return 3
