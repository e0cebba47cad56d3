"""The interface of a temporal-difference learner. A one-step learner is its bootstrap target."""

from typing import Any, ClassVar, NamedTuple

from rltestbed.agents.algorithm import Memory, Problem
from rltestbed.agents.estimator import Estimator
from rltestbed.agents.rule import Rule
from rltestbed.agents.state import State
from rltestbed.core.random import Random
from rltestbed.core.settings import Component


class Step(NamedTuple):
    state: State
    action: int
    reward: float
    ended: bool  # a cut-off is not an ending. After an ending, the two fields below mean nothing
    next_state: State
    next_action: int  # drawn only for a learner that `draws_next_action`
    discount: float


class Transition(NamedTuple):
    """A step with its states by number, for a learner that keeps more than the last one."""

    state: int
    action: int
    reward: float
    next_state: int
    next_action: int
    ended: bool
    cut_off: bool


class Learner(Component):
    """Define `bootstrap`. Fields are the learner's settings."""

    title: ClassVar[str] = ""  # for labels, if not the name
    on_policy: ClassVar[bool | None] = False  # its limit is its own rule's values, rather than Q*. None declares none
    draws_next_action: ClassVar[bool] = False  # before the update, and then takes that action
    needs_probabilities: ClassVar[bool] = False
    one_step: ClassVar[bool] = True
    assumes_determinism: ClassVar[bool] = False
    puts_off_updates: ClassVar[bool] = False  # and so defines `catch_up` and `show_table`

    def per_action(self, initial_value: float) -> dict[str, float]:
        """Numbers to keep for each action, as `state.<name>[a]`, with their first values."""
        return {}

    def memory(self, problem: Problem) -> dict[str, Any]:
        """What `learn` keeps through a run, as `memory.<name>`."""
        return {}

    def bootstrap(self, step: Step, rule: Rule, rng: Random) -> float:
        """The estimated value of the next state."""
        raise NotImplementedError

    def update(self, step: Step, rule: Rule, estimator: Estimator, rng: Random) -> None:
        target = step.reward
        if not step.ended:
            target += step.discount * self.bootstrap(step, rule, rng)
        estimator.update(step.state.q, step.state.n, step.state.tally, step.action, target)

    def learn(self, agent: Any, memory: Memory, last: Transition, rng: Random) -> None:
        here, there = memory.states[last.state], memory.states[last.next_state]
        step = Step(here, last.action, last.reward, last.ended, there, last.next_action, memory.problem.discount)
        old = here.q[last.action]
        self.update(step, agent.rule, agent.estimator, rng)
        agent.changed(memory, last.state, last.action, old, last.reward)

    def catch_up(self, agent: Any, memory: Memory, state: int) -> None:
        """Make any updates that it has put off, as this state's estimates are about to be read."""

    def show_table(self, memory: Memory) -> None:
        """Write what each estimate would then be into a row `shown_q`, as the table is about to be read."""

    def after_change(self, memory: Memory, state: int, action: int, change: float) -> None:
        """Called when an estimate has changed, other than by catching up."""

    def updates_per_step(self, problem: Problem) -> float:
        return 1
