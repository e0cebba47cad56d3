title: A new algorithm beside Dyna-Q
plugins: [prioritised_sweeping.py]
runs_per_seed: 50

experiments:
  maze:
    description: With the same five planning steps, is it better to replay the largest errors than random pairs?
    environment:
      kind: gridworld
      map: [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]
      step_reward: 0
      goal_reward: 1
    discount: 0.95
    episodes: 10
    metric: episode_length
    agents:
      sweeping: {label: Prioritised sweeping, algorithm: prioritised_sweeping, step_size: 0.5, planning_steps: 5}
      dyna: {label: Dyna-Q, learner: dyna_q, planning_steps: 5, step_size: 0.5, explore: epsilon_greedy, epsilon: 0.1}
    claims:
      - {text: Prioritised sweeping is ahead in the second episode, agent: sweeping, beats: dyna, at: 2}
      - {text: By the tenth it is within twice the shortest path, agent: sweeping, at: 10, below: 28}
