# yaml-language-server: $schema=workflow/config.schema.json
# The default study. docs/config.md lists every key.
title: Exploration in bandits and tabular reinforcement learning
description: >-
  This study grew from two Japanese blog posts, whose titles and addresses we do not have. The first works through
  sections 2.5 and 2.6 of “the book”, Sutton and Barto's Reinforcement Learning: An Introduction (2nd edition). The
  second compares exploration rules on a two-state “politician” problem. Statements marked (book) are the book's; the
  margins by which we test them are ours.
output: results
seeds: 4 # 0..3, or a list such as [0, 1, 7]. One job for each experiment, agent and seed
runs_per_seed: 500 # independent runs inside each job
plugins: [] # your own agents and environments: see docs/extending.md

experiments:
  epsilon_greedy:
    part: &first "The first article: optimism and change"
    title: How much to explore
    description: A greedy agent keeps to the first arm that looks good. How much random exploration pays?
    environment: &testbed {kind: gaussian_bandit, arms: 10} # `&` names a value, and `*` reuses it
    steps: 3000
    agents:
      # A list sweeps. Its points are named "eps epsilon=0", "eps epsilon=0.01" and so on.
      eps: {label: ε-greedy, explore: epsilon_greedy, epsilon: [0, 0.01, 0.1, 0.5, 1]}
    claims: # each is tested against the data. The first two that hold go into the report's findings
      - {text: A little exploration earns more than none, agent: eps epsilon=0.1, beats: eps epsilon=0}
      - text: A greedy agent finds the best arm in only about a third of tasks (book)
        agent: eps epsilon=0
        metric: final_optimal_action
        near: 0.333
        within: 0.067
      - {text: The best possible reward is about 1.54 (book), reference: best_reward, near: 1.54, within: 0.005}
      - {text: Greedy earns about 1 a step (book), agent: eps epsilon=0, metric: final_reward, near: 1, within: 0.1}
      - {text: ε = 0.1 stays under 91% optimal (book), agent: eps epsilon=0.1, metric: final_optimal_action, below: 0.91}

  optimistic_initial:
    part: *first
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
      - text: Optimism does worse than ε-greedy at first (book)
        agent: realistic
        beats: optimistic
        metric: regret
        at: 100
      - {text: In the end it picks the best arm more often (book), agent: optimistic, beats: realistic}

  optimistic_counts:
    part: *first
    title: Optimistic counts
    description: >-
      A sample average forgets its initial value at the first pull. Here each arm starts with K imagined
      successes instead. What does a larger K buy, and what does it cost?
    environment: {kind: bernoulli_bandit, means: [0.1, 0.2, 0.3, 0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8]}
    steps: 2000
    figures: [{name: curves, metrics: [regret, optimal_action]}] # in place of the automatic ones
    agents:
      greedy: {label: Greedy, explore: epsilon_greedy, epsilon: 0}
      eps: {label: "ε-greedy, ε = 0.1", explore: epsilon_greedy, epsilon: 0.1}
      counts: {label: Optimistic, explore: epsilon_greedy, epsilon: 0, initial_value: 1, initial_count: [1, 5, 20, 100]}
    claims:
      - {text: One imagined success for each arm beats plain greedy, agent: counts initial_count=1, beats: greedy}
      - text: Twenty find the best arm more surely than one
        agent: counts initial_count=20
        beats: counts initial_count=1
        metric: final_optimal_action
      - text: Twenty cost more than one at first
        agent: counts initial_count=1
        beats: counts initial_count=20
        metric: regret
        at: 200

  first_impressions:
    part: *first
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
      - text: Optimism finds the best arm more often than three trial pulls of each
        agent: optimistic
        beats: warmup
        metric: final_optimal_action

  nonstationary:
    part: *first
    title: Tracking a changing bandit
    description: When the arms drift, should old rewards count as much as new ones?
    environment: {kind: gaussian_bandit, arms: 10, spread: 0, drift: 0.01}
    steps: 10000
    metric: final_reward
    agents:
      average: {label: Sample average, explore: epsilon_greedy, epsilon: 0.1}
      constant: {label: Constant step size, explore: epsilon_greedy, epsilon: 0.1, step_size: 0.1}
      unbiased: {label: Unbiased constant step size, explore: epsilon_greedy, epsilon: 0.1, step_size: 0.1,
         unbiased: true}
    claims:
      - {text: "When arms drift, a constant step size tracks them better than an average",
         agent: constant, beats: average}
      - {text: Its unbiased form beats the average too, agent: unbiased, beats: average}

  switching:
    part: *first
    title: When the best arm switches
    description: >-
      The arms' chances jump every 1,000 steps (a problem from SMPyBandits). Does the article's constant step size
      keep up with rules that were built for change?
    environment:
      kind: bernoulli_bandit
      means: [0.3, 0.5, 0.9]
      changes:
        - {at: 1001, means: [0.3, 0.2, 0.9]}
        - {at: 2001, means: [0.3, 0.2, 0.1]}
        - {at: 3001, means: [0.7, 0.2, 0.1]}
        - {at: 4001, means: [0.7, 0.5, 0.1]}
    steps: 5000
    runs_per_seed: 50
    tune: regret
    agents: # six settings each
      constant: {label: Constant step size, explore: epsilon_greedy, epsilon: [0.02, 0.05, 0.1], step_size: [0.1, 0.3]}
      window: {label: Sliding-window UCB, explore: sliding_window_ucb, window: [100, 300, 1000], c: [0.2, 0.4]}
      discounted: {label: Discounted UCB, explore: discounted_ucb, discount: [0.98, 0.99, 0.997], c: [0.15, 0.3]}
      thompson: {label: Discounted Thompson, explore: discounted_thompson,
         discount: [0.95, 0.98, 0.99, 0.995, 0.998, 0.999]}
      exp3: {label: Exp3, explore: exp3, gamma: [0.01, 0.025, 0.05, 0.1, 0.2, 0.4]}
      moss: {label: MOSS, explore: moss, c: [0.25, 0.5, 1, 2, 4, 8]}
    claims:
      - {text: "When the best arm switches, a sliding window has less regret than a constant step size",
         agent: window, beats: constant}
      - {text: The constant step size still has less than Exp3, agent: constant, beats: exp3}

  politician:
    part: &second "The second article: does the rule matter?"
    title: The politician
    description: >-
      Does the way of exploring change what SARSA and Q-learning learn? Other models fit the article as well as our
      reconstruction does, so its numbers say nothing about politics.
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
    figures: [q_curves, curves]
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

  river_swim:
    part: *second
    title: RiverSwim
    description: >-
      The article's last question is where the rules differ markedly. Here a small reward is at hand, and a large one
      lies far upstream. Which agent reaches it?
    environment: {kind: river_swim, size: 6}
    discount: 0.95
    steps: 5000
    runs_per_seed: 50
    tune: reward
    agents: # each is tuned on a grid of six, which reaches the scale of the values
      eps: &far_eps
        {label: ε-greedy, learner: q_learning, step_size: 0.1, explore: epsilon_greedy,
         epsilon: [0.003, 0.01, 0.03, 0.1, 0.3, 1]}
      softmax: &far_softmax
        {label: Softmax, learner: q_learning, step_size: 0.1, explore: softmax,
         temperature: &up_to_v [1, 10, 100, 1e3, 1e4, 1e5]}
      ucb: &far_ucb {label: UCB, learner: q_learning, step_size: 0.1, explore: ucb, c: *up_to_v}
      optimistic: &far_optimistic {<<: *far_eps, label: Optimistic greedy, epsilon: 0, initial_value: *up_to_v}
      r_max: {label: R-max, algorithm: r_max, known_after: [1, 2, 4, 8, 16, 32]}
      mbie_eb: {label: MBIE-EB, algorithm: mbie_eb, beta: [0.025, 0.05, 0.1, 0.2, 0.4, 0.8]}
    claims:
      - {text: "When the large reward is far away, optimism earns far more than ε-greedy",
         agent: optimistic, beats: eps, by: 100}
      - {text: Optimism with a model (MBIE-EB) earns more still, agent: mbie_eb, beats: optimistic}
      - {text: Optimism earns far more than UCB, agent: optimistic, beats: ucb, by: 100}
      - {text: It earns far more than softmax, agent: optimistic, beats: softmax, by: 100}

  deep_sea:
    part: *second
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
      - {text: Optimism finds the treasure far more often than ε-greedy, agent: optimistic, beats: eps, by: 0.25}
      - {text: It is far ahead of softmax too, agent: optimistic, beats: softmax, by: 0.25}
      - {text: Optimism is far ahead of UCB, agent: optimistic, beats: ucb, by: 0.25}
      - {text: The best return is 0.99, reference: best_return, near: 0.99, within: 0.0001}

  deep_sea_sizes:
    part: *second
    title: DeepSea, ever deeper
    description: Each added row halves the chance that random play finds the treasure. Which rules keep finding it?
    environment: {kind: deep_sea}
    vary: {size: [5, 10, 15, 20]} # the agents are tuned and compared at each size
    discount: 1
    episodes: 2000
    runs_per_seed: 20
    tune: final_return
    agents:
      eps: {<<: *far_eps, step_size: 0.5, epsilon: [0.03, 0.1, 0.3, 1]}
      softmax: {<<: *far_softmax, step_size: 0.5, temperature: &small [1e-4, 1e-3, 0.01, 0.1]}
      optimistic: {<<: *far_optimistic, step_size: 0.5, initial_value: *small}
    claims:
      - {text: "At depth 20, ε-greedy has stopped finding the treasure", agent: eps, where: {size: 20}, below: 0.1}
      - {text: Optimism still finds it at depth 20, agent: optimistic, where: {size: 20}, above: 0.8}
      - {text: Softmax has stopped finding it too, agent: softmax, where: {size: 20}, below: 0.1}
      - {text: "At depth 5, ε-greedy finds it", agent: eps, where: {size: 5}, above: 0.1}

  ucb:
    part: &beyond "Beyond the articles"
    title: Upper confidence bounds
    description: Is it better to explore where the estimates are uncertain than at random? (The book's figure 2.4.)
    environment: *testbed
    steps: 1000
    agents:
      eps: {label: "ε-greedy, ε = 0.1", explore: epsilon_greedy, epsilon: 0.1}
      ucb: {label: "UCB, c = 2", explore: ucb, c: 2}
    claims:
      - {text: Exploring where estimates are uncertain earns more than exploring at random (book),
         agent: ucb, beats: eps}

  gradient:
    part: *beyond
    title: The gradient bandit
    description: When every reward is about 4, how much does a baseline matter? (The book's figure 2.5.)
    environment: {kind: gaussian_bandit, arms: 10, center: 4}
    metric: final_optimal_action
    steps: 1000
    agents:
      baseline: {label: With baseline, explore: gradient, step_size: [0.1, 0.4]}
      none: {label: Without baseline, explore: gradient, step_size: [0.1, 0.4], baseline: false}
    claims:
      - &much_worse
        text: Without its baseline, the gradient bandit finds the best arm far less often (book)
        agent: baseline step_size=0.1
        beats: none step_size=0.1
        metric: final_optimal_action
        by: 0.2
      - <<: *much_worse
        text: That holds at α = 0.4 as well as at 0.1
        agent: baseline step_size=0.4
        beats: none step_size=0.4

  parameter_study:
    part: *beyond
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
        {label: Optimistic greedy, explore: epsilon_greedy, epsilon: 0, step_size: 0.1,
         initial_value: [0.25, 0.5, 1, 2, 4]}
      thompson: {label: Thompson sampling, explore: thompson}
    claims: # under `tune`, an agent's name stands for its best setting
      - {text: "With every rule tuned, UCB beats ε-greedy", agent: ucb, beats: eps}
      - {text: UCB also beats optimistic initial values, agent: ucb, beats: optimistic}
      - {text: UCB beats the gradient bandit, agent: ucb, beats: gradient}

  bernoulli_regret:
    part: *beyond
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
      - {text: "When rewards are rare, KL-UCB has less regret than UCB", agent: kl_ucb, beats: ucb}
      - {text: Thompson sampling has less regret than KL-UCB, agent: thompson, beats: kl_ucb}

  cliff_walking:
    part: *beyond
    title: Cliff walking
    description: >-
      The shortest path runs along a cliff. Should a learner allow for its own exploring? (The book's example 6.6.)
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
      - text: On the cliff, Q-learning learns the shortest path, along the edge (book)
        agent: q_learning
        metric: greedy_value
        near: -13
        within: 0.5
      - {text: Yet it earns less than SARSA while it explores (book), agent: sarsa, beats: q_learning}

  windy_gridworld:
    part: *beyond
    title: The windy gridworld
    description: >-
      A wind blows upward between the start and the goal. Do the learners find the way round? (The book's example 6.5.)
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
      - {text: The shortest path through the wind is 15 steps (book), reference: optimal_value, near: -15, within: 0.001}
      - {text: Q-learning finds it, agent: q_learning, metric: greedy_value, near: -15, within: 0.5}

  maximization_bias:
    part: *beyond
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
    figures: [curves]
    agents:
      double_q: {<<: *q_learning, step_size: 0.1, label: Double Q-learning, learner: double_q_learning}
      q_learning: {<<: *q_learning, step_size: 0.1}
    claims:
      - {text: Q-learning is at first fooled by lucky estimates (book), agent: q_learning, at: 25, below: 0.5}
      - {text: Double Q-learning is fooled less often (book), agent: double_q, beats: q_learning}

  dyna_maze:
    part: *beyond
    title: Planning in a maze
    description: >-
      Dyna-Q replays what it remembers between steps. How much experience does that save? (The book's figure 8.2.)
    environment:
      kind: gridworld
      map: |
        .......#G
        ..#....#.
        S.#....#.
        ..#......
        .....#...
        .........
      step_reward: 0
      goal_reward: 1
    discount: 0.95
    episodes: 50
    runs_per_seed: 100
    metric: episode_length
    agents:
      dyna:
        {label: "{planning_steps} planning steps", learner: dyna_q, planning_steps: [0, 5, 50], step_size: 0.1,
         explore: epsilon_greedy, epsilon: 0.1}
    claims: # we take near optimal to mean under twice the 14 steps of the shortest path
      - {text: "With 50 planning steps, Dyna-Q is near optimal by the third episode (book)",
         agent: dyna planning_steps=50, at: 3, below: 28}
      - {text: With 5 planning steps that takes five episodes (book), agent: dyna planning_steps=5, at: 5, below: 28}
      - {text: With no planning it takes 25 episodes (book), agent: dyna planning_steps=0, at: 25, below: 28}
      - {text: "The maze's first episode takes about 1,700 steps (book)",
         agent: dyna planning_steps=0, at: 1, near: 1700, within: 340}

  random_walk:
    part: *beyond
    title: How many steps to look ahead
    description: >-
      A learner predicts where a walk over 19 states will end. After how many rewards should it bootstrap? (The book's
      figure 7.2.)
    environment: {kind: random_walk, size: 19, left_reward: -1}
    discount: 1
    episodes: 10
    runs_per_seed: 100
    tune: mean_q_error
    figures: [sensitivity]
    agents:
      n1: &n_step {label: "n = {n}", learner: n_step_sarsa, n: 1, explore: uniform,
         step_size: [0.05, 0.1, 0.2, 0.4, 0.8, 1]}
      n4: {<<: *n_step, n: 4}
      n16: {<<: *n_step, n: 16}
      n64: {<<: *n_step, n: 64}
    claims:
      - {text: Bootstrapping after four rewards predicts better than after one (book), agent: n4, beats: n1}
      - {text: It also predicts better than after 64 (book), agent: n4, beats: n64}

  osband_river:
    part: *beyond
    title: Optimism against sampling
    description: >-
      This river has episodes of 20 steps (Osband, Russo and Van Roy, 2013). Is it better to plan on the most
      hopeful model, or on a drawn one?
    environment: {kind: river_swim, version: osband}
    horizon: 20
    episodes: 500
    runs_per_seed: 50
    metric: regret
    agents:
      psrl: {label: PSRL, algorithm: psrl}
      ucbvi: {label: UCBVI, algorithm: ucbvi}
      optimistic_q: {label: Optimistic Q-learning, algorithm: optimistic_q}
      eps: {<<: *far_eps, epsilon: 0.1}
    claims:
      - {text: Planning on a drawn model (PSRL) has less regret than on a hopeful one (UCBVI), agent: psrl, beats: ucbvi}
      - {text: UCBVI has far less than optimism without a model, agent: ucbvi, beats: optimistic_q, by: 500}
      - {text: "PSRL's regret is 68.8, as Osband et al. publish from 20 runs", agent: psrl, near: 68.8, within: 6.9}
