"""The temporal-difference loop, over steps or episodes. A tick is a step, or in an episodic task an episode."""

import math
from typing import Any

import numpy as np

from rltestbed.agents.learner import Step
from rltestbed.core.instructions import prefetch, unsigned
from rltestbed.environments.table import END
from rltestbed.simulation.curves import accumulate
from rltestbed.simulation.lanes import count, swap
from rltestbed.simulation.records import layout

REWARD, OPTIMAL, Q_ERROR, GAIN, FIRST_OPTIMAL = range(5)
CERTAIN = 2.0**63  # chances are whole numbers up to this, which are quicker to compare

MOST_FEW = 4  # outcomes

# `onward` is where the next state's outcomes begin, or END.
OUTCOME_FIELDS: list[tuple] = [("chance_before", np.uint64), ("to", np.int32), ("onward", np.int32), ("reward", float)]
PAIR = layout([("first", np.int32), ("count", np.int32), ("optimal_q", float), ("is_optimal", float)])

RUN_FIELDS: list[tuple] = [(name, np.int64) for name in ("home", "clock", "cut_offs")]  # its states start at `home`
RUN_FIELDS += [(name, np.int64) for name in ("state", "action", "pair", "next_state", "next_action", "ended")]
RUN_FIELDS += [("luck", np.uint64)]
RUN_FIELDS += [(name, float) for name in ("reward", "hit", "error_before", "error_after", "squared_error")]
RUN_FIELDS += [(name, float) for name in ("gain", "hits", "first_hit", "length")]  # of the present tick
RUN_FIELDS += [(name, float) for name in ("total_reward", "total_optimal", "total_first_optimal", "steps")]


def learn(
    done: int,
    until: int,
    times: np.ndarray,
    point: int,
    sums: np.ndarray,
    opening: bool,
    runs: np.ndarray,
    states: np.ndarray,
    agent: Any,
    task: Any,
    pairs: np.ndarray,
    outcomes: np.ndarray,
) -> int:
    everyone = range(count(runs))
    for t in range(done + 1, until + 1):
        for i in everyone:
            if runs[i].clock == 0:
                begin_episode(runs[i], states, agent, task, outcomes)
        going = count(runs)
        while going:
            step(runs, going, states, agent, task, pairs, outcomes)
            going = put_going_first(runs, going) if task.episodic else 0
        for i in everyone:
            close_tick(runs[i], task)
        if t == times[point]:
            for i in everyone:
                observe(runs[i], task, t)
            accumulate(sums[point], runs, opening)
            point += 1
    return point


def step(
    runs: np.ndarray, going: int, states: np.ndarray, agent: Any, task: Any, pairs: np.ndarray, outcomes: np.ndarray
) -> None:
    """Each pass over the runs has one job, so that a job that cannot be vectorised holds back no other."""
    active = range(min(going, count(runs)))
    if not agent.learner.draws_next_action:
        for i in active:
            runs[i].action = agent.choose(states[runs[i].home + runs[i].state], runs[i].agent_rng)
    for i in active:
        runs[i].pair = runs[i].state * task.most_actions + runs[i].action
        if task.few_outcomes > 1:
            runs[i].luck = luck(runs[i])
    for i in active:
        act(runs[i], states, agent, task, pairs, outcomes)
    if agent.learner.draws_next_action:  # before the update, but with the present action counted
        for i in active:
            if agent.vectorises or not runs[i].ended:  # a spare choice costs less than a branch
                runs[i].next_action = agent.choose(states[runs[i].home + runs[i].next_state], runs[i].agent_rng)
    for i in active:
        update(runs[i], states, agent, task, pairs)
    for i in active:
        move_on(runs[i], task)


def luck(run: Any) -> np.uint64:
    """Uniform below `CERTAIN`."""
    return run.world_rng.bits() >> np.uint64(1)


def draw(outcomes: np.ndarray, first: int, count: int, few: int, luck: np.uint64) -> Any:
    """One of `count` outcomes. Bisect their cumulative chances down to a `few`, and test those all at once."""
    while count > few:
        half = count >> 1
        later = outcomes[first + half].chance_before <= luck
        first, count = first + half * later, count - half if later else half
    passed = 0
    for j in range(1, few):
        passed += (j < count) & (outcomes[first + j].chance_before <= luck)
    return outcomes[first + passed]


