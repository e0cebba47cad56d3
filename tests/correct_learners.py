"""Correct learners, in the styles in which people write them. Each is (what it is, its function, α, γ)."""

import math
import random
from collections import defaultdict

import numpy as np
import pandas as pd

CORRECT = {}


def correct(learner, step_size=0.1, discount=0.9):
    def register(function):
        CORRECT[function.__name__] = (learner, function, step_size, discount)
        return function

    return register


def zeros(env, dtype=float):
    return np.zeros((env.observation_space.n, env.action_space.n), dtype)


def pick(row, epsilon):
    if random.random() < epsilon:
        return random.randrange(len(row))
    best = max(row)
    return random.choice([a for a, value in enumerate(row) if value == best])


def transitions(env, episodes, choose):
    """For learners that need no next action."""
    for episode in range(episodes):
        s, done = env.reset()[0], False
        while not done:
            a = choose(s, episode)
            s2, r, terminated, truncated, _ = env.step(a)
            yield episode, s, a, r, s2, terminated
            s, done = s2, terminated or truncated


@correct("sarsa")
def textbook(env):
    Q = zeros(env)
    for _ in range(500):
        s, _ = env.reset()
        a = pick(Q[s], 0.1)
        while True:
            s2, r, terminated, truncated, _ = env.step(a)
            a2 = pick(Q[s2], 0.1)
            Q[s, a] += 0.1 * (r + 0.9 * Q[s2, a2] * (not terminated) - Q[s, a])
            if terminated or truncated:
                break
            s, a = s2, a2
    return Q


@correct("q_learning", 0.3, 0.99)
def blended_in_single_precision(env):
    Q, rng = zeros(env, np.float32), np.random.default_rng()

    def choose(s, _):
        return env.action_space.sample() if rng.random() < 0.2 else int(Q[s].argmax())

    for _, s, a, r, s2, terminated in transitions(env, 1_000_000, choose):
        Q[s, a] = (1 - 0.3) * Q[s, a] + 0.3 * (r + (0 if terminated else 0.99 * Q[s2].max()))
    return Q


@correct("q_learning", 0.5, 1.0)
def defaultdict_of_rows(env):
    Q = defaultdict(lambda: np.zeros(env.action_space.n))
    for _, s, a, r, s2, _ in transitions(env, 300, lambda s, _: pick(Q[s], 0.1)):
        Q[s][a] += 0.5 * (r + max(Q[s2]) - Q[s][a])
    return Q, []


@correct("q_learning", 0.2)
def dict_of_pairs_with_an_optimistic_default(env):
    Q, actions = {}, range(env.action_space.n)
    for _, s, a, r, s2, end in transitions(env, 300, lambda s, _: pick([Q.get((s, b), 3.0) for b in actions], 0.2)):
        old = Q.get((s, a), 3.0)
        Q[s, a] = old + 0.2 * (r + 0.9 * (not end) * max(Q.get((s2, b), 3.0) for b in actions) - old)
    return Q


@correct("q_learning")
def rows_drawn_when_first_needed(env):
    Q = defaultdict(lambda: [random.random() for _ in range(env.action_space.n)])
    for _, s, a, r, s2, end in transitions(env, 300, lambda s, _: pick(Q[s], 0.2)):
        Q[s][a] += 0.1 * ((r if end else r + 0.9 * max(Q[s2])) - Q[s][a])


@correct("q_learning")
def random_table_with_a_zero_goal(env):
    Q = np.random.uniform(-1, 1, (16, 4))
    Q[-1] = 0
    for _, s, a, r, s2, _ in transitions(env, 300, lambda s, _: pick(Q[s], 0.2)):
        Q[s, a] += 0.1 * (r + 0.9 * Q[s2].max() - Q[s, a])
    return Q


@correct("q_learning", None)
def one_over_n(env):
    Q, N = zeros(env), zeros(env)
    for _, s, a, r, s2, end in transitions(env, 400, lambda s, episode: pick(Q[s], 1 / math.sqrt(episode + 1))):
        N[s, a] += 1
        Q[s, a] += (r + 0.9 * Q[s2].max() * (1 - end) - Q[s, a]) / N[s, a]
    return N, Q


@correct("q_learning", None)
def step_size_by_step(env):
    Q = [[0.0] * env.action_space.n for _ in range(env.observation_space.n)]
    for t, (_, s, a, r, s2, end) in enumerate(transitions(env, 400, lambda s, _: pick(Q[s], 0.3))):
        Q[s][a] += (r + 0.9 * max(Q[s2]) * (1 - end) - Q[s][a]) / (t + 1) ** 0.6
    return Q


@correct("q_learning", 0.8, 0.95)
def noise_on_the_values_and_own_step_limit(env):
    Q = zeros(env)
    for i in range(2000):
        s = env.reset(seed=i)[0]
        for _ in range(10):
            a = np.argmax(Q[s] + np.random.randn(4) / (i + 1))
            s2, r, terminated, truncated, _ = env.step(a)
            Q[s, a] = Q[s, a] + 0.8 * (r + 0.95 * np.max(Q[s2, :]) - Q[s, a])
            s = s2
            if terminated or truncated:
                break
    return Q


