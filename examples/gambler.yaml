title: A new environment
plugins: [gambler.py]
runs_per_seed: 100

experiments:
  gambler:
    description: With the odds against it, does Q-learning learn to bet boldly?
    environment: {kind: gambler, goal: 8, heads: 0.4}
    discount: 1
    episodes: 20000
    agents:
      q_learning: {learner: q_learning, explore: uniform, step_size: {start: 1, power: 0.8}}
    claims:
      - {text: Staking everything wins with the chance of one toss, reference: optimal_value, near: 0.4, within: 1e-6}
      - {text: Q-learning finds that, agent: q_learning, metric: greedy_value, near: 0.4, within: 0.01}
