"""The kinds of task. Each says what is measured on it, and which exact references and tables it has."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Task:
    metrics: tuple[str, ...]  # the first ranks the agents by default
    curves: tuple[str, ...]
    references: tuple[str, ...]  # those of the problem, rather than of an agent


SHARED = "reward", "final_reward", "optimal_action", "final_optimal_action"
BANDIT = Task(
    metrics=(*SHARED, "regret"),
    curves=("reward", "optimal_action", "regret"),
    references=("best_reward", "best_final_reward", "random_reward", "lai_robbins_rate"),
)
STEPS = Task(
    metrics=(*SHARED, "q_error", "greedy_value"),
    curves=("mean_reward", "optimal_action", "q_error", "reward"),
    references=("optimal_value", "random_value", "best_reward", "random_reward"),
)
EPISODES = Task(
    metrics=("return", "final_return", *SHARED, "optimal_first_action", "q_error", "greedy_value", "greedy_ends"),
    curves=("return", "optimal_first_action", "q_error", "optimal_action", "reward"),
    references=("optimal_value", "random_value", "best_return", "random_return"),
)
HORIZON = replace(EPISODES)