def begin_episode(run: Any, states: np.ndarray, agent: Any, task: Any, outcomes: np.ndarray) -> None:
    run.state = draw(outcomes, 0, task.starts, 1, luck(run)).to
    if agent.learner.draws_next_action:
        run.action = agent.choose(states[run.home + run.state], run.agent_rng)


def act(run: Any, states: np.ndarray, agent: Any, task: Any, pairs: np.ndarray, outcomes: np.ndarray) -> None:
    """Take the chosen action, and see what comes of it."""
    pair = pairs[run.pair]
    outcome = draw(outcomes, pair.first, pair.count, task.few_outcomes, run.luck)
    run.next_state, run.ended, run.reward, run.hit = outcome.to, outcome.onward == END, outcome.reward, pair.is_optimal
    if task.noisy and outcome.noise:
        run.reward += outcome.noise * run.reward_rng.normal()
    if task.large:
        fetch_ahead(states[run.home + run.next_state], outcome, task, pairs, outcomes)
    agent.take(states[run.home + run.state], unsigned(run.action))


def fetch_ahead(state: Any, outcome: Any, task: Any, pairs: np.ndarray, outcomes: np.ndarray) -> None:
    """Ask at once for all that the next step may read, or each cache miss would wait for the one before."""
    prefetch(state)
    for j in range(1, min(task.most_actions, 8) + 1, 2):
        prefetch(pairs[outcome.to * task.most_actions + j])
    for j in range(0, min(task.most_actions * task.few_outcomes, 16) + 1, 2):
        prefetch(outcomes[outcome.onward + j])


def update(run: Any, states: np.ndarray, agent: Any, task: Any, pairs: np.ndarray) -> None:
    state, next_state = states[run.home + run.state], states[run.home + run.next_state]
    action, next_action = unsigned(run.action), unsigned(run.next_action)
    optimal_q = pairs[run.pair].optimal_q
    run.error_before = state.q[action] - optimal_q
    taken = Step(state, action, run.reward, run.ended != 0, next_state, next_action, task.discount)
    agent.learner.update(taken, agent.rule, agent.estimator, run.agent_rng)
    state.note_change(action)
    agent.rule.after_update(state, action, run.reward)
    run.error_after = state.q[action] - optimal_q


def move_on(run: Any, task: Any) -> None:
    """Count the step."""
    run.squared_error += run.error_after**2 - run.error_before**2
    if task.episodic and run.clock > 0:
        run.gain, run.hits, run.length = run.gain + run.reward, run.hits + run.hit, run.length + 1
    else:
        run.gain, run.hits, run.length, run.first_hit = run.reward, run.hit, 1, run.hit
    cut_off = (run.clock + 1 == task.cut_off) & (run.ended == 0)
    run.cut_offs += cut_off
    run.state, run.action = run.next_state, run.next_action
    run.clock = 0 if cut_off | (run.ended != 0) else run.clock + 1


def put_going_first(runs: np.ndarray, last: int) -> int:
    """Of the runs before `last`, bring those still in their episodes to the front. Returns how many they are."""
    going = 0
    for i in range(last):
        going += runs[i].clock > 0
    for i in range(going if going < last else 0):
        if runs[i].clock == 0:
            last -= 1
            while runs[last].clock == 0:
                last -= 1
            swap(runs, i, last)
    return going


def close_tick(run: Any, task: Any) -> None:
    run.total_reward += run.gain
    run.total_optimal += run.hits
    run.steps += run.length
    if task.episodic:
        run.total_first_optimal += run.first_hit


def observe(run: Any, task: Any, t: int) -> None:
    """The curves' values at this tick."""
    length = run.length if task.episodic else 1.0
    run.now[REWARD], run.now[OPTIMAL] = run.gain / length, run.hits / length
    run.now[Q_ERROR] = math.sqrt(max(run.squared_error, 0.0) * task.per_pair)
    run.now[GAIN] = run.gain if task.episodic else run.total_reward * (1 / t)
    if task.episodic:
        run.now[FIRST_OPTIMAL] = run.first_hit
