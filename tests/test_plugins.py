"""Users' own rules, learners and environments, and the examples."""

import numpy as np
import pytest

from helpers import PROJECT, TESTBED, agrees, epsilon, experiment_of, mdp, noiseless, runs_of
from rltestbed import StudyError, simulate
from rltestbed.config.reader import read_yaml

RULE = """\
import math
import numpy as np
from rltestbed import Rule, argmax

class Mine(Rule):
    name = "mine"
    scale: float = 1.0

    def choose(self, state, rng):
        return argmax(state.q, rng)
"""


@pytest.fixture
def plugin(tmp_path):
    def write(text, name="mine.py"):
        (tmp_path / name).write_text(text)
        return [tmp_path / name]

    return write


def example(name, experiment):
    study = read_yaml(PROJECT / "examples" / f"{name}.yaml")
    plugins = [PROJECT / "examples" / plugin for plugin in study.get("plugins", [])]
    return simulate(**study["experiments"][experiment], runs_per_seed=study["runs_per_seed"], plugins=plugins)


def test_the_example_rule_runs_on_bandits_and_mdps():
    assert example("count_bonus", "testbed").claims.verdict.tolist() == ["holds"]
    assert example("count_bonus", "corridor").claims.verdict.tolist() == ["holds"]
    # The poor arm's bonus 4 / sqrt(n + 1) stays above the good arm's 1 + 4 / sqrt(990) while n < 12.
    agent, plugins = {"explore": "count_bonus", "beta": 4}, [PROJECT / "examples/count_bonus.py"]
    assert runs_of(noiseless(1, 0), agent, steps=1000, plugins=plugins)["regret"] == 12


def test_data_that_a_plugin_reads_is_part_of_a_jobs_name(plugin, tmp_path):
    files, names = plugin(RULE + f"DATA = {{'x': [open({str(tmp_path / 'data')!r}).read()]}}"), []
    for data in "1", "5", "1":
        (tmp_path / "data").write_text(data)
        ((job,),) = experiment_of(TESTBED, {"explore": "mine"}, files, steps=1).jobs.values()
        names.append(job.file_name)
    assert names[0] == names[2] != names[1]


def test_the_example_environment_has_exact_references():
    assert example("gambler", "gambler").claims.verdict.tolist() == ["holds", "holds"]


def test_the_frozen_lake_example():
    references = example("frozen_lake", "frozen_lake").references.set_index("name").value
    assert references["optimal_value"] == pytest.approx(0.542026, abs=1e-6)


def test_the_faulty_sarsa_is_flagged_and_its_twin_is_not():
    values = example("faulty_sarsa", "twins").q_values.groupby("agent")
    assert set(values.get_group("correct").verdict) == {"matches"}
    assert set(values.get_group("faulty").verdict) == {"differs"}
    assert set(values.get_group("faulty").reason) == {"possible fault"}


def test_a_rule_may_use_numpy_and_helpers_which_are_reloaded(plugin):
    files = plugin(RULE.replace("argmax(state.q, rng)", "argmax(helper.liking(state.q), rng)") + "import helper\n")
    for arm, regret in (0, 0), (1, 10):
        plugin(f"import numpy as np\ndef liking(q):\n    return 1.0 * (np.arange(len(q)) == {arm})\n", "helper.py")
        assert runs_of(noiseless(1, 0), {"explore": "mine"}, steps=10, plugins=files)["regret"] == regret


@pytest.mark.parametrize("constant", ["(int(text), 0)", "np.array([int(text)])", "(np.int32(text),)"])
def test_a_constant_from_a_data_file_is_never_stale(plugin, constant):
    reading = f"text = open(__file__ + '.txt').read()\nARMS = {constant}\ndel text\n"
    files = plugin(RULE.replace("argmax(state.q, rng)", "ARMS[0]") + reading)
    for arm in 0, 1:
        plugin(str(arm), "mine.py.txt")
        assert runs_of(noiseless(1, 0), {"explore": "mine"}, steps=10, plugins=files)["regret"] == 10 * arm


def test_a_schedule_may_have_a_number_as_its_default(plugin):
    source = RULE.replace("import Rule", "import Schedule, Rule").replace("float = 1.0", "Schedule = 1")
    files = plugin(source.replace("argmax(state.q, rng)", "int(self.scale.at(state.t))"))
    assert runs_of(noiseless(1, 0), {"explore": "mine"}, steps=10, plugins=files)["regret"] == 10


