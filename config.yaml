# yaml-language-server: $schema=workflow/config.schema.json
# The default study. docs/config.md lists every key.
title: Exploration in bandits and tabular reinforcement learning
description: >-
  “The book” is Sutton and Barto's Reinforcement Learning: An Introduction (2nd edition). Claims marked (book) are
  published there; their margins are ours. The study grew from two blog articles. The first works through the book's
  sections 2.5 and 2.6, and the second compares exploration rules on a two-state “politician” problem.
output: results
seeds: 4 # 0..3, or a list such as [0, 1, 7]. One job for each experiment, agent and seed
runs_per_seed: 500 # independent runs inside each job
plugins: [] # your own rules, learners and environments: see docs/extending.md

experiments:
  # ---- The first article: optimism, first impressions and change ----

  epsilon_greedy:
    title: How much to explore
    description: A greedy agent keeps to the first arm that looks good. How much random exploration pays?
    environment: &testbed {kind: gaussian_bandit, arms: 10} # `&` names a value, and `*` reuses it
    steps: 3000
    agents:
      # A list sweeps. Its points are named "eps epsilon=0", "eps epsilon=0.01" and so on.
      eps: {label: ε-greedy, explore: epsilon_greedy, epsilon: [0, 0.01, 0.1, 0.5, 1]}
    claims: # each is tested against the data, and goes on the report's scorecard
      - {text: The best possible reward is about 1.54 (book), reference: best_reward, near: 1.54, within: 0.005}
      - {text: Greedy earns about 1 a step (book), agent: eps epsilon=0, metric: final_reward, near: 1, within: 0.1}
      - text: Greedy finds the best arm in about a third of tasks (book)
        agent: eps epsilon=0
        metric: final_optimal_action
        near: 0.333
        within: 0.067
      - {text: ε = 0.1 stays under 91% optimal (book), agent: eps epsilon=0.1, metric: final_optimal_action, below: 0.91}
      - {text: A little exploration beats none, agent: eps epsilon=0.1, beats: eps epsilon=0}

  optimistic_initial:
    title: Optimistic initial values
    description: Can a greedy agent be made to explore just by expecting too much?
    environment: *testbed
    steps: 1000
    metric: final_optimal_action # ranks the agents. By default it is reward, or with episodes return
    agents:
      optimistic: {label: Optimistic greedy, explore: epsilon_greedy, epsilon: 0, initial_value: 5, step_size: 0.1}
      realistic: {label: Realistic ε-greedy, explore: epsilon_greedy, epsilon: 0.1, step_size: 0.1}
      greedy: {label: Realistic greedy, explore: epsilon_greedy, epsilon: 0, step_size: 0.1}
      both: {label: Optimistic ε-greedy, explore: epsilon_greedy, epsilon: 0.1, initial_value: 5, step_size: 0.1}
    claims:
      - {text: Optimism is worse at first (book), agent: realistic, beats: optimistic, metric: regret, at: 100}
      - {text: Optimism is better later (book), agent: optimistic, beats: realistic}

  optimistic_counts:
    title: Optimistic counts
    description: >-
      A sample average forgets its initial value at the first pull. Here each arm starts with K imagined
      successes instead. What does a larger K buy, and what does it cost?
    environment: {kind: bernoulli_bandit, means: [0.1, 0.2, 0.3, 0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8]}
    steps: 2000
    agents:
      greedy: {label: Greedy, explore: epsilon_greedy, epsilon: 0}
      eps: {label: "ε-greedy, ε = 0.1", explore: epsilon_greedy, epsilon: 0.1}
      counts: {label: Optimistic, explore: epsilon_greedy, epsilon: 0, initial_value: 1, initial_count: [1, 5, 20, 100]}
    claims:
      - {text: One imagined success beats plain greedy, agent: counts initial_count=1, beats: greedy}
      - text: A larger K finds the best arm more surely
        agent: counts initial_count=20
        beats: counts initial_count=1
        metric: final_optimal_action
      - text: A larger K costs more at first
        agent: counts initial_count=1
        beats: counts initial_count=20
        metric: regret
        at: 200

  first_impressions:
    title: First impressions
    description: >-
      An agent pulls each arm three times and then turns greedy. An overrated arm gets pulled, and so corrected.
      What corrects an underrated one?
    environment: *testbed
    steps: 400
    record_runs: 10 # of each seed, kept step by step
    agents:
      warmup: {label: "Three pulls, then greedy", explore: epsilon_greedy, epsilon: 0, warmup_pulls: 3}
      optimistic: {label: Optimistic greedy, explore: epsilon_greedy, epsilon: 0, initial_value: 5, initial_count: 1}
    claims:
      - {text: Optimism finds the best arm more often, agent: optimistic, beats: warmup, metric: final_optimal_action}

  nonstationary:
    title: Tracking a changing bandit
    description: When the arms drift, should old rewards count as much as new ones?
    environment: {kind: gaussian_bandit, arms: 10, spread: 0, drift: 0.01}
    steps: 10000
    metric: final_reward
    agents:
      average: {label: Sample average, explore: epsilon_greedy, epsilon: 0.1}
      constant: {label: Constant step size, explore: epsilon_greedy, epsilon: 0.1, step_size: 0.1}
      unbiased: {label: Unbiased constant step size, explore: epsilon_greedy, epsilon: 0.1, step_size: 0.1, unbiased: true}
    claims:
      - {text: A constant step size tracks better than an average, agent: constant, beats: average}
      - {text: So does its unbiased form, agent: unbiased, beats: average}

  # ---- The second article: four rules under two learners ----

  politician:
    title: The politician
    description: >-
      Does the way of exploring change what SARSA and Q-learning learn? The second article asks this of a
      two-state problem, but does not print the problem. This one is a reconstruction, fitted to the article's
      Q-values. Other models fit too, so its numbers say nothing about politics. The article's last
      question, where the rules differ markedly, is taken up by RiverSwim and DeepSea below.
    environment:
      kind: mdp
      start: HEALTHY
      transitions:
        HEALTHY:
          HONESTY: [{to: HEALTHY, probability: 0.12, reward: -3.0}, {to: CORRUPTED, probability: 0.88, reward: -3.0}]
          CHEAT: [{to: HEALTHY, probability: 0.92, reward: 4.2}, {to: CORRUPTED, probability: 0.08, reward: 4.2}]
        CORRUPTED:
          HONESTY: [{to: HEALTHY, probability: 0.29, reward: 2.4}, {to: CORRUPTED, probability: 0.71, reward: 2.4}]
          CHEAT: [{to: HEALTHY, probability: 0.46, reward: -1.6}, {to: CORRUPTED, probability: 0.54, reward: -1.6}]
    discount: 0.8
    steps: 100000
    max_episode_steps: 100000 # one unbroken episode
    runs_per_seed: 50
    agents:
      uniform:
        <<: &both_learners # `<<` merges these keys in
          learner: [sarsa, q_learning]
          step_size: {start: 1, power: 0.7} # 1 / n^0.7
        label: Uniform
        explore: uniform
      eps: {<<: *both_learners, label: ε-greedy, explore: epsilon_greedy, epsilon: [0, 0.1, 0.25]}
      softmax: {<<: *both_learners, label: Softmax, explore: softmax, temperature: 1}
      ucb: {<<: *both_learners, label: UCB, explore: ucb, c: 1}
    appendix: politician # the published values, and the article's conclusions and open questions

  # ---- More bandits ----

  ucb:
    title: Upper confidence bounds
    description: Is it better to explore where the estimates are uncertain than at random? (The book's figure 2.4.)
    environment: *testbed
    steps: 1000
    agents:
      eps: {label: "ε-greedy, ε = 0.1", explore: epsilon_greedy, epsilon: 0.1}
      ucb: {label: "UCB, c = 2", explore: ucb, c: 2}
    claims:
      - {text: UCB beats ε = 0.1 (book), agent: ucb, beats: eps}

  gradient:
    title: The gradient bandit
    description: When every reward is about 4, how much does a baseline matter? (The book's figure 2.5.)
    environment: {kind: gaussian_bandit, arms: 10, center: 4}
    steps: 1000
    agents:
      baseline: {label: With baseline, explore: gradient, step_size: [0.1, 0.4]}
      none: {label: Without baseline, explore: gradient, step_size: [0.1, 0.4], baseline: false}
    claims:
      - &much_worse
        text: It is much worse without its baseline, at α = 0.1 (book)
        agent: baseline step_size=0.1
        beats: none step_size=0.1
        metric: final_optimal_action
        by: 0.2
      - {<<: *much_worse, text: And at α = 0.4, agent: baseline step_size=0.4, beats: none step_size=0.4}

  parameter_study:
    title: Every rule at its best
    description: Which rule wins when each is tuned, and how much does the tuning matter? (The book's figure 2.6.)
    environment: *testbed
    steps: 1000
    tune: reward # choose each agent's best setting on the even seeds, and score it on the odd ones
    agents:
      eps: {label: ε-greedy, explore: epsilon_greedy, epsilon: [0.0078125, 0.015625, 0.03125, 0.0625, 0.125, 0.25]}
      gradient: {label: Gradient, explore: gradient, step_size: [0.03125, 0.0625, 0.125, 0.25, 0.5, 1, 2]}
      ucb: {label: UCB, explore: ucb, c: [0.0625, 0.125, 0.25, 0.5, 1, 2, 4]}
      optimistic:
        {label: Optimistic greedy, explore: epsilon_greedy, epsilon: 0, step_size: 0.1, initial_value: [0.25, 0.5, 1, 2, 4]}
      thompson: {label: Thompson sampling, explore: thompson}
    claims: # under `tune`, an agent's name stands for its best setting
      - {text: Tuned UCB beats tuned ε-greedy, agent: ucb, beats: eps}
      - {text: It beats the tuned gradient bandit, agent: ucb, beats: gradient}
      - {text: It beats tuned optimism, agent: ucb, beats: optimistic}

  bernoulli_regret:
    title: Regret when rewards are rare
    description: Clicks are rare, and the arms differ little. Which rules come near the least possible regret?
    environment: {kind: bernoulli_bandit, means: [0.1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01]}
    steps: 10000
    runs_per_seed: 125
    metric: regret
    agents:
      ucb: {label: "UCB, c = √½", explore: ucb, c: 0.70710678} # Hoeffding's bound at KL-UCB's level
      kl_ucb: {label: KL-UCB, explore: kl_ucb}
      thompson: {label: Beta Thompson, explore: beta_thompson}
      eps: {label: Decaying ε, explore: epsilon_greedy, epsilon: {start: 1, power: 0.33}}
    claims:
      - {text: KL-UCB beats UCB, agent: kl_ucb, beats: ucb}
      - {text: Thompson sampling beats KL-UCB, agent: thompson, beats: kl_ucb}

  # ---- More MDPs ----

  cliff_walking:
    title: Cliff walking
    description: The shortest path runs along a cliff. Should a learner allow for its own exploring? (The book's example 6.6.)
    environment:
      kind: gridworld
      map: |
        ............
        ............
        ............
        SCCCCCCCCCCG
    discount: 1
    episodes: 500
    runs_per_seed: 125
    agents:
      sarsa: &sarsa {label: SARSA, learner: sarsa, explore: epsilon_greedy, epsilon: 0.1, step_size: 0.5}
      q_learning: &q_learning {<<: *sarsa, label: Q-learning, learner: q_learning}
      expected_sarsa: {<<: *sarsa, label: Expected SARSA, learner: expected_sarsa}
    claims:
      - {text: Q-learning learns the edge path (book), agent: q_learning, metric: greedy_value, near: -13, within: 0.5}
      - {text: Yet it earns less than SARSA while learning (book), agent: sarsa, beats: q_learning}

  windy_gridworld:
    title: The windy gridworld
    description: A wind blows upward between the start and the goal. Do the learners find the way round? (The book's example 6.5.)
    environment:
      kind: gridworld
      map: |
        ..........
        ..........
        ..........
        S......G..
        ..........
        ..........
        ..........
      wind: [0, 0, 0, 1, 1, 1, 2, 2, 1, 0]
    discount: 1
    episodes: 300
    runs_per_seed: 125
    agents: {sarsa: *sarsa, q_learning: *q_learning}
    claims:
      - {text: The shortest path is 15 steps (book), reference: optimal_value, near: -15, within: 0.001}
      - {text: Q-learning finds it, agent: q_learning, metric: greedy_value, near: -15, within: 0.5}

  maximization_bias:
    title: Maximization bias
    description: >-
      Going left loses 0.1 on average, but the best of ten noisy estimates looks like a gain. Who is fooled?
      (The book's example 6.7.)
    environment:
      kind: mdp
      start: A
      terminal: [end]
      transitions:
        A: {left: [{to: B}], right: [{to: end}]}
        B: {0: &bet [{to: end, reward: -0.1, noise: 1}], 1: *bet, 2: *bet, 3: *bet, 4: *bet,
            5: *bet, 6: *bet, 7: *bet, 8: *bet, 9: *bet}
    discount: 1
    episodes: 300
    metric: optimal_first_action
    agents:
      double_q: {<<: *q_learning, step_size: 0.1, label: Double Q-learning, learner: double_q_learning}
      q_learning: {<<: *q_learning, step_size: 0.1}
    claims:
      - {text: Double Q-learning is fooled less, agent: double_q, beats: q_learning}
      - {text: Q-learning at first prefers left, agent: q_learning, metric: optimal_first_action, at: 25, below: 0.5}

  # ---- Where the way of exploring matters. Each rule gets six settings on a log grid ----

  river_swim:
    title: RiverSwim
    description: >-
      The second article asks where the rules differ markedly. Here a small reward is at hand, and a large one
      lies far upstream. Each rule is tuned on a grid of the same size, which reaches the scale of the values.
    environment: {kind: river_swim, size: 6}
    discount: 0.95
    steps: 5000
    runs_per_seed: 50
    tune: reward
    agents:
      eps: &far_eps
        {label: ε-greedy, learner: q_learning, step_size: 0.1, explore: epsilon_greedy, epsilon: [0.003, 0.01, 0.03, 0.1, 0.3, 1]}
      softmax: &far_softmax
        {label: Softmax, learner: q_learning, step_size: 0.1, explore: softmax, temperature: &up_to_v [1, 10, 100, 1e3, 1e4, 1e5]}
      ucb: &far_ucb {label: UCB, learner: q_learning, step_size: 0.1, explore: ucb, c: *up_to_v}
      optimistic: &far_optimistic {<<: *far_eps, label: Optimistic greedy, epsilon: 0, initial_value: *up_to_v}
    claims:
      - {text: Optimism beats ε-greedy by a wide margin, agent: optimistic, beats: eps, by: 100}
      - {text: And softmax, agent: optimistic, beats: softmax, by: 100}
      - {text: And UCB, agent: optimistic, beats: ucb, by: 100}

  deep_sea:
    title: DeepSea
    description: >-
      Only ten right moves in a row find the treasure, and each costs a little. Random play does that once in
      1,024 episodes. Which rule explores deeply enough?
    environment: {kind: deep_sea, size: 10}
    discount: 1
    episodes: 2000
    runs_per_seed: 50
    tune: return
    agents:
      eps: {<<: *far_eps, step_size: 0.5}
      softmax: {<<: *far_softmax, step_size: 0.5, temperature: &up_to_ten [1e-4, 1e-3, 0.01, 0.1, 1, 10]}
      ucb: {<<: *far_ucb, step_size: 0.5, c: *up_to_ten}
      optimistic: {<<: *far_optimistic, step_size: 0.5, initial_value: *up_to_ten}
    claims:
      - {text: The best return is 0.99, reference: best_return, near: 0.99, within: 0.0001}
      - {text: Optimism beats ε-greedy by a wide margin, agent: optimistic, beats: eps, by: 0.25}
      - {text: And softmax, agent: optimistic, beats: softmax, by: 0.25}
      - {text: And UCB, agent: optimistic, beats: ucb, by: 0.25}
