"""The usual scripts: one Python step at a time. Each function returns every run's mean reward."""

import gymnasium
import numpy as np


def break_ties(values):
    return np.random.choice(np.flatnonzero(values == values.max()))


class Bandit:
    def __init__(self, arms):
        self.means = np.random.randn(arms)
        self.best = np.argmax(self.means)

    def pull(self, arm):
        return np.random.normal(self.means[arm], 1)


class Agent:
    def __init__(self, arms, epsilon, initial_value=0.0, step_size=None):
        self.q, self.n = np.full(arms, float(initial_value)), np.zeros(arms)
        self.epsilon, self.step_size = epsilon, step_size

    def act(self):
        if np.random.rand() < self.epsilon:
            return np.random.randint(len(self.q))
        return break_ties(self.q)

    def learn(self, arm, reward):
        self.n[arm] += 1
        self.q[arm] += (self.step_size or 1 / self.n[arm]) * (reward - self.q[arm])


def bandit(runs, steps, **settings):
    rewards, optimal = np.zeros((2, runs, steps))
    for run in range(runs):
        problem, agent = Bandit(10), Agent(10, **settings)
        for t in range(steps):
            arm = agent.act()
            rewards[run, t] = reward = problem.pull(arm)
            optimal[run, t] = arm == problem.best
            agent.learn(arm, reward)
    return rewards.mean(axis=1)


def gymnasium_cliff(runs, steps, epsilon, step_size, discount):
    """Q-learning through Gymnasium's `step`."""
    world, rewards = gymnasium.make("CliffWalking-v1"), np.zeros((runs, steps))
    for run in range(runs):
        q, (state, _) = np.zeros((48, 4)), world.reset(seed=run)
        for t in range(steps):
            action = np.random.randint(4) if np.random.rand() < epsilon else break_ties(q[state])
            following, rewards[run, t], ended, _, _ = world.step(action)
            target = rewards[run, t] + discount * (not ended) * q[following].max()
            q[state, action] += step_size * (target - q[state, action])
            state = world.reset()[0] if ended else following
    return rewards.mean(axis=1)
