"""What some kinds of experiment show, beyond who did best."""

from collections.abc import Iterator

from rltestbed.agents.agent import Agent
from rltestbed.core.numbers import counted, estimate, number
from rltestbed.environments.environment import Bandit
from rltestbed.report.markdown import blocks, listed, table, text
from rltestbed.report.results import Results
from rltestbed.report.scores import SHOWN_ROWS

MOST_AGENTS, MOST_ARMS = 3, 10


def first_impressions(results: Results) -> Iterator[str]:
    shares = results.tables.first_impressions
    warmed_up = [agent for agent in results.contenders if len(shares) and shares["mean"][shares.agent == agent].any()]
    for agent in warmed_up[:MOST_AGENTS]:
        rows = shares[shares.agent == agent].itertuples()
        share = {row.name: number(row.mean, share=True, digits=2) for row in rows}
        yield (
            f"After its warm-up, {results.name(agent)} rates a worse arm highest in {share['misled']} of runs. "
            f"It recovers in {share['recovered']} of all runs, and in {share['abandoned']} never pulls the best arm "
            "again."
        )


def most_pulled_arm(results: Results) -> str:
    """Where arms have names, people want to know which one the leader chose."""
    bandit, pulls = results.experiment.environment, results.tables.pulls
    leader = results.standing(results.main).leader
    if not (isinstance(bandit, Bandit) and len(pulls) and leader) or all(map(str.isdigit, bandit.arm_names())):
        return ""
    own = pulls[pulls.agent == leader].set_index("arm")["mean"]
    if bandit.means_are_drawn() or not own.sum() > 0:
        return ""
    most_pulled = [f"“{text(arm)}”" for arm in own.index[own == own.max()]]
    share = number(own.max() / own.sum(), share=True, digits=2)
    each = "each of " if len(most_pulled) > 1 else ""
    return f"{results.name(leader)} gives {share} of its pulls to {each}{listed(most_pulled, most=3)}."


def pulls_table(results: Results) -> str:
    bandit, pulls = results.experiment.environment, results.tables.pulls
    if not (isinstance(bandit, Bandit) and len(pulls)):
        return ""
    agents = results.ranked(results.main)[:SHOWN_ROWS]
    pulls = pulls[pulls.agent.isin(agents)]
    totals = pulls.groupby("arm", sort=False)["mean"].sum()
    arms = list(totals.index[totals.index.isin(totals.nlargest(MOST_ARMS).index)])
    cells = {(row.agent, row.arm): estimate(row.mean, row.ci_low, row.ci_high, scale=10) for row in pulls.itertuples()}
    rows = [[results.label(agent), *(cells.get((agent, arm), "n/a") for arm in arms)] for agent in agents]
    which = "each arm" if len(arms) == len(totals) else f"the {len(arms)} most pulled of {counted(len(totals), 'arm')}"
    by_rank = ", by its rank from the best" if bandit.means_are_drawn() else ""
    return blocks(f"Pulls of {which}{by_rank}:", table(["Agent", *map(text, arms)], rows))


def best_at_edge(cases: list[Results]) -> str:
    """The tuned agents whose best setting is the first or last that was tried."""
    found: dict[str, dict[str, None]] = {}
    for case in cases:
        for row in case.tables.tuning.itertuples():
            if row.edge:
                found.setdefault(case.entrants[row.agent].group_label, {})[row.edge] = None
    agents = [f"*{text(label)}* ({text(listed(settings, most=2))})" for label, settings in found.items()]
    return f"A better setting may lie beyond those tried for {listed(agents)}." if agents else ""


def spike(results: Results) -> str:
    """An optimistic agent tries each arm once, so all its runs make their first informed choice at the same step."""
    if results.experiment.is_mdp:
        return ""
    arms, curves = results.experiment.environment.estimates(), results.tables.curves
    early = curves[(curves.metric == "optimal_action") & curves.t.between(arms, arms + 3)]
    for agent in results.contenders[:SHOWN_ROWS]:
        rows = list(early[early.agent == agent].itertuples())
        if len(rows) == 4 and _tries_each_arm_once(results, agent):
            before, peak, _, after = rows
            if peak.ci_low > max(before.ci_high, after.ci_high):
                shares = [f"{row.mean:.0%}" for row in (before, peak, after)]
                return (
                    f"{results.name(agent)} has a spike at step {peak.t}: optimal actions jump from {shares[0]} to "
                    f"{shares[1]}, and are down to {shares[2]} two steps later."
                )
    return ""


def _tries_each_arm_once(results: Results, name: str) -> bool:
    agent = results.entrants[name].agent
    if not isinstance(agent, Agent) or agent.warmup_pulls:
        return False
    return agent.rule.tries_every_action_first or agent.estimator.initial_value > (
        results.reference("best_reward") or 0
    )
