"""The one loop, for every agent in every world. Time counts steps, or in an episodic task episodes."""

from typing import Any

from rltestbed.agents.schedule import EPISODE, STEP
from rltestbed.core.choice import offered

GROUP = 32  # runs that advance together, so that the processor works on one while another waits


def play(batch: Any, done: int, until: int, first_point: int, is_watched: int) -> None:
    """Take every run from time `done` to time `until`.

    `first_point` is the next one on the curves, and `is_watched` says whether the tables will be read at the end.
    """
    agent, world, runs, memories = batch.agent, batch.world, batch.runs, batch.memories
    for first in range(0, len(runs), GROUP):
        last, point = min(first + GROUP, len(runs)), first_point
        for t in range(done + 1, until + 1):
            playing = last
            while playing > first:
                for i in range(first, playing):
                    act(batch, in_line(batch, i))
                for i in range(first, playing):
                    world.step(runs[in_line(batch, i)])
                for i in range(first, playing):
                    observe(batch, in_line(batch, i))
                playing = still_playing(runs, batch.order, first, playing) if world.episodic else first
            if t == batch.points[point].t or (t == until and is_watched):
                for i in range(first, last):
                    agent.report(memories[i])
            if t == batch.points[point].t:
                for i in range(first, last):
                    world.record(runs[i], memories[i].squared_error, batch.points[point])
                point += 1


def in_line(batch: Any, place: int) -> int:
    """The run in this place. Only episodes, which end at different times, change the order."""
    return batch.order[place] if batch.world.episodic else place


def act(batch: Any, i: int) -> None:
    run, memory = batch.runs[i], batch.memories[i]
    state = batch.world.begin_step(run)
    if batch.agent.reads_clock:
        batch.clock[STEP], batch.clock[EPISODE] = run.steps + 1, run.episodes + 1
    run.action = offered(batch.agent.act(memory, state, run.agent_rng), memory.problem.action_counts[state])


def observe(batch: Any, i: int) -> None:
    run, memory = batch.runs[i], batch.memories[i]
    if batch.agent.reads_clock:
        batch.clock[STEP], batch.clock[EPISODE] = run.steps, run.episodes + 1 - (run.ended | run.cut_off)
    batch.agent.observe(
        memory, run.state, run.action, run.reward, run.next_state, run.ended, run.cut_off, run.agent_rng
    )


def still_playing(runs: Any, order: Any, first: int, playing: int) -> int:
    """Move the runs whose episodes are over behind the others, and return where they begin."""
    for i in range(playing - 1, first - 1, -1):
        if runs[order[i]].ended | runs[order[i]].cut_off:
            playing -= 1
            order[i], order[playing] = order[playing], order[i]
    return playing
