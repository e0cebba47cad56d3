"""The whole report: warnings, findings, and the sections in their parts."""

import re
from collections import Counter
from typing import NamedTuple

from rltestbed.config.study import Study
from rltestbed.core.numbers import counted
from rltestbed.report import checks
from rltestbed.report.claims import tally
from rltestbed.report.markdown import anchor, link, render
from rltestbed.report.section import Section

# Each is defined only in a report that uses it.
TERMS = {
    "final": "**Final** means the last part of a run; each set-up says how long that is.",
    "tuned": "A **tuned** agent's setting is chosen on the even seeds, and scored on the odd ones, so that a "
    "chance high score does not bias the result. Figures use all runs.",
    "regret": "**Regret** is the reward lost, on average, against the best possible play.",
    "optimal actions": "**Optimal actions** is the share of choices in which no other action was worth more.",
    "return": "An episode's **return** is the sum of its rewards, with no discount.",
    "q-value": "A **pair** is a state with one of its actions. Its **Q-value** is the agent's estimate of what the "
    "action is worth, and **Q\\*** is the true worth under the best play.",
    "greedy policy": "The **greedy policy** always takes the action with the highest Q-value.",
    r"n\^": "In a setting such as 1 / n^0.7, **n** counts the updates or choices so far.",
    "a spike": "A **spike** comes from trying each arm once: all runs then pick the arm that paid most, at the same "
    "step. That pull lowers the arm's bonus or inflated estimate, and the agent moves on.",
}


class Part(NamedTuple):
    heading: str  # empty for the experiments that belong to no part
    description: str
    experiments: list[str]


def write_report(study: Study, sections: dict[str, Section]) -> str:
    experiments = {name: each for name, each in study.experiments.items() if name in sections}
    runs = sum(case.job_count * case.protocol.runs for each in experiments.values() for case in each.cases)
    claims: Counter = sum((Counter(section["claims"]) for section in sections.values()), Counter())
    body = "\n".join(section["markdown"] for section in sections.values())
    return render(
        "report.md",
        study=study,
        sections=sections,
        parts=_parts(study, list(experiments)),
        links={name: link(each.title, f"#{anchor(name)}") for name, each in experiments.items()},
        warnings=[(name, warning) for name in experiments for warning in sections[name]["warnings"]],
        size=f"{counted(len(experiments), 'experiment')} and {counted(runs, 'run')}",
        claims=claims and f"Of {counted(claims.total(), 'claim')} put to the test, {tally(claims)}.",
        terms=[definition for word, definition in TERMS.items() if re.search(word, body, re.IGNORECASE)],
        method=checks.method(body) if any(each.is_mdp for each in experiments.values()) else "",
    )


def _parts(study: Study, names: list[str]) -> list[Part]:
    """Experiments with no part come first, then the parts in the order of `parts`, or else of their first use."""
    members: dict[str, list[str]] = {heading: [] for heading in ("", *study.parts)}
    for name in names:
        members.setdefault(study.experiments[name].keys.part or "", []).append(name)
    return [Part(heading, study.parts.get(heading, ""), own) for heading, own in members.items() if own]
