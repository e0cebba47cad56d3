title: Three more results from Sutton and Barto
description: Statements marked (book) are from the second edition. The margins by which they are tested are ours.
runs_per_seed: 100

experiments:
  example_6_2:
    title: TD against Monte Carlo (example 6.2)
    description: Both predict where a walk over five states will end. Which learns faster?
    environment: {kind: random_walk, size: 5}
    discount: 1
    episodes: 100
    tune: mean_q_error
    figures: [curves]
    agents:
      td: {label: TD(0), learner: sarsa, explore: uniform, initial_value: 0.5, step_size: [0.05, 0.1, 0.15]}
      mc:
        {label: Monte Carlo, learner: monte_carlo, first_visit: false, explore: uniform, initial_value: 0.5,
         step_size: [0.01, 0.02, 0.03, 0.04]}
    claims:
      - {text: TD has less error than Monte Carlo (book), agent: td, beats: mc}

  figure_6_3:
    title: Three learners on the cliff (figure 6.3)
    description: Over the first 100 episodes, how does each learner depend on its step size?
    environment: {kind: gridworld, map: ["............", "............", "............", "SCCCCCCCCCCG"]}
    discount: 1
    episodes: 100
    tune: return
    figures: [sensitivity]
    agents:
      sarsa: &sarsa
        {label: SARSA, learner: sarsa, explore: epsilon_greedy, epsilon: 0.1, step_size: [0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1]}
      q_learning: {<<: *sarsa, label: Q-learning, learner: q_learning}
      expected_sarsa: {<<: *sarsa, label: Expected SARSA, learner: expected_sarsa}
    claims:
      - {text: Expected SARSA earns more than SARSA (book), agent: expected_sarsa, beats: sarsa}
      - {text: It also earns more than Q-learning (book), agent: expected_sarsa, beats: q_learning}

  figure_12_6:
    title: TD(λ) on the long walk (figure 12.6)
    description: How far back should an error be passed? Each λ gets the step sizes at which it stays stable.
    environment: {kind: random_walk, size: 19, left_reward: -1}
    discount: 1
    episodes: 10
    tune: mean_q_error
    figures: [sensitivity]
    agents:
      none: &traces
        {label: "λ = {lambda}", learner: sarsa_lambda, traces: accumulating, explore: uniform, lambda: 0,
         step_size: [0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1]}
      short: {<<: *traces, lambda: 0.4, step_size: [0.05, 0.1, 0.2, 0.4, 0.6, 0.8]}
      middling: {<<: *traces, lambda: 0.8, step_size: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5]}
      long: {<<: *traces, lambda: 0.95, step_size: [0.025, 0.05, 0.1, 0.15, 0.2]}
      longest: {<<: *traces, lambda: 0.99, step_size: [0.0125, 0.025, 0.05, 0.075]}
    claims:
      - {text: An intermediate λ beats λ = 0 (book), agent: middling, beats: none}
      - {text: It also beats a λ near 1 (book), agent: middling, beats: longest}
