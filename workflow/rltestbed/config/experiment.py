"""A validated experiment."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path

from rltestbed.config.agents import Entrant
from rltestbed.config.claims import Claim
from rltestbed.config.keys import ExperimentKeys
from rltestbed.config.tasks import Task
from rltestbed.config.vary import Value
from rltestbed.core.settings import canonical
from rltestbed.environments.environment import Environment, Mdp
from rltestbed.environments.table import Table
from rltestbed.simulation.job import Job, Setup
from rltestbed.simulation.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Experiment:
    """With `vary`, the environment, protocol and entrants are those of the first case."""

    name: str
    keys: ExperimentKeys
    task: Task
    environment: Environment
    protocol: Protocol
    seeds: list[int]
    entrants: list[Entrant]
    appendix: Path | None
    claims: list[Claim]  # of a case: those that apply to it
    varied: dict[str, Value] = field(default_factory=dict)  # of a case: the value of each varied key
    looks: dict[str, int] = field(default_factory=dict)  # by label, the same in all of a study's figures
    variants: tuple["Experiment", ...] = ()  # the cases, with `vary`

    @property
    def cases(self) -> list["Experiment"]:
        """A plain experiment for each combination of the varied keys' values."""
        return list(self.variants) or [self]

    @property
    def title(self) -> str:
        return self.keys.title or self.name

    @property
    def is_mdp(self) -> bool:
        return isinstance(self.environment, Mdp)

    @cached_property
    def table(self) -> Table:
        """The MDP that the agents have to solve. With a horizon, its states include the stage."""
        return self._setup(self.entrants[0]).table

    @property
    def metrics(self) -> list[str]:
        return list(self.task.metrics)

    @property
    def curves(self) -> list[str]:
        return list(self.task.curves)

    @property
    def main_metric(self) -> str:
        """The one that ranks the agents."""
        return canonical(self.keys.tune or self.keys.metric or self.metrics[0])

    @property
    def tunes(self) -> bool:
        """Whether best settings are named, which takes even seeds to choose and odd ones to score."""
        return self.keys.tune is not None and len({seed % 2 for seed in self.seeds}) == 2

    @property
    def groups(self) -> dict[str, list[Entrant]]:
        """The points of each agent in the config."""
        return {group: list(points) for group, points in groupby(self.entrants, lambda entrant: entrant.group)}

    @property
    def job_count(self) -> int:
        return sum(len(case.entrants) for case in self.cases) * len(self.seeds)

    @cached_property
    def jobs(self) -> dict[Entrant, list[Job]]:
        """Those of all cases, as each case has entrants of its own."""
        if self.variants:
            return {entrant: jobs for case in self.variants for entrant, jobs in case.jobs.items()}
        setups = {entrant: self._setup(entrant) for entrant in self.entrants}
        return {entrant: [Job(setup, seed) for seed in self.seeds] for entrant, setup in setups.items()}

    def _setup(self, entrant: Entrant) -> Setup:
        return Setup(self.environment, entrant.agent, self.protocol, self.keys.compiled)
