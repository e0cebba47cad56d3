"""The one loop, for every agent in every world. Time counts steps, or in an episodic task episodes."""

from typing import Any

from rltestbed.agents.schedule import EPISODE, STEP
from rltestbed.core.choice import offered
from rltestbed.core.instructions import groups, together


def play(batch: Any, done: int, until: int, first_point: int, last_point: int, is_watched: int) -> None:
    """Take every run from time `done` to time `until`.

    The curves' points from `first_point` up to `last_point` lie between. `is_watched` says whether the tables will be
    read at the end.
    """
    agent, world, points, runs, memories = batch.agent, batch.world, batch.points, batch.runs, batch.memories
    for first in groups(len(runs), batch.group_size):
        group = together(first, batch.group_size, len(runs))
        for p in range(first_point, last_point + 1):
            start = points[p - 1].t if p > first_point else done
            end = points[p].t if p < last_point else until
            for t in range(start, end):
                if world.episodic:
                    is_under_way = True
                    while is_under_way:
                        is_under_way = step(batch, group, t)
                else:
                    step(batch, group, t)
            for i in group:
                if p < last_point or (is_watched and end > start):
                    agent.report(memories[i])
                if p < last_point:
                    world.record(i, runs[i], memories[i].squared_error, points[p])
        if is_watched:
            for i in group:
                agent.show_table(memories[i])


def step(batch: Any, group: range, t: int) -> bool:
    """A step of each run that is still at time t, and whether any is afterwards.

    All choose before any learns, so that the processor can overlap them.
    """
    runs, memories, is_under_way = batch.runs, batch.memories, False
    for i in group:
        if not batch.world.episodic or runs[i].episodes == t:
            act(batch, runs[i], memories[i])
    for i in group:
        if not batch.world.episodic or runs[i].episodes == t:
            observe(batch, runs[i], memories[i])
            is_under_way |= runs[i].episodes == t
    return is_under_way


def act(batch: Any, run: Any, memory: Any) -> None:
    set_clock(batch, run)
    state = batch.world.begin_step(run)
    run.action = offered(batch.agent.act(memory, state, run.agent_rng), memory.problem.actions_in(state))


def observe(batch: Any, run: Any, memory: Any) -> None:
    set_clock(batch, run)
    batch.world.step(run)
    ended, cut_off = run.ended, run.cut_off
    batch.agent.observe(memory, run.state, run.action, run.reward, run.next_state, ended, cut_off, run.agent_rng)


def set_clock(batch: Any, run: Any) -> None:
    if batch.agent.reads_clock:
        batch.clock[STEP], batch.clock[EPISODE] = run.steps + 1, run.episodes + 1
