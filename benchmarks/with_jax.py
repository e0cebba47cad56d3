"""The JAX baseline: `vmap` over runs inside `scan` over steps, in float32.

It has the NumPy baseline's economies, and draws its random numbers in blocks. Each loop is a function of a key, whose
first result is every run's mean reward.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from arrays import Arrays, arrays_of
from workers import Work
from workloads import Workload

JITTER = 1e-5


def prepare(workload: Workload) -> list[Work]:
    steps = workload.steps if workload.runs > 1 else workload.steps // 10  # its cost a step does not change
    loop, problem = (mdp, arrays_of(workload)) if "learner" in workload.agent else (bandit, workload.environment)
    run = compiled(loop(problem, workload.agent, workload.runs, steps), jax.random.key(0))
    return [Work(run, workload.runs * steps, lambda returned: np.asarray(returned[0]))]


def compiled(function: Callable, seed: jax.Array) -> Callable:
    run = jax.jit(function).lower(seed).compile()
    return lambda: jax.block_until_ready(run(seed))


def choose(agent, q, term, t, draws):
    match agent["explore"]:
        case "uniform":
            return (draws["choice"] * len(q)).astype(int)
        case "epsilon_greedy":
            u = draws["choice"] / agent["epsilon"]
            return jnp.where(u < 1, (u * len(q)).astype(int), q.argmax())
        case "softmax":
            cumulative = term.cumsum()
            return (cumulative[:-1] <= draws["choice"] * cumulative[-1]).sum()
        case "ucb":
            return (q + jnp.sqrt(jnp.log(jnp.maximum(t, 2))) * term).argmax()
        case "thompson":
            return (q + term * draws["arms"]).argmax()


def first_terms(agent, shape, key):
    return 1e9 * (1 + jax.random.uniform(key, shape)) if agent["explore"] == "ucb" else jnp.ones(shape)


def simulate(start, step, needs, runs, steps):
    """`needs` gives the sampler and the shape of each draw that one step of one run takes."""
    per_step = runs * sum(shape[0] if shape else 1 for _, shape in needs.values())
    block = max(size for size in range(1, 1001) if steps % size == 0 and (size * per_step <= 2**16 or size == 1))
    every_step = steps <= 5000

    def moments(values):
        return jnp.stack([jnp.stack([value.sum(), value @ value]) for value in values])

    def one_step(carry, draws):
        carry, values = jax.vmap(step)(carry, draws)
        return carry, moments(values) if every_step else None

    def one_block(carry, key):
        keys = dict(zip(needs, jax.random.split(key, len(needs)), strict=True))
        draws = {name: sampler(keys[name], (block, runs, *shape)) for name, (sampler, shape) in needs.items()}
        carry, curves = jax.lax.scan(one_step, carry, draws)
        return carry, curves if every_step else moments([carry["total"], carry["hits"], carry["loss"]])

    def run(key):
        first, rest = jax.random.split(key)
        carry = jax.vmap(start)(jax.random.split(first, runs))
        carry, curves = jax.lax.scan(one_block, carry, jax.random.split(rest, steps // block))
        return carry["total"] / steps, carry["hits"], carry["loss"], curves

    return run


def bandit(environment, agent, runs, steps):
    rule, fixed = agent["explore"], "means" in environment
    k = len(environment.get("means", ())) or environment.get("arms", 10)
    needs = {"reward": (jax.random.uniform if fixed else jax.random.normal, ())}
    needs |= {"ucb": {}, "thompson": {"arms": (jax.random.normal, (k,))}}.get(
        rule, {"choice": (jax.random.uniform, ())}
    )
    needs |= {"drift": (jax.random.normal, (k,))} if "drift" in environment else {}

    def put(row, a, value):  # a mask is quicker than a scatter on a short row
        return jnp.where(jnp.arange(k) == a, value, row) if k <= 16 else row.at[a].set(value)

    def start(key):
        keys = jax.random.split(key, 3)
        means = jnp.array(environment["means"]) if fixed else jax.random.normal(keys[0], (k,))
        rows = {
            "q": JITTER * jax.random.uniform(keys[1], (k,)),
            "n": jnp.zeros(k),
            "term": first_terms(agent, k, keys[2]),
        }
        return rows | {"means": means, "best": means.max(), "t": 1.0, "total": 0.0, "hits": 0.0, "loss": 0.0}

    def step(run, draws):
        a = choose(agent, run["q"], run["term"], run["t"], draws)
        mean, run = run["means"][a], dict(run)
        reward = (draws["reward"] < mean) * 1.0 if fixed else mean + draws["reward"]
        if rule != "uniform":
            n, old = run["n"][a] + 1, run["q"][a]
            new = old + (reward - old) * (agent.get("step_size") or 1 / (n + (rule == "thompson")))
            run |= {"n": put(run["n"], a, n), "q": put(run["q"], a, new)}
        if rule == "softmax":
            run["term"] = put(run["term"], a, jnp.exp(new / agent["temperature"]))
        if rule in ("ucb", "thompson"):
            run["term"] = put(run["term"], a, agent["c"] * jax.lax.rsqrt(n) if rule == "ucb" else jax.lax.rsqrt(n + 1))
        hit, loss = (mean == run["best"]) * 1.0, run["loss"] + run["best"] - mean
        run |= {"t": run["t"] + 1, "total": run["total"] + reward, "hits": run["hits"] + hit, "loss": loss}
        if "drift" in environment:
            run["means"] += environment["drift"] * draws["drift"]
            run["best"] = run["means"].max()
        return run, (reward, hit, loss)

    return simulate(start, step, needs, runs, steps)


def mdp(model: Arrays, agent, runs, steps):
    rule, sarsa, shape = agent["explore"], agent["learner"] == "sarsa", model.optimal_q.shape
    cumulative, to, rewards, carry, optimal_q, is_optimal = map(jnp.asarray, model[:6])
    needs = {"choice": (jax.random.uniform, ())} | ({"outcome": (jax.random.uniform, ())} if to.shape[2] > 1 else {})

    def act(run, s, draws):
        return choose(agent, run["q"][s], run["term"][s], run["n"][s].sum() + 1, draws)

    def start(key):
        keys = jax.random.split(key, 3)
        run = {
            "q": JITTER * jax.random.uniform(keys[0], shape),
            "n": jnp.zeros(shape),
            "term": first_terms(agent, shape, keys[1]),
        }
        run |= {"s": model.start, "a": act(run, model.start, {"choice": jax.random.uniform(keys[2])})}
        run |= {"write": (0, 0, run["q"][0, 0])}
        return run | {"t": 1.0, "total": 0.0, "hits": 0.0, "loss": jnp.square(optimal_q).sum()}

    def step(run, draws):
        """A step first writes the last one's update. With no read of the old table, XLA need not copy it."""
        s, (*pair, value), run = run["s"], run["write"], dict(run)
        run["q"] = run["q"].at[*pair].set(value)
        if rule == "softmax":
            run["term"] = run["term"].at[*pair].set(jnp.exp(value / agent["temperature"]))
        a = run["a"] if sarsa else act(run, s, draws)
        if rule == "ucb":
            run["n"] = run["n"].at[s, a].add(1)
            run["term"] = run["term"].at[s, a].set(agent["c"] * jax.lax.rsqrt(run["n"][s, a]))
        outcome = s, a, (cumulative[s, a, :-1] <= draws["outcome"]).sum() if "outcome" in draws else 0
        run["s"], reward = to[outcome], rewards[outcome]
        if sarsa:
            run["a"] = act(run, run["s"], draws)
        following, old = run["q"][run["s"], run["a"]] if sarsa else run["q"][run["s"]].max(), run["q"][s, a]
        change = agent["step_size"] * (reward + carry[outcome] * following - old)
        run["write"] = s, a, old + change
        hit, loss = is_optimal[s, a] * 1.0, run["loss"] + change * (2 * old + change - 2 * optimal_q[s, a])
        run |= {"t": run["t"] + 1, "total": run["total"] + reward, "hits": run["hits"] + hit, "loss": loss}
        return run, (reward, hit, jnp.sqrt(jnp.abs(loss) / optimal_q.size), run["total"] / run["t"])

    return simulate(start, step, needs, runs, steps)
