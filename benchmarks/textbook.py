"""The usual script: one Python step at a time. It returns every run's mean reward."""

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
