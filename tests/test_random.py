"""The random draws, against SciPy's distributions."""

import math

import numpy as np
import pytest
from scipy import stats

from rltestbed.core import random
from rltestbed.simulation.compiler import compiled
from rltestbed.simulation.records import STREAM


def fill(rng, out, kind, a, b):
    if kind == 0:
        rng.normals(out)
    for i in range(len(out) * (kind > 0)):
        out[i] = rng.normal() if kind == 1 else rng.random() if kind == 2 else rng.beta(a, b)


def draws(kind, count, a=0.0, b=0.0, counter=1):
    arguments = np.array([(counter,)], STREAM)[0], np.empty(count), kind, a, b
    compiled(fill, arguments, "test", [])(*arguments)
    return arguments[1]


def test_the_generator_is_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423, 4593380528125082431]  # seed 1234567
    assert draws(2, 4, counter=1234567).tolist() == [(bits >> 11) / 2**53 for bits in published]


def test_the_ziggurat_closes_at_the_peak():
    area, top = random.WIDTHS[0] * random.bell(random.TAIL_START), random.WIDTHS[-2]
    assert math.exp(-(top**2) / 2) + area / top == pytest.approx(1, abs=1e-12)


def test_normals_are_normal_out_into_the_tails():
    z = draws(0, 20_000_000)
    edges = np.linspace(-4.6, 4.6, 185)
    counts = [(z < edges[0]).sum(), *np.histogram(z, 184, (-4.6, 4.6))[0], (z > edges[-1]).sum()]
    assert stats.chisquare(counts, len(z) * np.diff(stats.norm.cdf([-np.inf, *edges, np.inf]))).pvalue > 1e-3
    assert abs(np.corrcoef(z[:-1], z[1:])[0, 1]) < 4 / math.sqrt(len(z))
    assert (draws(1, 10_000) == z[:10_000]).all()


@pytest.mark.parametrize(("a", "b"), [(1.0, 1.0), (0.3, 2.0), (3.0, 40.0), (900.0, 100.0)])
def test_beta(a, b):
    assert stats.kstest(draws(3, 100_000, a, b), stats.beta(a, b).cdf).pvalue > 1e-3
