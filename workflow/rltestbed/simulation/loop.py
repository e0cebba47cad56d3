"""The one loop, for every agent in every world. Time counts steps, or in an episodic task episodes."""

from typing import Any

from rltestbed.agents.schedule import EPISODE, STEP
from rltestbed.core.choice import offered

GROUP = 32  # runs that advance together, so that the processor works on one while another waits


def play(batch: Any, done: int, until: int, first_point: int) -> None:
    """Take every run from time `done` to time `until`. `first_point` is the next one on the curves."""
    agent, world, runs, memories, order = batch.agent, batch.world, batch.runs, batch.memories, batch.order
    for first in range(0, len(runs), GROUP):
        last, point = min(first + GROUP, len(runs)), first_point
        for t in range(done + 1, until + 1):
            playing = last
            while playing > first:
                for i in range(first, playing):
                    act(batch, runs[order[i]], memories[order[i]])
                for i in range(first, playing):
                    world.step(runs[order[i]])
                for i in range(first, playing):
                    observe(batch, runs[order[i]], memories[order[i]])
                playing = still_playing(runs, order, first, playing) if world.episodic else first
            if t == batch.points[point].t or t == until:
                for i in range(first, last):
                    agent.report(memories[i])
            if t == batch.points[point].t:
                for i in range(first, last):
                    world.record(runs[i], memories[i].squared_error, batch.points[point])
                point += 1


def act(batch: Any, run: Any, memory: Any) -> None:
    state = batch.world.begin_step(run)
    if batch.agent.reads_clock:
        batch.clock[STEP], batch.clock[EPISODE] = run.steps + 1, run.episodes + 1
    run.action = offered(batch.agent.act(memory, state, run.agent_rng), memory.problem.action_counts[state])


def observe(batch: Any, run: Any, memory: Any) -> None:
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
