"""Configs as people type them, and the messages for those that are wrong."""

import json

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from helpers import PROJECT
from rltestbed import StudyError
from rltestbed.cli.init import schema_text
from rltestbed.config.study import Source, build_study

CLEAN = """\
seeds: 2
experiments:
  bandit:
    environment: {kind: gaussian_bandit, arms: 5}
    steps: 100000
    agents:
      eps: {explore: epsilon_greedy, epsilon: 0.001, step_size: 0.1, unbiased: true}
  chain:
    environment:
      kind: mdp
      start: A
      terminal: [Z]
      transitions:
        A: {go: [{to: B, reward: 1}], stop: [{to: Z}]}
        B: {go: [{to: A}]}
    discount: 0.9
    episodes: 10
    agents:
      q: {learner: q_learning, explore: uniform, step_size: sample_average}
      s: {learner: sarsa, explore: uniform, step_size: sample_average}
  grid:
    environment: {kind: gridworld, map: ["S#", ".G"], wind: [0, 1]}
    discount: 1
    steps: 5
    agents:
      q: {learner: q_learning, explore: ucb, c: 1, step_size: 1}
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **overrides):
        (tmp_path / "study.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return build_study(Source.read(tmp_path / "study.yaml", overrides))

    return read


def edited(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new)


def run_files(study):
    experiments = study.experiments.values()
    return {(e.name, a.name, job.file_name) for e in experiments for a, jobs in e.jobs.items() for job in jobs}


@pytest.mark.parametrize(
    "text",
    [
        *(edited("100000", steps) for steps in ("1e5", "100_000", "1.0E+5", '"100000"', "100000.0", "+100000")),
        *(edited("0.001", number) for number in ("1e-3", ".001", "'0.001'", "{start: 1e-3, power: 0}")),
        *(edited("true", word) for word in ("yes", "True", "on")),
        *(edited("seeds: 2", seeds) for seeds in ("seeds: [1, 0]", "seeds:\n- 0\n- 1", "seeds: 2  # two", "seeds:\t2")),
        edited("sarsa", "SARSA").replace("q_learning", "Q-learning").replace("epsilon_greedy", "epsilon-greedy"),
        edited("gaussian_bandit", "Gaussian bandit").replace("sample_average", "Sample-Average"),
        edited(
            "s: {learner: sarsa, explore: uniform, step_size: sample_average}", "s: {<<: *q, learner: sarsa}"
        ).replace("q: {learner: q_learning, explore: uniform", "q: &q {learner: q_learning, explore: uniform"),
        "x-shared: &five {kind: gaussian_bandit, arms: 5}\n" + edited("{kind: gaussian_bandit, arms: 5}", "*five"),
        edited("[Z]", "Z").replace("[{to: A}]", "{to: A}"),
        edited("start: A", "start: {A: 1}").replace("        B:", "        Z:\n        B:"),
        edited("{go: [{to: B, reward: 1}], stop: [{to: Z}]}", "{stop: [{to: Z}], go: [{reward: 1, to: B, noise: 0}]}"),
        edited("    steps: 5", "    steps: 5\n    title:\n    claims: ~\n    episodes: null") + "plugins:\n",
        *(
            edited(
                '{kind: gridworld, map: ["S#", ".G"], wind: [0, 1]}',
                f"\n      kind: gridworld\n      wind: 0 1\n      map: {grid}",
            )
            for grid in ("|\n        S#\n        .G", ">\n        S#\n        .G", "|\n        S #\n        . G  ")
        ),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        f"%YAML 1.2\n---\n{CLEAN}...\n",
        CLEAN + "---\n",
        json.dumps(yaml.safe_load(CLEAN), indent="\t"),
        yaml.safe_dump(yaml.safe_load(CLEAN)),
    ],
)
def test_other_spellings_are_the_same_study(read, text):
    assert run_files(read(text)) == run_files(read(CLEAN))


@pytest.mark.parametrize("name", ["no", "on", "1", "1.10", "007", "null", "1e3", "2027-01-02"])
def test_names_stay_as_typed(read, name):
    assert name in read(CLEAN.replace("B", name)).experiments["chain"].table.states


@pytest.mark.parametrize("name", ["expected_sarsa", "eps_0.1", "SARSA", "my agent", "1", "探索"])
def test_agents_keep_their_names(read, name):
    assert read(edited(" eps:", f" {name}:")).experiments["bandit"].entrants[0].name == name


BILLION_LAUGHS = "x-0: &a0 [1, 1]\n" + "".join(
    f"x-{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (edited("100000", "2.5"), "line 5: experiments.bandit.steps: must be a whole number, not '2.5'"),
        (edited("0.001", "1.5"), "line 7: experiments.bandit.agents.eps.epsilon: must be at most 1, not 1.5"),
        (edited("0.001", "-1"), "agents.eps.epsilon: must be greater than or equal to 0"),
        (edited("0.001", "nan"), "agents.eps.epsilon: must be a finite number"),
        (edited("0.001", "0,1"), "agents.eps.1: unknown key, with no value. Inside braces a comma ends a value"),
        (edited("0.001", "[0.1, 0.10]"), "lists 'eps epsilon=0.1' twice"),
        (edited("0.001", "[]"), "agents.eps.epsilon: the list is empty"),
        (edited("epsilon:", "epsilom:"), "epsilom: unknown key. Did you mean 'epsilon'?"),
        (edited("epsilon: 0.001, ", ""), "'epsilon' is required"),
        (edited("explore: epsilon", "explor: epsilon"), "Did you mean 'explore'?"),
        (edited("seeds", "seed"), "line 1: seed: unknown key. Did you mean 'seeds'?"),
        (edited("arms", "arm"), "Did you mean 'arms'?"),
        (edited("reward:", "rewrd:"), "line 14: experiments.chain.environment.transitions.A.go.0.rewrd: unknown key"),
        (edited("epsilon_greedy", "epsilon_gredy"), "Did you mean 'epsilon_greedy'?"),
        (edited("sample_average", "sample_averge"), "must be a number, sample_average or a schedule"),
        (edited("step_size: 0.1", "alpha: 0.1"), "Did you mean 'step_size'?"),
        (edited("epsilon: 0.001", "epsilon:0.001"), "Put a space after the colon"),
        (edited("seeds: 2", "seeds: 0-3"), "must be a whole number, not '0-3'"),
        (edited("steps: 5", "steps: 5\n    claims: [{agent: q, metric: optimal_action, below: 80}]"), "write 0.8"),
        (
            edited("to: B", "to: b"),
            "state 'A', action 'go': state 'b' has no transitions and is not terminal. Did you mean 'B'?",
        ),
        (
            edited("    steps: 5", "    steps: 5\n    steps: 6"),
            "line 25: the key 'steps' is given twice, first on line 24",
        ),
        (edited("    steps: 5", "\tsteps: 5"), "line 24: this is not valid YAML"),
        (edited("unbiased: true", "temperature: 1"), "temperature: does not apply to explore: epsilon_greedy"),
        (edited("unbiased: true", "initial_count: 1"), "initial_count applies only with step_size: sample_average"),
        (edited("unbiased: true", "learner: sarsa"), "learner: applies to MDPs only"),
        (edited("step_size: 0.1", "step_size: 0"), "step_size: must be above 0"),
        (edited("epsilon_greedy, epsilon: 0.001", "beta_thompson"), "needs rewards of 0 or 1"),
        (edited("explore: ucb, c: 1", "explore: thompson"), "thompson applies to bandits only"),
        (edited(", step_size: 1}", "}"), "'step_size' is required"),
        (edited("learner: sarsa, ", ""), "'learner' is required"),
        (edited("    discount: 1\n", ""), "'discount' is required"),
        (edited("steps: 100000", "steps: 9\n    discount: 1"), "discount: applies to MDPs only"),
        (edited("steps: 5", "steps: 5\n    episodes: 5"), "either steps or episodes"),
        (edited("arms: 5", "means: [1, 2], spread: 2"), "spread does not apply"),
        (edited("arms: 5", "changes: [{at: 5, means: [1]}]"), "1 means for 10 arms"),
        (edited("steps: 5", "steps: 5\n    tune: reward"), "tune: does not apply"),
        (edited("steps: 5", "steps: 5\n    claims: [{agent: qq, above: 1}]"), "Did you mean 'q'?"),
        (edited("steps: 5", "steps: 5\n    claims: [{agent: q, metric: return, above: 1}]"), "'return' is not known"),
        (edited("steps: 5", "steps: 5\n    max_episode_steps: 3\n    metric: regret"), "there is no regret here"),
        (edited("steps: 5", "steps: 5\n    horizon: 3"), "horizon: goes with episodes"),
        (edited("episodes: 10", "episodes: 9\n    horizon: 3\n    max_episode_steps: 2"), "horizon ends each episode"),
        (edited("episodes: 10", "episodes: 9\n    horizon: 1e12"), "chain.horizon: too many"),
        (edited("steps: 100000", "steps: 9\n    horizon: 3"), "horizon: applies to MDPs only"),
        (edited("arms: 5", "means: [1], changes: [{at: 1e6, means: [2]}]"), "changes: step 1000000 is after the last"),
        (edited("seeds: 2", "parts: {One: The first}"), "parts.One: no experiment has this as its part"),
        *(
            (edited("steps: 100000", f"steps: 9\n    {keys}"), words)
            for keys, words in [
                ("vary: {arm: [2, 3]}", "line 6: experiments.bandit.vary.arm: unknown key. Did you mean 'arms'?"),
                ("vary: {epsilon: [0, 1]}", "An agent takes its own lists"),
                ("vary: {arms: [2, 2.5]}", "vary.arms: must be a whole number, not '2.5'"),
                ("vary: {arms: 3}", "vary.arms: must be a list of values"),
                ("vary: {arms: []}", "vary.arms: must be a list of values"),
                ("vary: {arms: [10, 1e1]}", "vary.arms: lists 10 twice"),
                ("vary: {arms: [2], environment.arms: [3]}", "is already varied"),
                ("vary: {discount: [0.5, 0.9]}", "vary.discount: applies to MDPs only"),
                (f"vary: {{arms: {list(range(1, 41))}, steps: {list(range(1, 41))}}}", "too many combinations"),
                ("claims: [{agent: eps, above: 0, where: {arms: 2}}]", "where: applies only with vary"),
                (
                    "vary: {arms: [2]}\n    claims: [{agent: eps, above: 0, where: {arms: 3}}]",
                    "not one of its values: 2",
                ),
                ("vary: {arms: [2]}\n    claims: [{agent: eps, above: 0, where: {arm: 2}}]", "Did you mean 'arms'?"),
                ("vary: {steps: [9, 4]}\n    claims: [{agent: eps, above: 0, at: 7}]", "is 4. (where steps = 4)"),
            ]
        ),
        (edited("seeds: 2", "seeds: [1, 1]"), "listed twice"),
        (edited("seeds: 2", "seeds: 1,000"), "seeds: must be a whole number"),
        (edited("seeds: 2", "seeds: 0"), "seeds: must be greater than or equal to 1"),
        *((edited(" eps:", f" '{name}':"), "a name has") for name in ("a/b", "..", "{x}", "", "a\\b")),
        (edited("      s:", "      Q:"), "only by case"),
        (edited("seeds: 2", "seeds: 1e9"), "too many jobs: 1,000,000,000, and the limit is 200,000"),
        (edited("100000", "1e15"), "too many steps"),
        (edited("arms: 5", "arms: 1e12"), "too many arms"),
        (
            edited("0.001", str([0.1] * 40)).replace("step_size: 0.1", f"step_size: {[0.1] * 40}"),
            "1,600, and the limit",
        ),
        (
            edited("steps: 100000", "steps: 5000\n    runs_per_seed: 1e6\n    record_runs: 1e6"),
            "too many recorded values",
        ),
        (edited('gridworld, map: ["S#", ".G"], wind: [0, 1]', "deep_sea, size: 1e5"), "too many states"),
        (BILLION_LAUGHS + CLEAN, "too many YAML values"),
        ("x-deep: " + "[" * 10**5 + "]" * 10**5, "too many levels of YAML nesting"),
        ("x-self: &me [*me]\n", "*me is not defined"),
        ("", "expected one YAML document"),
        (CLEAN.encode() + "# café".encode("latin-1"), "not UTF-8"),
    ],
    ids=lambda value: value[-45:] if len(value) < 200 else "",
)
def test_mistakes_get_a_short_message_that_names_the_file(read, text, words):
    with pytest.raises(StudyError) as raised:
        read(text)
    assert words in str(raised.value)
    assert "study.yaml" in str(raised.value)
    assert "\n" not in str(raised.value)


scalars = st.sampled_from([None, True, -1, 0, 0.5, 3, "", "x", "1e400", "A"])
junk = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["start", "to", "A"]), inner),
    max_leaves=3,
)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else []:
        yield node, key
        yield from places(node[key])


@given(junk)
def test_any_value_anywhere_is_accepted_or_explained(value):
    config, refused = yaml.safe_load(CLEAN), 0
    for node, key in list(places(config)):
        kept, node[key] = node[key], value
        try:
            assert run_files(build_study(Source(config, {})))
        except StudyError:
            refused += 1
        node[key] = kept
    assert refused


@pytest.mark.parametrize(("given_", "seeds"), [(["1", "2"], [1, 2]), (3, [0, 1, 2]), ("4,7", [4, 7]), (["3"], [3])])
def test_seeds_from_the_command_line(read, given_, seeds):
    assert read(CLEAN, seeds=given_).experiments["bandit"].seeds == seeds


def test_agents_with_one_label_can_be_told_apart(read):
    study = read(edited("explore: uniform", "explore: uniform, label: Same"))
    assert [entrant.label for entrant in study.experiments["chain"].entrants] == ["Same (q)", "Same (s)"]


def test_only(read):
    assert list(read(CLEAN, only="grid, bandit").experiments) == ["bandit", "grid"]
    with pytest.raises(StudyError, match=r"--config only: .* Did you mean 'grid'"):
        read(CLEAN, only="gird")


def test_lists_sweep_every_combination(read):
    study = read(edited("0.001, step_size: 0.1, unbiased: true", "[0, 1e-1], step_size: {start: 1, power: [0.6, 0.8]}"))
    assert [entrant.name for entrant in study.experiments["bandit"].entrants] == [
        f"eps epsilon={epsilon} step_size.power={power}" for epsilon in (0, 0.1) for power in (0.6, 0.8)
    ]


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("0.001", "0.002", {"bandit"}),
        ("arms: 5", "arms: 6", {"bandit"}),
        ("reward: 1", "reward: 2", {"chain"}),
        ("0.9", "0.8", {"chain"}),
        *(
            ("steps: 5", f"steps: 5\n    {key}: 1", {"grid"})
            for key in ("final_fraction", "record_runs", "runs_per_seed", "max_episode_steps")
        ),
        ("steps: 5", "steps: 5\n    title: Other\n    tolerance: 1", set()),
        ("c: 1", "c: 1, label: Other", set()),
    ],
)
def test_a_run_files_name_changes_with_what_is_in_it(read, old, new, changed):
    assert {name for name, *_ in run_files(read(edited(old, new))) - run_files(read(CLEAN))} == changed


def test_the_shipped_schema_is_current_and_fits_the_shipped_studies():
    schema = json.loads((PROJECT / "workflow/config.schema.json").read_bytes())
    assert schema == json.loads(schema_text())
    for file in [
        PROJECT / "config.yaml",
        PROJECT / "workflow/rltestbed/starter.yaml",
        *PROJECT.glob("examples/*.yaml"),
    ]:
        text = file.read_text().replace("1e", "1.0e").replace("e3", "e+3").replace("e4", "e+4").replace("e5", "e+5")
        jsonschema.validate(json.loads(json.dumps(yaml.safe_load(text))), schema)
    for wrong in edited("arms", "arm"), edited("steps: 5", "step: 5"), edited("c: 1", "c: -1"):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(wrong), schema)
