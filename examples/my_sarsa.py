"""SARSA as a student might write it, with one slip. To find it:

rltestbed check examples/my_sarsa.py:train --learner sarsa
"""

import gymnasium as gym
import numpy as np


def choose(Q, state, epsilon):
    if np.random.random() < epsilon:
        return np.random.randint(Q.shape[1])
    return np.random.choice(np.flatnonzero(Q[state] == Q[state].max()))


def train(env, num_episodes=500, alpha=0.1, gamma=0.9, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(num_episodes):
        state, _ = env.reset()
        action = choose(Q, state, epsilon)
        done = False
        while not done:
            next_state, reward, terminated, truncated, _ = env.step(action)
            next_action = choose(Q, state, epsilon)
            target = reward if terminated else reward + gamma * Q[next_state, next_action]
            Q[state, action] += alpha * (target - Q[state, action])
            state, action = next_state, next_action
            done = terminated or truncated
    return Q


if __name__ == "__main__":
    print(train(gym.make("FrozenLake-v1"), num_episodes=5000).round(3))
