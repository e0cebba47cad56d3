"""The one loop, for every agent in every world. Time counts steps, or in an episodic task episodes."""

from typing import Any

from rltestbed.agents.schedule import EPISODE, STEP
from rltestbed.core.choice import offered
from rltestbed.core.instructions import together


def play(batch: Any, done: int, until: int, first_point: int, last_point: int, is_watched: int) -> None:
    """Take every run from time `done` to time `until`.

    The curves' points from `first_point` up to `last_point` lie between. `is_watched` says whether the tables will be
    read at the end.
    """
    agent, world, points, runs, memories = batch.agent, batch.world, batch.points, batch.runs, batch.memories
    for i in together(len(runs), batch.lanes):
        run, memory = runs[i], memories[i]
        for p in range(first_point, last_point + 1):
            start = points[p - 1].t if p > first_point else done
            end = points[p].t if p < last_point else until
            for _ in range(start, end):
                if world.episodic:
                    is_over = False
                    while not is_over:
                        step(batch, run, memory)
                        is_over = run.ended | run.cut_off
                else:
                    step(batch, run, memory)
            if p < last_point or (is_watched and end > start):
                agent.report(memory)
            if p < last_point:
                world.record(i, run, memory.squared_error, points[p])


def step(batch: Any, run: Any, memory: Any) -> None:
    agent, world = batch.agent, batch.world
    state = world.begin_step(run)
    if agent.reads_clock:
        batch.clock[STEP], batch.clock[EPISODE] = run.steps + 1, run.episodes + 1
    run.action = offered(agent.act(memory, state, run.agent_rng), memory.problem.actions_in(state))
    world.step(run)
    agent.observe(memory, state, run.action, run.reward, run.next_state, run.ended, run.cut_off, run.agent_rng)
