# For the exact values alone: rltestbed solve examples/frozen_lake.yaml --plot lake.png
title: FrozenLake
runs_per_seed: 25

experiments:
  frozen_lake:
    description: The ice is slippery, and only the goal pays. Does optimism find it sooner than random moves do?
    environment: {kind: gymnasium, id: FrozenLake-v1, options: {map_name: 4x4, is_slippery: true}}
    discount: 0.99
    episodes: 5000
    agents:
      eps: &eps {label: ε-greedy, learner: q_learning, explore: epsilon_greedy, epsilon: 0.1, step_size: 0.1}
      optimistic: {<<: *eps, label: Optimistic greedy, epsilon: 0, initial_value: 1}
    claims:
      - {text: Optimism earns more, agent: optimistic, beats: eps}