def test_a_learner_that_reads_the_next_action_must_draw_it(plugin):
    source = (PROJECT / "examples/faulty_sarsa.py").read_text().replace("q[next_action]", "q[step.next_action]")
    with pytest.raises(StudyError, match="draws_next_action = True"):
        simulate(TESTBED, {"a": epsilon(0)}, steps=1, plugins=plugin(source))


def test_a_rule_with_only_probabilities_gets_its_own_fixed_point(plugin):
    files = plugin(
        RULE.split("    def")[0]
        + "    def probabilities(self, state):\n        state.score[0], state.score[1] = 0.25, 0.75\n"
    )
    loops = mdp({"s": {"a": [{"to": "s", "reward": 4}], "b": [{"to": "s"}]}})
    agent = {"learner": "expected_sarsa", "explore": "mine", "step_size": 0.5}
    tables = simulate(loops, {"a": agent}, plugins=files, discount=0.5, steps=1000, seeds=1, runs_per_seed=100)
    assert tables.q_values.fixed_point.tolist() == pytest.approx([5, 1])  # V = 1 / (1 - γ)
    assert tables.q_values["mean"].tolist() == pytest.approx([5, 1])
    assert agrees(tables.runs.reward, 1)


def test_a_bandit_of_ones_own(plugin):
    files = plugin(
        "import math\nfrom rltestbed import Bandit\nclass Waits(Bandit):\n    name = 'waits'\n"
        "    def reward(self, mean, rng):\n        return -mean * math.log(1 - rng.random())\n"
    )
    tables = simulate({"kind": "waits", "means": [1, 3]}, {"a": epsilon(1)}, plugins=files, steps=100, seeds=1)
    assert agrees(tables.runs.reward, 2)
    assert tables.references.set_index("name").value["best_reward"] == 3


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("rng):", "rng)", "mine.py, line 9: expected ':'"),
        ("import math", "import maths", "mine.py, line 1: ModuleNotFoundError"),
        (
            "state.q",
            "state.qq",
            "mine.py, line 10: this cannot be compiled: State has no number or method 'qq'. Did you mean 'q'?",
        ),
        ("state.q", "values", "mine.py: this cannot be compiled: NameError: name 'values' is not defined"),
        ("argmax(state.q, rng)", "state.k", "mine.py: IndexError: the rule chose an action that does not exist"),
        ("argmax(state.q, rng)", "int(state.q[state.k])", "mine.py: IndexError"),
        ("argmax(state.q, rng)", "0.5", "`choose` returns an integer"),
        ("argmax(state.q, rng)", "np.random.randint(state.k)", "mine.py: a run does not repeat"),
        (
            "choose(self, state, rng):\n        return argmax(state.q, rng)",
            "probabilities(self, state):\n        state.score[:] = 1",
            "do not sum to 1",
        ),
        ("return ", "", "mine.py"),
        ("return ", "self.scale *= 0.9; return ", "'scale' is a setting, which all runs share"),
        ("argmax(state.q, rng)", "int(rng.normal(0, 1) > 0)", "the call does not fit Random.normal(self)"),
        ("argmax(state.q, rng)", "rng.choice(2)", "integers"),
        ("(self, state, rng)", "(self, state)", "the call does not fit Mine.choose(self, state)"),
        (
            "choose(self, state, rng):\n        return argmax(state.q, rng)",
            "probabilities(self, state):\n        return state.q",
            "must return nothing",
        ),
        ("    def choose", "    def after_updates(self): pass\n    def choose", "Did you mean 'after_update'?"),
        ("    def choose", "    def __init__(self): pass\n    def choose", "needs no __init__"),
        ("choose", "chose", "Did you mean 'choose'?"),
        ("choose", "pick", "must define choose or probabilities"),
        ('"mine"', '"ucb"', "the name 'ucb' is taken"),
        ('    name = "mine"\n', "", "that has a name"),
        ("scale: float", "scale", "mine.py, line 5"),
    ],
)
def test_a_mistake_gets_a_short_message_that_points_at_the_file(plugin, old, new, words):
    with pytest.raises(StudyError) as raised:
        simulate(TESTBED, {"a": {"explore": "mine"}}, steps=5, plugins=plugin(RULE.replace(old, new)))
    assert words in str(raised.value)
    assert len(str(raised.value)) < 500


def test_a_plugins_settings_are_validated():
    with pytest.raises(StudyError, match=r"agents\.a\.beta: must be greater than 0"):
        simulate(
            TESTBED,
            {"a": {"explore": "count_bonus", "beta": np.array([1, -1])}},
            steps=1,
            plugins=PROJECT / "examples/count_bonus.py",
        )
