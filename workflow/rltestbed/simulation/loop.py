"""The one loop, for every agent in every world. Time counts steps, or in an episodic task episodes."""

from typing import Any

from rltestbed.agents.schedule import EPISODE, STEP
from rltestbed.core.choice import offered

SIDE_BY_SIDE = 16  # runs take turns, so that the processor works on one while another waits


def play(batch: Any, done: int, until: int, next_point: int) -> None:
    """Take every run from time `done` to time `until`. `next_point` is the next one on the curves."""
    agent, world = batch.agent, batch.world
    for first in range(0, len(batch.runs), SIDE_BY_SIDE):
        point = next_point
        for t in range(done + 1, until + 1):
            is_recorded = t == batch.points[point].t
            for i in range(first, min(first + SIDE_BY_SIDE, len(batch.runs))):
                run, memory = batch.runs[i], batch.memories[i]
                while True:
                    batch.clock[STEP], batch.clock[EPISODE] = run.steps + 1, run.episodes + 1
                    state = world.present_state(run)
                    action = offered(agent.act(memory, state, run.agent_rng), memory.problem.action_counts[state])
                    reward, next_state, ended, cut_off = world.step(run, action)
                    agent.observe(memory, state, action, reward, next_state, ended, cut_off, run.agent_rng)
                    if ended or cut_off or not world.episodic:
                        break
                if is_recorded or t == until:
                    agent.report(memory)
                if is_recorded:
                    world.record(run, memory.squared_error, batch.points[point])
            point += is_recorded