@correct("q_learning")
def new_table_at_each_update(env):
    def updated(Q, s, a, target):
        Q = Q.copy()
        Q[s, a] += 0.1 * (target - Q[s, a])
        return Q

    Q = zeros(env)
    for _, s, a, r, s2, end in transitions(env, 100, lambda s, _: pick(Q[s], 0.3)):  # noqa: B023
        Q = updated(Q, s, a, r + 0.9 * Q[s2].max() * (1 - end))
    return Q


@correct("sarsa", None, 0.95)
def decaying_by_episode_from_an_optimistic_table(env):
    Q, alpha, epsilon = zeros(env) + 10, 0.5, 1.0
    for _ in range(1000):
        s, done = env.reset()[0], False
        a = pick(Q[s], epsilon)
        while not done:
            s2, r, terminated, truncated, _ = env.step(a)
            done, a2 = terminated or truncated, pick(Q[s2], epsilon)
            Q[s, a] += alpha * (r + (0 if terminated else 0.95 * Q[s2, a2]) - Q[s, a])
            s, a = s2, a2
        alpha, epsilon = max(0.01, alpha * 0.995), max(0.05, epsilon * 0.99)
    return Q


def softmax(row, temperature):
    weights = np.exp(row / temperature)
    return weights / weights.sum()


@correct("sarsa", 0.2)
def softmax_for_a_number_of_steps(env, steps):
    Q, s = zeros(env), env.reset()[0]
    a = random.choices(range(4), softmax(Q[s], 0.5))[0]
    for _ in range(steps):
        s2, r, terminated, truncated, _ = env.step(a)
        a2 = random.choices(range(4), softmax(Q[s2], 0.5))[0]
        Q[s, a] += 0.2 * (r + 0.9 * Q[s2, a2] * (not terminated) - Q[s, a])
        s, a = s2, a2
        if terminated or truncated:
            s = env.reset()[0]
            a = random.choices(range(4), softmax(Q[s], 0.5))[0]
    return Q


class Agent:
    """It learns from a step only once it has made the next."""

    def __init__(self, actions):
        self.values, self.last = defaultdict(lambda: dict.fromkeys(range(actions), 0.0)), None

    def act(self, s):
        return pick(list(self.values[str(s)].values()), 0.2)

    def learn(self, s, a, r, terminated):
        if self.last:
            self.move(*self.last, self.values[str(s)][a])
        self.last = s, a, r
        if terminated:
            self.move(s, a, r, 0)

    def move(self, s, a, r, next_value):
        self.values[str(s)][a] += 0.1 * (r + 0.9 * next_value - self.values[str(s)][a])


@correct("sarsa")
def agent_that_learns_one_step_late(env):
    agent, current = Agent(env.action_space.n), 0
    for episode, s, a, r, _, terminated in transitions(env, 300, lambda s, _: agent.act(s)):
        if episode != current:
            agent.last, current = None, episode
        agent.learn(s, a, r, terminated)
    return agent


@correct("q_learning")
def evaluated_as_it_goes(env):
    Q = zeros(env)
    for _ in range(50):
        sum(step[3] for step in transitions(env, 3, lambda s, _: int(Q[s].argmax())))
        for _, s, a, r, s2, end in transitions(env, 10, lambda s, _: pick(Q[s], 0.2)):
            Q[s, a] += 0.1 * (r + 0.9 * Q[s2].max() * (1 - end) - Q[s, a])
    return Q


@correct("expected_sarsa")
def expected(env):
    Q = zeros(env)
    for _, s, a, r, s2, end in transitions(env, 300, lambda s, _: pick(Q[s], 0.2)):
        p = np.full(4, 0.2 / 4)
        p[Q[s2].argmax()] += 1 - 0.2
        Q[s, a] += 0.1 * (r + 0.9 * (p @ Q[s2]) * (1 - end) - Q[s, a])
    return Q


@correct("expected_sarsa", None)
def expected_with_everything_decaying(env):
    Q, N = np.random.rand(16, 4), defaultdict(int)
    for episode, s, a, r, s2, end in transitions(env, 500, lambda s, episode: pick(Q[s], 0.8 * 0.98**episode)):
        N[s, a] += 1
        epsilon = 0.8 * 0.98**episode
        value = (1 - epsilon) * Q[s2].max() + epsilon * Q[s2].mean()
        Q[s, a] += (r + 0.9 * value * (1 - end) - Q[s, a]) / N[s, a] ** 0.7
    return Q


@correct("expected_sarsa", 0.3)
def expected_under_softmax(env, gamma=0.9):
    Q = zeros(env)
    for _, s, a, r, s2, end in transitions(env, 200, lambda s, _: random.choices(range(4), softmax(Q[s], 1))[0]):
        Q[s, a] += 0.3 * (r + gamma * softmax(Q[s2], 1) @ Q[s2] * (1 - end) - Q[s, a])
    return Q


def data_frame(env):
    Q = pd.DataFrame(zeros(env))
    for _, s, a, r, s2, end in transitions(env, 100, lambda s, _: pick(list(Q.loc[s]), 0.3)):
        Q.loc[s, a] += 0.1 * (r + 0.9 * Q.loc[s2].max() * (1 - end) - Q.loc[s, a])
    return Q
