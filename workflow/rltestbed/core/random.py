"""Random draws: SplitMix64 (Steele, Lea and Flood, 2014), and the distributions built on it.

A stream is one 64-bit counter, so every run can own several and start them at no cost.
"""

import math

import numpy as np

from rltestbed.core.exponential import exp, log
from rltestbed.core.instructions import checking, fraction, seldom

STRIDE = np.uint64(0x9E3779B97F4A7C15)

# Marsaglia and Tsang's ziggurat (2000): layers of equal area that cover the bell curve.
LAYERS = 1024
TAIL_START = 4.038849846109505  # the one value for which the top layer closes at the peak


def bell(x: float) -> float:
    return math.exp(-0.5 * x * x)


def _layer_widths() -> np.ndarray:
    area = TAIL_START * bell(TAIL_START) + math.sqrt(math.pi / 2) * math.erfc(TAIL_START / math.sqrt(2))
    widths = [area / bell(TAIL_START), TAIL_START]
    while len(widths) < LAYERS:
        widths.append(math.sqrt(-2 * math.log(bell(widths[-1]) + area / widths[-1])))
    return np.column_stack([widths, [*widths[1:], 0.0]])


WIDTHS = _layer_widths()  # of the bell, at each layer's bottom and top


class Random:
    """One stream of random numbers."""

    counter: np.uint64

    def bits(self) -> np.uint64:
        self.counter += STRIDE
        return mix(self.counter)

    def random(self) -> float:
        """Uniform on [0, 1)."""
        return fraction(self.bits())

    def integers(self, n: int) -> int:
        """Uniform on 0, ..., n - 1."""
        return int(self.random() * n)

    def normal(self) -> float:
        """Standard normal."""
        return normal_from(self.bits())

    def normals(self, out: np.ndarray) -> None:
        """Fill `out` with standard normals."""
        counter = self.counter
        for i in range(len(out)):
            counter += STRIDE
            out[i] = normal_from(mix(counter))
        self.counter = counter

    def gamma(self, shape: float) -> float:
        """Gamma with unit scale."""
        if checking() and not 0 < shape < math.inf:
            raise ValueError("rng.gamma and rng.beta take finite numbers above 0")
        draw = self._large_gamma(shape + 1 if shape < 1 else shape)
        return draw * exp(log(1 - self.random()) / shape) if shape < 1 else draw  # Gamma(a) = Gamma(a + 1)·U^(1/a)

    def beta(self, a: float, b: float) -> float:
        if (0 < a < 1) & (0 < b < 1):  # both gammas could underflow, so the powers of U are divided as logarithms
            log_ratio = log(1 - self.random()) / b - log(1 - self.random()) / a
            return 1 / (1 + self._large_gamma(b + 1) / self._large_gamma(a + 1) * exp(min(log_ratio, 700.0)))
        x = self.gamma(a)
        return x / (x + self.gamma(b))

    def _large_gamma(self, shape: float) -> float:
        x, bits = self.normal(), self.bits()
        draw, is_sure = gamma_candidate(shape - 1 / 3, x, fraction(bits))
        return draw if is_sure else gamma_in_doubt(shape - 1 / 3, x, bits)


def mix(z: np.uint64) -> np.uint64:
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


def normal_from(bits: np.uint64) -> float:
    x, inside = ziggurat_point(bits)
    return x if inside else ziggurat_edge(bits)


def ziggurat_point(bits: np.uint64) -> tuple[float, bool]:
    """A point in a random layer, and whether it is surely under the curve, as 99.6% are."""
    layer = np.int64(bits) & (LAYERS - 1)
    x = (2 * fraction(bits) - 1) * WIDTHS[layer, 0]
    return x, abs(x) < WIDTHS[layer, 1]


@seldom
def ziggurat_edge(bits: np.uint64) -> float:
    """Finish a normal draw that fell at a layer's edge, on a side stream that starts from its bits."""
    side = bits
    while True:
        x, inside = ziggurat_point(bits)
        if inside:
            return x
        layer = np.int64(bits) & (LAYERS - 1)
        if layer == 0:
            return math.copysign(ziggurat_tail(side), x)
        u, side = 1 - fraction(mix(side + STRIDE)), side + STRIDE + STRIDE
        if u * bell(WIDTHS[layer, 0]) + (1 - u) * bell(WIDTHS[layer, 1]) < bell(x):
            return x
        bits = mix(side)


def ziggurat_tail(side: np.uint64) -> float:
    while True:
        beyond, side = -math.log(1 - fraction(mix(side + STRIDE))) / TAIL_START, side + STRIDE + STRIDE
        if fraction(mix(side)) < bell(beyond):
            return TAIL_START + beyond


def gamma_candidate(d: float, x: float, u: float) -> tuple[float, bool]:
    """Marsaglia and Tsang's (2000), for the shape d + 1/3, and whether it surely passes their test.

    The logarithm of its chance is at least -x⁴ / (108·d·min(1, root)), by the remainder of ln(1 + y) after three terms.
    """
    root = 1 + x / math.sqrt(9 * d)
    return d * root * root * root, x * x * (x * x) < (1 - u) * 108 * d * min(root, 1.0)


@seldom
def gamma_in_doubt(d: float, x: float, bits: np.uint64) -> float:
    """Make the test in full, and draw again until it passes, on a side stream that starts from these bits."""
    side, u = bits, fraction(bits)
    while True:
        draw, is_sure = gamma_candidate(d, x, u)
        if is_sure or (draw > 0 and u < math.exp(x * x / 2 + d - draw + d * math.log(draw / d))):
            return draw
        x, u = normal_from(mix(side + STRIDE)), fraction(mix(side + STRIDE + STRIDE))
        side = side + STRIDE + STRIDE
