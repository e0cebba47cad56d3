title: Catching a faulty learner
plugins: [faulty_sarsa.py]
runs_per_seed: 25

experiments:
  twins:
    description: Two SARSAs settle on different values. Which one is wrong?
    environment:
      kind: mdp
      start: rested
      transitions:
        rested:
          push: [{to: tired, probability: 0.6, reward: 3}, {to: rested, probability: 0.4, reward: 3}]
          rest: [{to: rested}]
        tired:
          push: [{to: tired, reward: -2}]
          rest: [{to: rested, probability: 0.8}, {to: tired, probability: 0.2}]
    discount: 0.8
    steps: 100000
    agents:
      correct: &sarsa {learner: sarsa, explore: epsilon_greedy, epsilon: 0.25, step_size: {start: 1, power: 0.7}}
      faulty: {<<: *sarsa, learner: faulty_sarsa}
