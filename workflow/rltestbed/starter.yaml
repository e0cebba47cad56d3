# yaml-language-server: $schema=config.schema.json
# Run this study with `rltestbed run`. After an edit, only the new simulations run.
title: My study
seeds: 4 # one job for each experiment, agent and seed
runs_per_seed: 100 # independent runs inside each job

experiments:
  bandit:
    title: Exploring ten arms
    description: Do confidence bounds beat random exploration?
    environment: {kind: gaussian_bandit, arms: 10}
    steps: 1000
    agents:
      eps: {label: ε-greedy, explore: epsilon_greedy, epsilon: [0.01, 0.1]} # a list sweeps
      ucb: {label: UCB, explore: ucb, c: 2}
    claims: # each is tested, and holds, fails or is undecided
      - {text: UCB beats ε = 0.1, agent: ucb, beats: eps epsilon=0.1, metric: reward}

  two_states:
    title: Two states
    description: Does each learner reach the values that it should?
    environment:
      kind: mdp
      start: A
      transitions: # probability 1, reward 0 and noise 0, unless they are given
        A:
          stay: [{to: A, reward: 1}]
          go: [{to: B, probability: 0.9}, {to: A, probability: 0.1, reward: -1, noise: 0.5}]
        B:
          back: [{to: A, reward: 4}]
    discount: 0.9
    steps: 20000
    agents:
      eps:
        label: ε-greedy
        learner: [sarsa, q_learning]
        explore: epsilon_greedy
        epsilon: 0.3
        step_size: {start: 1, power: 0.6} # 1 / n^0.6
