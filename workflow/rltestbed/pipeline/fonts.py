"""Which installed fonts an experiment's names need. Matplotlib is imported only if they have unusual characters."""

import re

from rltestbed.config.experiment import Experiment
from rltestbed.environments.environment import Bandit, Mdp

# Matplotlib's own font has Latin, Greek, Cyrillic, punctuation, subscripts, arrows and mathematical signs.
UNUSUAL = re.compile("[^\0-\u052f\u2010-\u208e\u2190-\u22ff]")


def fonts_needed(experiment: Experiment) -> tuple[list[str], str]:
    """The font families, and the characters that no font has."""
    unusual = "".join(sorted(set(UNUSUAL.findall("".join(name for case in experiment.cases for name in _names(case))))))
    if not unusual:
        return [], ""
    from rltestbed.figures.fonts import fonts_for

    return fonts_for(unusual)


def font_warning(experiments: list[Experiment]) -> str | None:
    if not (missing := "".join(sorted({letter for each in experiments for letter in fonts_needed(each)[1]}))):
        return None
    return (
        f"Warning: no installed font has the characters {missing[:20]}, so figures show boxes for them. Install "
        "one that does (for Chinese, Japanese or Korean: fonts-noto-cjk), and run again."
    )


def _names(case: Experiment) -> list[str]:
    environment, labels = case.environment, [entrant.label for entrant in case.entrants]
    if isinstance(environment, Mdp):
        return [*labels, *environment.table.states, *environment.table.actions]
    assert isinstance(environment, Bandit)
    return [*labels, *environment.arm_names()]
