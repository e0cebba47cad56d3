"""What each fault and caution is, what it does to the results, and its fix in the textbook's names."""

from rltestbed.checking.result import Finding, Level

BOOTSTRAPS = {
    "sarsa": "{Q}[{next_state}][{next_action}]",
    "q_learning": "max({Q}[{next_state}])",
    "expected_sarsa": "sum(p * q for p, q in zip(policy({next_state}), {Q}[{next_state}]))",
}
FAULTS = {
    "other_learner": (
        "this is another learner",
        "Q-learning learns the best policy's values. SARSA and Expected SARSA learn those of the policy that they "
        "follow, exploration included, and SARSA's are the noisier.",
        "bootstrap from {bootstrap}",
    ),
    "next_action_redrawn": (
        "it bootstraps from one draw of the next action, and takes another",
        "The values tend to the same limit, but no update follows the path that was taken. So the runs are not "
        "SARSA's, and traces or n-step returns built on this would be wrong.",
        "choose {action} once before the loop, and end each step with {state}, {action} = {next_state}, {next_action}",
    ),
    "chooses_from_old_state": (
        "it chooses the next action from the state that it is leaving",
        "It acts on another state's values, so it earns less and SARSA's values end too low.",
        "choose from {Q}[{next_state}]",
    ),
    "old_action_in_target": (
        "it bootstraps from Q(s′, a), with the action that it has just taken",
        "It learns the value of repeating one action for ever.",
        "bootstrap from {bootstrap}",
    ),
    "argmax_in_target": (
        "it uses the best action's number as its value",
        "No reward travels back to earlier states, and the values depend on how the actions are numbered.",
        "bootstrap from {bootstrap}",
    ),
    "weights_do_not_sum_to_one": (
        "the weights of its expectation do not sum to 1",
        "That acts as another discount: values shrink if the sum is below 1, and can grow without limit if above.",
        "p = np.full(n_actions, epsilon / n_actions); p[np.argmax({Q}[{next_state}])] += 1 - epsilon",
    ),
    "bootstraps_past_end": (
        "it adds the value of a terminal state, which is not 0",
        "That value is never corrected, so it acts as an extra reward for ending there.",
        "multiply the bootstrap by (not {terminated})",
    ),
    "cut_off_as_end": (
        "it treats a time limit as a true ending",
        "Wherever episodes run out of time, the values are dragged towards the reward of one step.",
        "drop the bootstrap only if {terminated}; {truncated} should only leave the loop",
    ),
    "ignores_cut_off": (
        "it steps on after the episode was truncated",
        "The time limit has no effect, so episodes and their returns run on, perhaps for ever.",
        "after the update: if {terminated} or {truncated}: break",
    ),
    "skips_last_update": (
        "it leaves the loop before learning from the ending",
        "The last reward is never learned. Where only the goal pays, nothing is.",
        "move this test below the update",
    ),
    "state_not_advanced": (
        "it never moves on from the episode's first state",
        "Only the start's row is learned, from the rewards of every state.",
        "end each step with {state} = {next_state}",
    ),
    "integer_table": (
        "its table rounds the estimates",
        "Small updates are lost, so learning stalls, or never starts.",
        "{Q} = np.zeros((n_states, n_actions), dtype=float), and do not round",
    ),
    "shared_rows": (
        "all states share one row of the table",
        "It cannot tell states apart, and prefers the same action everywhere.",
        "{Q} = [[0.0] * n_actions for _ in range(n_states)]",
    ),
    "wrong_update": (
        "its update is not the textbook's",
        "The values need not tend to the right ones.",
        "{Q}[{state}][{action}] += {alpha} * "
        "({reward} + {gamma} * {bootstrap} * (not {terminated}) - {Q}[{state}][{action}])",
    ),
}
CAUTIONS = {
    "relies_on_terminal_row": (
        "it bootstraps even when the episode has terminated",
        "Harmless while terminal rows stay 0, but wrong with other first values, or where an episode can end in an "
        "ordinary state.",
        "multiply the bootstrap by (not {terminated})",
    ),
    "first_index_ties": (
        "it breaks ties by taking the first action",
        "While the table is flat it keeps taking action 0, so it may take very long to find a reward.",
        "np.random.choice(np.flatnonzero(row == np.max(row))), where row is the state's values",
    ),
    "never_explores": (
        "it always takes a best action",
        "Unless the first values are optimistic, it may never try the right action. SARSA, Expected SARSA and "
        "Q-learning then have the same target.",
        "take a random action with a small chance ε",
    ),
    "other_discount": (
        "it does not discount by its own setting",
        "It solves the problem with another discount.",
        "multiply the bootstrap by the discount, once",
    ),
}


def finding(
    name: str,
    title: str = "",
    *,
    effect: str = "",
    fix: str = "",
    evidence: str = "",
    expected: str = "",
    found: str = "",
) -> Finding:
    usual = (FAULTS | CAUTIONS)[name]
    level: Level = "fault" if name in FAULTS else "caution"
    return Finding(level, name, title or usual[0], evidence, expected, found, effect or usual[1], fix or usual[2])


def untested(name: str, title: str, fix: str = "", evidence: str = "") -> Finding:
    return Finding("untested", name, title, evidence=evidence, fix=fix)
