"""The random draws, against SciPy's distributions."""

import math

import numpy as np
import pytest
from scipy import stats

from rltestbed.compiler.kernels import compiled
from rltestbed.core import random
from rltestbed.core.records import Records


def fill(record, kind):
    rng, out = record.rng, record.out
    if kind == 0:
        rng.normals(out)
    for i in range(len(out) * (kind > 0)):
        if kind < 3:
            out[i] = rng.normal() if kind == 1 else rng.random()
        else:
            out[i] = rng.beta(record.a, record.b) if kind == 3 else rng.gamma(record.a)


def draws(kind, count, a=0.0, b=0.0, counter=1, users_files=()):
    rng, out = Records(random.Random, {"counter": np.uint64(counter)}), np.empty(count)
    compiled(fill, Records(object, {"rng": rng, "out": out, "a": a, "b": b}), list(users_files))(kind)
    return out


def test_the_generator_is_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423, 4593380528125082431]  # seed 1234567
    assert draws(2, 4, counter=1234567).tolist() == [(bits >> 12) / 2**52 for bits in published]


def test_the_ziggurat_closes_at_the_peak():
    area, top = random.WIDTHS[0, 0] * random.bell(random.TAIL_START), random.WIDTHS[-1, 0]
    assert math.exp(-(top**2) / 2) + area / top == pytest.approx(1, abs=1e-12)


def test_normals_are_normal_out_into_the_tails():
    z = draws(0, 20_000_000)
    edges = np.linspace(-4.6, 4.6, 185)
    counts = [(z < edges[0]).sum(), *np.histogram(z, 184, (-4.6, 4.6))[0], (z > edges[-1]).sum()]
    assert stats.chisquare(counts, len(z) * np.diff(stats.norm.cdf([-np.inf, *edges, np.inf]))).pvalue > 1e-3
    assert abs(np.corrcoef(z[:-1], z[1:])[0, 1]) < 4 / math.sqrt(len(z))
    assert (draws(1, 10_000) == z[:10_000]).all()


@pytest.mark.parametrize(("a", "b"), [(1.0, 1.0), (0.3, 2.0), (0.5, 0.4), (3.0, 40.0), (900.0, 100.0)])
def test_beta(a, b):
    assert stats.kstest(draws(3, 100_000, a, b), stats.beta(a, b).cdf).pvalue > 1e-3


@pytest.mark.parametrize("shape", [0.02, 1 / 6, 0.9, 1.0, 7.5])
def test_gamma(shape):
    assert stats.kstest(draws(4, 100_000, shape), stats.gamma(shape).cdf).pvalue > 1e-3


def test_a_beta_of_tiny_weights_is_never_nan():
    x = draws(3, 100_000, 0.001, 0.003)
    assert ((x >= 0) & (x <= 1)).all()
    assert abs(x.mean() - 0.25) < 4 * stats.beta(0.001, 0.003).std() / math.sqrt(len(x))


@pytest.mark.parametrize("shape", [-1.0, 0.0, math.nan, math.inf])
def test_an_impossible_shape_is_an_error(shape):
    for kind in 3, 4:
        with pytest.raises(ValueError, match="above 0"):
            draws(kind, 1, shape, 1.0, users_files=[__file__])
