"""The usual agent on an MDP: a learner supplies the targets."""

from typing import Any

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.agents.algorithm import Memory, Problem
from rltestbed.agents.learner import Learner, Transition
from rltestbed.core.instructions import checking
from rltestbed.core.random import Random
from rltestbed.core.records import Records

NOT_DRAWN = -1


class MdpAgent(Agent):
    learner: Learner

    def memory(self, problem: Problem) -> dict[str, Any]:
        noted = np.full((problem.states * bool(self.plugin_files()), problem.actions), self.estimator.initial_value)
        own = {"states": self.fresh_states(problem), "next_action": NOT_DRAWN, "noted_q": noted}
        return own | self.learner.memory(problem)

    def act(self, memory: Memory, state: int, rng: Random) -> int:
        if self.learner.draws_next_action and memory.next_action != NOT_DRAWN:
            return memory.next_action
        self.learner.catch_up(self, memory, state)
        return self.choose(memory.states[state], rng)

    def observe(
        self,
        memory: Memory,
        state: int,
        action: int,
        reward: float,
        next_state: int,
        ended: bool,
        cut_off: bool,
        rng: Random,
    ) -> None:
        self.count(memory.states[state], action)
        next_state, next_action = state if ended else next_state, 0
        if self.learner.draws_next_action:  # before the update, but with the present action counted
            self.learner.catch_up(self, memory, next_state)  # after an ending too, as all lanes together are quicker
            if not ended:
                next_action = self.choose(memory.states[next_state], rng)
            memory.next_action = NOT_DRAWN if ended or cut_off else next_action
        transition = Transition(state, action, reward, next_state, next_action, ended, cut_off)
        self.learner.learn(self, memory, transition, rng)
        self.note_strays(memory, state)
        self.note_strays(memory, next_state)

    def show_table(self, memory: Memory) -> None:
        self.learner.show_table(memory)

    def q_tables(self, memories: Records) -> np.ndarray:
        return _stacked_rows(memories, "shown_q" if self.learner.puts_off_updates else "q")

    def visits(self, memories: Records) -> np.ndarray:
        return _stacked_rows(memories, "n")

    def update(self, memory: Memory, state: int, action: int, target: float, reward: float) -> None:
        """Move one estimate towards a target, for a learner that counts its own `updates`."""
        row = memory.states[state]
        old = row.q[action]
        if self.estimator.step_size.varies:
            row.updates[action] += 1
        self.estimator.update(row.q, row.updates, row.tally, action, target)
        self.changed(memory, state, action, old, reward)

    def changed(self, memory: Memory, state: int, action: int, old: float, reward: float) -> None:
        """Tell all who keep something that depends on this estimate."""
        row = memory.states[state]
        row.note_change(action)
        self.rule.after_update(row, action, reward)
        self.note_change(memory, state, action, memory.noted_q[state, action] if checking() else old)
        self.note_strays(memory, state)

    def caught_up(self, memory: Memory, state: int, action: int, change: float) -> None:
        """The same for an update that the learner had put off, and has already counted in the distance from Q*."""
        row = memory.states[state]
        if change:
            row.note_change(action)
            self.rule.after_update(row, action, 0.0)
            if checking():
                memory.noted_q[state, action] += change

    def note_change(self, memory: Memory, state: int, action: int, old: float) -> None:
        new = memory.states[state].q[action]
        memory.note_change(state, action, old, new)
        self.learner.after_change(memory, state, action, new - old)
        if checking():
            memory.noted_q[state, action] = new

    def note_strays(self, memory: Memory, state: int) -> None:
        """A rule or learner of the user's may change any estimate of a state that it is given."""
        if checking():
            self.learner.catch_up(self, memory, state)
            q, noted = memory.states[state].q, memory.noted_q[state]
            for a in range(len(q)):
                if q[a] != noted[a]:
                    self.note_change(memory, state, a, noted[a])


def _stacked_rows(memories: Records, name: str) -> np.ndarray:
    """One row of every state, as runs × states × actions."""
    rows = memories["states"][name]
    copied = rows.view(f"V{rows[0].nbytes}").copy()  # a row at a time, which is several times quicker
    return copied.view(float).reshape(len(memories), -1, rows.shape[1])
