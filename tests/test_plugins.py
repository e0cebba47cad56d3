"""Users' own rules, learners and environments, and the examples."""

import numpy as np
import pytest

from helpers import PROJECT, TESTBED, agrees, epsilon, mdp, noiseless, run_file, runs_of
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


def test_the_example_environment_has_exact_references():
    assert example("gambler", "gambler").claims.verdict.tolist() == ["holds", "holds"]


def test_the_frozen_lake_example():
    references = example("frozen_lake", "frozen_lake").references.set_index("name").value
    assert references["optimal_value"] == pytest.approx(0.542026, abs=1e-6)


def test_a_rule_may_use_numpy_and_helpers_which_are_reloaded(plugin):
    files = plugin(RULE.replace("argmax(state.q, rng)", "argmax(helper.liking(state.q), rng)") + "import helper\n")
    for arm, regret in (0, 0), (1, 10):
        plugin(f"import numpy as np\ndef liking(q):\n    return 1.0 * (np.arange(len(q)) == {arm})\n", "helper.py")
        assert runs_of(noiseless(1, 0), {"explore": "mine"}, steps=10, plugins=files)["regret"] == regret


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
        ("argmax(state.q, rng)", "state.k", "mine.py: IndexError: it chose an action that does not exist"),
        ("argmax(state.q, rng)", "int(state.q[state.k])", "mine.py: IndexError"),
        ("argmax(state.q, rng)", "0.5", "`choose` and `act` return an integer"),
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


def rule_with(method, more=""):
    return RULE.split("    def")[0].replace("import Rule,", "import IndexRule, Rule, share_among_best,") + method + more


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("source", "words"),
    [
        (rule_with("    def probabilities(self, state):\n        state.score[:] = state.q / state.q.sum()"), "NaN"),
        (rule_with("    def probabilities(self, state):\n        state.score[:2] = (1.5, -0.5)"), "negative"),
        (RULE.replace("argmax(state.q, rng)", "argmax(state.q / state.n, rng)"), "NaN"),
        (rule_with("    def probabilities(s, state):\n        share_among_best(np.ones(10), 1.0, state.score)"), "len"),
        (RULE.replace("argmax(state.q, rng)", "np.random.randint(3) if state.t > 250 else 0"), "does not repeat"),
        (RULE.replace("argmax(state.q, rng)", "int(rng.gamma(-1.0))"), "above 0"),
        (RULE + "    def per_state(self):\n        return {'past': np.zeros(3)}\n", "single numbers"),
    ],
    ids=["0/0", "negative chance", "NaN score", "too long a row", "late np.random", "gamma", "array in per_state"],
)
def test_a_mistake_never_gives_a_number(plugin, source, words, compiled):
    agents, files = {"a": {"explore": "mine"}}, plugin(source)
    with pytest.raises(StudyError, match=rf"mine\.py.*{words}"):
        simulate(noiseless(1, 0, 0), agents, steps=300, seeds=1, runs_per_seed=1, plugins=files, compiled=compiled)


def test_a_setting_may_be_called_means_and_a_helper_may_have_defaults(plugin, capfd):
    source = RULE.replace("scale: float = 1.0", "means: float = 1.0").replace("argmax(state.q, rng)", "arm(self.means)")
    files = plugin(source + "def arm(x, extra=0):\n    print('arm', np.ones(1))\n    return int(x) + extra\n")
    assert runs_of(noiseless(1, 0), {"explore": "mine"}, steps=10, plugins=files)["regret"] == 10
    assert capfd.readouterr().out.count("arm [1.]") == 10


MEDDLERS = """\
from rltestbed import Learner, Rule

class Shares(Learner):
    name = "shares"

    def update(self, step, rule, estimator, rng):
        step.state.q[step.action] += 0.5 * (step.reward - step.state.q[step.action])
        step.next_state.q[0] += 0.25

class Writes(Rule):
    name = "writes"

    def choose(self, state, rng):
        state.q[state.t % state.k] += state.t
        return state.greedy(rng)
"""


