title: A student's SARSA beside a correct one
runs_per_seed: 5

experiments:
  cliff:
    description: The function is meant to be SARSA. Does it earn what SARSA earns?
    environment: {kind: gridworld, map: ["......", "......", "SCCCCG"]}
    discount: 0.9
    episodes: 300
    max_episode_steps: 200
    agents:
      mine: {label: My SARSA, python: "my_sarsa.py:train", learner: sarsa, num_episodes: 300, alpha: 0.1}
      built_in: {label: SARSA, learner: sarsa, explore: epsilon_greedy, epsilon: 0.1, step_size: 0.1}
