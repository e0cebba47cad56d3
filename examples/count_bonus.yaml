title: A new rule beside the baselines
plugins: [count_bonus.py]
runs_per_seed: 100

experiments:
  testbed:
    description: Does a bonus that does not grow with time do as well as UCB's?
    environment: {kind: gaussian_bandit}
    steps: 1000
    tune: reward
    agents:
      mine: {label: Count bonus, explore: count_bonus, beta: [0.5, 1, 2, 4, 8]}
      ucb: {label: UCB, explore: ucb, c: [0.25, 0.5, 1, 2, 4]}
      eps: {label: ε-greedy, explore: epsilon_greedy, epsilon: [0.01, 0.02, 0.05, 0.1, 0.2]}
    claims:
      - {text: The count bonus beats ε-greedy, agent: mine, beats: eps}

  corridor:
    description: The same rule on an MDP, where a fall is costly. Is it safer than exploring at random?
    environment: {kind: gridworld, map: ["......", "SCCCCG"]}
    discount: 1
    episodes: 100
    agents:
      mine: {label: Count bonus, learner: q_learning, step_size: 0.5, explore: count_bonus, beta: 1}
      eps: {label: ε-greedy, learner: q_learning, step_size: 0.5, explore: epsilon_greedy, epsilon: 0.1}
    claims:
      - {text: The count bonus beats ε-greedy, agent: mine, beats: eps}
