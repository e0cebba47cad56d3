"""The check takes code as people have it, and leaves their files and their session alone."""

import ctypes
import random
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from correct_learners import pick, transitions
from faulty_learners import source
from rltestbed import StudyError, check
from rltestbed.checking import running

EXAMPLE = Path(__file__).parents[1] / "examples/my_sarsa.py"
SCRIPT = """
import pickle, time
import gymnasium as gym
import numpy as np

env = gym.make("FrozenLake-v1", map_name="8x8", render_mode="human")
Q = np.zeros((64, 4))
for episode in range(1_000_000):
    state, _ = env.reset()
    done = False
    while not done:
        action = env.action_space.sample() if np.random.rand() < 0.3 else np.argmax(Q[state])
        new_state, reward, terminated, truncated, _ = env.step(action)
        done = terminated or truncated
        Q[state, action] += 0.25 * (reward + 0.95 * np.max(Q[new_state]) * (not terminated) - Q[state, action])
        state = new_state
    pass
"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def script(*edits, text=SCRIPT, learner="q_learning", name="", **options):
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    Path("tutorial.py").write_text(text)
    return check(f"tutorial.py{name}", learner, **options)


def test_a_script_runs_unchanged_in_silence(capsys):
    result = script(("    pass", "    print(episode); env.render(); time.sleep(60); input('More?')"))
    assert result and result.measured["step_size"] == 0.25
    assert capsys.readouterr() == ("", "")


def test_a_scripts_results_never_replace_the_real_ones():
    names = ["q.npy", "q.pkl", "q.txt", "log.txt", "curve.png"]
    for name in names:
        Path(name).write_text("a week of training")
    saving = """
    import os, pathlib, matplotlib.pyplot as plt
    if episode == 3:
        np.save("q.npy", Q); np.savetxt("q.txt", Q); assert np.load("q.npy").shape == (64, 4)
        pickle.dump(Q, open(os.path.abspath("q.pkl"), "wb"))
        pathlib.Path("log.txt").write_text("x"); os.remove("log.txt")
        os.makedirs("out/plots", exist_ok=True); np.savez("out/plots/q", Q)
        plt.savefig("curve.png"); plt.show()"""
    assert script(("\n    pass", saving))
    assert {path.name for path in Path().iterdir()} == {*names, "tutorial.py"}
    assert all(Path(name).read_text() == "a week of training" for name in names)


def test_what_c_code_saves_never_replaces_the_real_results():
    Path("out").mkdir()
    names = ["q.parquet", "out/q.parquet", "q.bin"]
    for name in names:
        Path(name).write_text("a week of training")
    saving = """
    import os, sqlite3, tempfile, pyarrow as pa, pyarrow.parquet as pq
    if episode == 3:
        for name in "q.parquet", os.path.join(os.path.dirname(__file__), "out/q.parquet"):
            pq.write_table(pa.table({"q": Q[0]}), name); assert pq.read_table(name).num_rows == 4
        with tempfile.TemporaryDirectory() as folder: open(f"{folder}/q", "w").close()
        sqlite3.connect("log.db").execute("create table log (q)")
        os.chdir(HERE); os.open("q.bin", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)"""
    assert script(("\n    pass", saving), ("HERE", repr(str(Path.cwd()))))
    assert {path.as_posix() for path in Path().rglob("*")} == {*names, "out", "tutorial.py"}
    assert all(Path(name).read_text() == "a week of training" for name in names)


@pytest.mark.parametrize(
    "reading",
    [
        "float(open('../rate.txt').read())",
        "float(np.loadtxt('data/rate.txt'))",
        "0.5 if os.path.exists('data/rate.txt') else 0.1",
        "len(glob.glob('data/*')) / 4",
        "pq.read_table('data/rate.parquet')['rate'][0].as_py()",
        "float(open(os.path.dirname(__file__) + '/data/rate.txt').read())",
        "sys.path.append('../') or __import__('rate').RATE",
    ],
)
def test_a_script_still_reads_the_files_beside_it(reading, monkeypatch):
    Path("work/data").mkdir(parents=True)
    for name, text in {"rate.txt": "0.5", "work/data/rate.txt": "0.5", "rate.py": "RATE = 0.5"}.items():
        Path(name).write_text(text)
    pd.DataFrame({"rate": [0.5]}).to_parquet("work/data/rate.parquet")
    monkeypatch.chdir("work")
    top = f"import glob, os, sys, pyarrow.parquet as pq\nrate = {reading}\nQ = np"
    assert script(("Q = np", top), ("0.25", "rate")).measured["step_size"] == 0.5
    assert Path("tutorial.py").exists()  # the working folder is put back


def test_a_write_that_cannot_be_diverted_is_refused():
    Path("q.bin").write_text("real")
    result = script(("    pass", f"    import os; os.open({str(Path.cwd() / 'q.bin')!r}, os.O_WRONLY | os.O_TRUNC)"))
    assert result.verdict == "untested" and "q.bin" in result.summary and Path("q.bin").read_text() == "real"


@pytest.mark.skipif(sys.platform != "linux" or ctypes.CDLL(None).syscall(444, 0, 0, 1) < 3, reason="needs Landlock")
def test_c_code_cannot_replace_a_file_by_its_absolute_path():
    (path := Path.cwd() / "q.parquet").write_text("real")
    saving = f"    import pyarrow as pa, pyarrow.parquet as pq; pq.write_table(pa.table({{'q': Q[0]}}), {str(path)!r})"
    result = script(("    pass", saving))
    assert result.verdict == "untested" and "q.parquet" in result.summary and path.read_text() == "real"
    path.write_text("the caller can still write")


def test_a_script_with_a_class_a_helper_options_and_tuples_for_states():
    Path("agent.py").write_text(
        textwrap.dedent("""
        import collections, random
        class Agent:
            def __init__(self, rate):
                self.q, self.rate = collections.defaultdict(lambda: [0.0, 0.0]), rate
            def act(self, obs):
                return random.randrange(2) if random.random() < 0.2 else self.q[obs].index(max(self.q[obs]))
            def update(self, obs, action, reward, done, after):
                self.q[obs][action] += self.rate * (reward + (not done) * max(self.q[after]) - self.q[obs][action])
        """)
    )
    text = textwrap.dedent("""
        import sys, gymnasium
        from agent import Agent
        def main():
            env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("Blackjack-v1", max_episode_steps=50))
            agent = Agent(float(sys.argv[2]))
            for _ in range(1000):
                obs, done = env.reset()[0], False
                while not done:
                    action = agent.act(obs)
                    after, reward, terminated, truncated, _ = env.step(action)
                    agent.update(obs, action, reward, terminated or truncated, after)
                    obs, done = after, terminated or truncated
        if __name__ == "__main__":
            main()
        """)
    result = script(text=text, options=["--rate", "0.4"])
    assert (result.faults, result.measured["step_size"]) == (["cut_off_as_end"], 0.4)
    assert result.findings[0].fix == "agent.update(obs, action, reward, terminated, after)"
    assert "agent" not in sys.modules


def test_a_time_limit_that_the_script_does_not_have_is_only_a_caution():
    cliff = ('"FrozenLake-v1", map_name="8x8"', '"CliffWalking-v0"'), ("64", "48")
    result = script(*cliff, ("terminated or truncated", "terminated"))
    assert result and "ignores_cut_off" in result.cautions
    runs_on = "terminated or truncated", "terminated"
    assert script(runs_on).faults == ["ignores_cut_off"]
    assert script(runs_on, ('"human")', '"human").unwrapped'))
    for limit, verdict in (100, "passes"), (101, "fails"):  # FrozenLake-v1 truncates at step 100
        counted = (
            ("while not done:", f"for _ in range({limit}):"),
            ("= new_state", "= new_state\n        if done: break"),
        )
        assert script(runs_on, *counted).verdict == verdict


def test_a_script_that_repeats_its_run_with_other_settings():
    head, loop = SCRIPT.split("Q = np.zeros((64, 4))")
    body = "Q = np.zeros((64, 4))" + loop.replace("1_000_000", "12").replace("0.95", "gamma")
    assert script(text=f"{head}for gamma in [0.9, 0.5] * 50:\n{textwrap.indent(body, '    ')}")


def test_a_function_in_a_file_that_trains_as_it_loads():
    text = SCRIPT + "best = Q.argmax()\nprint(1 / 0)\n" + source("sarsa")
    assert script(text=text, learner="sarsa", name=":train")


@pytest.mark.parametrize("shape", ["(48, 4)", "(500, 6)", "(7, 2)"])
def test_a_function_with_its_sizes_written_in(shape):
    assert script(("(16, 4)", shape), text=source("sarsa"), learner="sarsa", name=":train")


def test_old_gym_code_is_shown_its_two_lines():
    result = script(
        ("gymnasium as gym", "gym"),
        ("state, _ = env", "state = env"),
        ("terminated, truncated, _ =", "done, _ ="),
    )
    assert result.verdict == "untested"
    assert [(each.line.number, each.fix.splitlines()[0]) for each in result.findings] == [
        (9, "state, info = env.reset()"),
        (13, "new_state, reward, terminated, truncated, _ = env.step(action)"),
    ]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("1 / (episode - 2)", "ZeroDivisionError"),
        ("np.random.choice(2, p=[1, 1])", "sum to 1"),
        ("if", "SyntaxError"),
        ("raise SystemExit(1)", "SystemExit"),
        ("while True: pass", "stuck"),
    ],
)
def test_a_crash_or_an_endless_loop_gives_its_line(line, words, monkeypatch):
    monkeypatch.setattr(running, "BUSY_SECONDS", 0.3 if words == "stuck" else 3)
    result = script(("    pass", f"    {line}"))
    assert result.verdict == "untested" and words in result.summary and "tutorial.py:17" in result.summary


def test_a_bare_except_cannot_keep_it_running():
    step = "new_state, reward, terminated, truncated, _ = env.step(action)"
    assert script((step, f"try: {step}\n        except: continue"))


def test_states_that_are_not_numbered():
    result = script(('"FrozenLake-v1", map_name="8x8"', '"CartPole-v1"'))
    assert result.verdict == "untested" and "Discrete" in result.summary


def test_a_notebooks_agent_and_generators_are_left_as_they_were():
    class Agent:
        def __init__(self):
            self.Q, self.epsilon, self.rewards = np.ones((16, 4)), 0.5, [1.0]

        def train(self, env):
            for _, s, a, r, s2, end in transitions(env, 300, lambda s, _: pick(self.Q[s], self.epsilon)):
                self.Q[s, a] += 0.1 * (r + 0.9 * self.Q[s2].max() * (not end) - self.Q[s, a])
                self.epsilon *= 0.999
                self.rewards.append(r)

    agent, state = Agent(), random.getstate()
    assert check(lambda env: agent.train(env), "q_learning")
    assert ((agent.Q == 1).all(), agent.epsilon, agent.rewards, random.getstate()) == (True, 0.5, [1.0], state)


def test_mistakes_in_the_call():
    with pytest.raises(StudyError, match="Did you mean 'q_learning'"):
        check(print, "qlearning")
    with pytest.raises(StudyError, match="no file"):
        check("missing.py", "sarsa")
    assert "Did you mean 'train'" in check(f"{EXAMPLE}:trian", "sarsa").summary
    assert "Did you mean 'alpha'" in check(f"{EXAMPLE}:train", "sarsa", arguments={"alpah": 1}).summary
    assert "Add n=..." in check(lambda env, n: None, "sarsa").summary
    assert "never stepped" in check(lambda env: None, "sarsa").summary


def test_the_command_and_its_exit_codes():
    def command(*arguments):
        code = "import sys; from rltestbed.cli import main; sys.modules['numba'] = None; main()"
        line = [sys.executable, "-X", "utf8", "-c", code, "check", *arguments, "--learner", "sarsa"]
        return subprocess.run(line, capture_output=True, encoding="utf-8")

    slipped = command(f"{EXAMPLE}:train", "num_episodes=500", "alpha=0.5")
    fix = "next_action = choose(Q, next_state, epsilon)"
    assert slipped.returncode == 1 and fix in slipped.stdout and "step size 0.5," in slipped.stdout
    Path("mended.py").write_text(EXAMPLE.read_text().replace(fix.replace("next_state", "state"), fix))
    assert command("mended.py").returncode == 0
    assert command("missing.py").returncode == 2