def test_code_that_changes_other_estimates_gets_right_numbers(plugin):
    problem = mdp({s: {a: [{"to": "uv"[a % 2], "reward": a}] for a in range(6)} for s in "uv"})
    agent, keys = {"learner": "shares", "explore": "writes", "step_size": 1}, {"steps": 40, "discount": 0}
    file = run_file(problem, agent, record_runs=1, plugins=plugin(MEDDLERS), **keys)
    (run,) = file.runs()
    tables, rewards = run["trace_q"].reshape(40, 12), np.tile(np.arange(6), 2)  # with no discount, Q* is the reward
    assert file.curves()["q_error"][1] == pytest.approx(np.sqrt(np.square(tables - rewards).mean(axis=1)))
    chosen = runs_of(
        noiseless(*[0] * 6), {"explore": "writes", "step_size": 1}, steps=9, record_runs=1, plugins=plugin(MEDDLERS)
    )
    assert chosen["trace_action"].tolist() == [[t % 6 for t in range(1, 10)]]


COUNTER = """\
import numpy as np
from rltestbed import Algorithm

class Counter(Algorithm):
    name = "counter"

    def memory(self, problem):
        return {"seen": np.zeros((2, problem.states, problem.actions), np.float32), "turn": 0}

    def act(self, memory, state, rng):
        memory.turn += 1
        return memory.turn % memory.problem.action_counts[state]

    def observe(self, memory, state, action, reward, next_state, ended, cut_off, rng):
        memory.seen[0, state, action] += 1 + 10 * ended + 100 * cut_off

    def values(self, memory, out):
        out[:] = memory.seen[0]
"""


@pytest.mark.parametrize("compiled", [True, False])
def test_an_algorithm_is_told_of_endings_and_cut_offs(plugin, compiled):
    problem = mdp({"a": {"x": [{"to": "b"}]}, "b": {"loop": [{"to": "b"}], "stop": [{"to": "end"}]}})
    keys = {"discount": 1, "episodes": 4, "plugins": plugin(COUNTER), "compiled": compiled}
    # The turns go 1 (x), 2 (loop), 3 (stop), and then x and stop in each episode.
    assert runs_of(problem, {"algorithm": "counter"}, **keys)["q"].tolist() == [[4, 1, 44]]
    assert runs_of(problem, {"algorithm": "counter"}, max_episode_steps=2, **keys)["q"].tolist() == [[4, 404, 0]]


def test_an_algorithm_with_no_table_runs_on_bandits_and_mdps(plugin):
    files, agents = plugin(COUNTER.split("    def values")[0]), {"a": {"algorithm": "counter"}}
    assert simulate(noiseless(1, 0), agents, steps=10, seeds=1, plugins=files).runs.regret.unique().tolist() == [5]
    tables = simulate({"kind": "random_walk"}, agents, episodes=10, discount=1, seeds=1, plugins=files)
    assert agrees(tables.runs.episode_length, 9)  # from the middle of five states, 3 × 3 steps
    assert tables.runs.q_error.isna().all()
    assert tables.checks.verdict.tolist() == ["untested"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("memory.turn += 1", "memory.turn += 0.5", "line 11.*began as a whole number"),
        ("% memory.problem.action_counts[state]", "", "does not exist"),
        ('"turn": 0', '"turn": []  or None', "neither a number nor an array"),
        ("seen[0, state", "seen[2, state", "IndexError"),
        ("(2, problem.states", "(10**9, problem.states", "too (many|large)"),
    ],
)
def test_a_mistake_in_an_algorithm(plugin, old, new, words):
    with pytest.raises(StudyError, match=words):
        simulate(noiseless(1, 0), {"a": {"algorithm": "counter"}}, steps=5, plugins=plugin(COUNTER.replace(old, new)))


def test_prioritised_sweeping_needs_less_experience_than_dyna():
    assert example("prioritised_sweeping", "maze").claims.verdict.tolist() == ["holds", "holds"]


ORDINARY = """\
from rltestbed import Rule

class First(Rule):
    def choose(self, state, rng):
        return 0

class Mine(First):
    name = "mine"
    side: str = "left"

    @staticmethod
    def other(arm):
        return 1 - arm

    def choose(self, state, rng):
        return self.other(0) if self.side == "right" else 0
"""


@pytest.mark.parametrize("compiled", [True, False])
def test_text_settings_and_static_methods(plugin, compiled):
    files = plugin(ORDINARY if compiled else ORDINARY.replace("other(0)", "other(super().choose(state, rng))"))
    for side, regret in ("left", 0), ("right", 10):
        agent = {"explore": "mine", "side": side}
        assert runs_of(noiseless(1, 0), agent, steps=10, plugins=files, compiled=compiled)["regret"] == regret
